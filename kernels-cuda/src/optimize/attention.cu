// Attention in float32. A block takes some queries of one head through the keys, a tile at a time, and rescales its
// sums whenever a query's greatest score rises.
#include "common/block.cuh"
#include "common/number.cuh"
#include "common/walk.cuh"

constexpr u32 KEY_TILE = 64;

struct Attention {
    const float *queries, *keys, *values, *mask;
    float* out;
    u64 query_count, depth, key_count, width;
    Divisor query_tiles;
    Divisor heads_each_mask, masks;
    u64 mask_strides[2];  // by mask and by query
    u32 is_guarded;
    float scale;  // of the first product
};

// Sixteen lanes share `QUERIES` queries. Each has four keys of the tile, and every sixteenth column of the output.
template <u32 QUERIES, u32 COLUMNS> __global__ void __launch_bounds__(THREADS) attention(const __grid_constant__ Attention p) {
    using Four = Pack<float, 4>;
    constexpr u32 ROWS = 16 * QUERIES, WIDTH = 16 * COLUMNS;
    const u32 low = threadIdx.x % 16, high = threadIdx.x / 16, depth = p.depth, width = p.width;
    float* keys = launch_shared<float>();  // [depth][KEY_TILE]
    float* values = keys + depth * KEY_TILE;  // [KEY_TILE][WIDTH]
    float* weights = values + KEY_TILE * WIDTH + high * QUERIES * KEY_TILE;  // [ROWS][KEY_TILE]
    float* queries = values + KEY_TILE * (WIDTH + ROWS) + high * QUERIES * (depth + 1);  // [ROWS][depth + 1]

    u32 head = blockIdx.x;
    const u64 first_query = u64(p.query_tiles.split(head)) * ROWS + high * QUERIES;
    u32 mask_number = p.heads_each_mask.quotient(head);
    const float* mask = p.mask + p.masks.split(mask_number) * p.mask_strides[0];
    const auto query = [&](u32 i) { return smaller(first_query + i, p.query_count - 1); };
    await_earlier_kernels();
#pragma unroll
    for (u32 i = 0; i < QUERIES; i++) {
#pragma unroll 4
        for (u32 d = low; d < depth; d += 16) queries[i * (depth + 1) + d] = p.queries[(head * p.query_count + query(i)) * depth + d];
    }

    float sums[QUERIES][COLUMNS] = {}, totals[QUERIES] = {}, peaks[QUERIES];
#pragma unroll
    for (u32 i = 0; i < QUERIES; i++) peaks[i] = -infinity<float>();
    for (u64 first_key = 0; first_key < p.key_count; first_key += KEY_TILE) {
        const u32 count = smaller<u64>(KEY_TILE, p.key_count - first_key), key = threadIdx.x % KEY_TILE;
        float scores[QUERIES][4], loaded[4][COLUMNS];
#pragma unroll
        for (u32 i = 0; i < 4 * QUERIES; i++) {
            const bool is_masked = p.mask != nullptr && 4 * low + i % 4 < count;
            scores[i / 4][i % 4] = is_masked ? mask[query(i / 4) * p.mask_strides[1] + first_key + 4 * low + i % 4] : 0;
        }
#pragma unroll
        for (u32 i = 0; i < 4 * COLUMNS; i++) {
            const u32 row = 16 * (i % 4) + high, column = 16 * (i / 4) + low;
            loaded[i % 4][i / 4] = row < count && column < width ? p.values[(head * p.key_count + first_key + row) * width + column] : 0;
        }
        __syncthreads();
#pragma unroll 8
        for (u32 d = threadIdx.x / KEY_TILE; d < depth; d += THREADS / KEY_TILE) {
            keys[d * KEY_TILE + key] = key < count ? p.keys[(u64(head) * depth + d) * p.key_count + first_key + key] : 0;
        }
#pragma unroll
        for (u32 i = 0; i < 4 * COLUMNS; i++) values[(16 * (i % 4) + high) * WIDTH + 16 * (i / 4) + low] = loaded[i % 4][i / 4];
        __syncthreads();

        float products[QUERIES][4] = {};
#pragma unroll 8
        for (u32 d = 0; d < depth; d++) {
            const Four four = reinterpret_cast<const Four*>(keys + d * KEY_TILE)[low];
#pragma unroll
            for (u32 i = 0; i < 4 * QUERIES; i++) products[i / 4][i % 4] += queries[i / 4 * (depth + 1) + d] * four.at[i % 4];
        }
#pragma unroll
        for (u32 i = 0; i < QUERIES; i++) {
            float peak = peaks[i];
#pragma unroll
            for (u32 j = 0; j < 4; j++) {
                scores[i][j] = 4 * low + j < count ? products[i][j] * p.scale + scores[i][j] : -infinity<float>();
                peak = fmax(peak, scores[i][j]);
            }
            peak = warp_reduce(peak, Max{}, 16);
            // While every score is minus infinity, every weight is 0.
            const float shift = peak == -infinity<float>() ? 0 : peak, decay = exp(peaks[i] - shift);
            Four four;
            totals[i] *= decay, peaks[i] = peak;
#pragma unroll
            for (u32 j = 0; j < 4; j++) totals[i] += four.at[j] = exp(scores[i][j] - shift);
            reinterpret_cast<Four*>(weights + i * KEY_TILE)[low] = four;
#pragma unroll
            for (u32 j = 0; j < COLUMNS; j++) sums[i][j] *= decay;
        }
        __syncwarp();
#pragma unroll 4
        for (u32 k = 0; k < KEY_TILE; k += 4) {
#pragma unroll
            for (u32 i = 0; i < QUERIES; i++) {
                const Four four = *reinterpret_cast<const Four*>(weights + i * KEY_TILE + k);
#pragma unroll
                for (u32 j = 0; j < 4 * COLUMNS; j++) sums[i][j / 4] += four.at[j % 4] * values[(k + j % 4) * WIDTH + 16 * (j / 4) + low];
            }
        }
    }
#pragma unroll
    for (u32 i = 0; i < QUERIES; i++) {
        const float total = warp_reduce(totals[i], Add{}, 16), scale = p.is_guarded && total == 0 ? 0 : 1 / total;
#pragma unroll
        for (u32 j = 0; j < COLUMNS; j++) {
            if (first_query + i < p.query_count && 16 * j + low < width) {
                p.out[(head * p.query_count + first_query + i) * width + 16 * j + low] = sums[i][j] * scale;
            }
        }
    }
}
