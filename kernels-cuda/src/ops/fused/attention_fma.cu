// Attention on the ordinary cores, for any dtype, strides and head sizes.
#include "collective/block.cuh"
#include "ops/fused/attention.cuh"

// Queries and keys meet this many of their columns at a time.
constexpr u32 KC = 64;
// The spare pack spreads a column over the banks.
constexpr u32 PITCH = KC + 4;

// A thread's part of `ROWS` x `COLUMNS` of a matrix, on its way to shared memory. Past the matrix's ends are zeros.
template <class Element, u32 ROWS, u32 COLUMNS> struct Fetched {
    Element elements[ROWS / 16][COLUMNS / 16];

    Fetched(const Element* first, const Heads& strides, u64 rows, u64 columns) {
        first += threadIdx.x / 16 * strides.row + threadIdx.x % 16 * strides.column;
        const u32 row_count = smaller<u64>(rows, ROWS), column_count = smaller<u64>(columns, COLUMNS);
#pragma unroll
        for (u32 i = 0; i < ROWS / 16; i++) {
#pragma unroll
            for (u32 j = 0; j < COLUMNS / 16; j++) {
                const bool exists = 16 * i + threadIdx.x / 16 < row_count && 16 * j + threadIdx.x % 16 < column_count;
                elements[i][j] = exists ? first[16 * (i * strides.row + j * strides.column)] : Element{};
            }
        }
    }

    void store(float* tile, u32 pitch) const {
#pragma unroll
        for (u32 i = 0; i < ROWS / 16; i++) {
#pragma unroll
            for (u32 j = 0; j < COLUMNS / 16; j++) tile[(16 * i + threadIdx.x / 16) * pitch + 16 * j + threadIdx.x % 16] = widen(elements[i][j]);
        }
    }
};

// Sixteen lanes share `QUERIES` queries. Each has every sixteenth key of a tile, and every sixteenth column of the output.
template <class Element, u32 QUERIES, u32 COLUMNS>
__global__ void __launch_bounds__(THREADS) attention_fma(const __grid_constant__ Attention p) {
    using Four = Pack<float, 4>;
    constexpr u32 ROWS = 16 * QUERIES, WIDTH = 16 * COLUMNS, KEYS = KEY_TILE / 16;
    const u32 low = threadIdx.x % 16, own_row = threadIdx.x / 16 * QUERIES;
    float* keys = launch_shared<float>();       // [KEY_TILE][PITCH]
    float* queries = keys + KEY_TILE * PITCH;   // [ROWS][PITCH]
    float* values = queries + ROWS * PITCH;     // [KEY_TILE][WIDTH]
    float* weights = values + KEY_TILE * WIDTH; // [ROWS][KEY_TILE]
    const Head<Element> head(p);
    const u64 first_query = u64(head.query_tile) * ROWS, first_column = u64(head.value_tile) * WIDTH;
    await_earlier_kernels();

    float sums[QUERIES][COLUMNS] = {}, totals[QUERIES] = {}, peaks[QUERIES];
#pragma unroll
    for (u32 i = 0; i < QUERIES; i++) peaks[i] = -infinity<float>();
    for (u64 first_key = 0; first_key < p.keys; first_key += KEY_TILE) {
        const u32 count = smaller<u64>(KEY_TILE, p.keys - first_key);
        Element masks[QUERIES][KEYS];
#pragma unroll
        for (u32 i = 0; i < QUERIES * KEYS; i++) {
            const u64 query = smaller(first_query + own_row + i / KEYS, p.queries - 1);
            const u32 key = 16 * (i % KEYS) + low;
            const bool exists = p.mask.data != nullptr && key < count;
            masks[i / KEYS][i % KEYS] = exists ? head.mask[query * p.mask.row + (first_key + key) * p.mask.column] : Element{};
        }
        const Element* first_value = head.value + first_key * p.value.row + first_column * p.value.column;
        const Fetched<Element, KEY_TILE, WIDTH> new_values(first_value, p.value, count, p.value_size - first_column);

        float scores[QUERIES][KEYS] = {};
        // With a head size of 0 there is still one round, for the values' sake.
        for (u64 done = 0; done == 0 || done < p.head_size; done += KC) {
            const u64 left = p.head_size - done;
            const bool needs_queries = first_key == 0 || p.head_size > KC;
            const Element* query = head.query + first_query * p.query.row + done * p.query.column;
            const Fetched<Element, ROWS, KC> new_queries(query, p.query, needs_queries ? p.queries - first_query : 0, left);
            const Fetched<Element, KEY_TILE, KC> new_keys(head.key + first_key * p.key.row + done * p.key.column, p.key, count, left);
            __syncthreads();
            if (needs_queries) new_queries.store(queries, PITCH);
            new_keys.store(keys, PITCH);
            if (done == 0) new_values.store(values, WIDTH);
            __syncthreads();
#pragma unroll 4
            for (u32 d = 0; d < u32(smaller<u64>(left, KC)); d += 4) {
                Four key_packs[KEYS];
#pragma unroll
                for (u32 j = 0; j < KEYS; j++) key_packs[j] = *reinterpret_cast<const Four*>(keys + (16 * j + low) * PITCH + d);
#pragma unroll
                for (u32 i = 0; i < QUERIES; i++) {
                    const Four query_pack = *reinterpret_cast<const Four*>(queries + (own_row + i) * PITCH + d);
#pragma unroll
                    for (u32 j = 0; j < 4 * KEYS; j++) scores[i][j % KEYS] += query_pack.at[j / KEYS] * key_packs[j % KEYS].at[j / KEYS];
                }
            }
        }

#pragma unroll
        for (u32 i = 0; i < QUERIES; i++) {
            float peak = peaks[i];
#pragma unroll
            for (u32 j = 0; j < KEYS; j++) {
                scores[i][j] = 16 * j + low < count ? scores[i][j] * p.scale + widen(masks[i][j]) : -infinity<float>();
                peak = fmax(peak, scores[i][j]);
            }
            peak = warp_reduce(peak, Max{}, 16);
            const float shift = shift_for(peak), decay = exp(peaks[i] - shift);
            peaks[i] = peak;
            totals[i] *= decay;
#pragma unroll
            for (u32 j = 0; j < KEYS; j++) {
                const float weight = exp(scores[i][j] - shift);
                totals[i] += weight;
                weights[(own_row + i) * KEY_TILE + 16 * j + low] = weight;
            }
#pragma unroll
            for (u32 j = 0; j < COLUMNS; j++) sums[i][j] *= decay;
        }
        __syncwarp();
#pragma unroll 4
        for (u32 k = 0; k < KEY_TILE; k += 4) {
#pragma unroll
            for (u32 i = 0; i < QUERIES; i++) {
                const Four four = *reinterpret_cast<const Four*>(weights + (own_row + i) * KEY_TILE + k);
#pragma unroll
                for (u32 j = 0; j < 4 * COLUMNS; j++) sums[i][j / 4] += four.at[j % 4] * values[(k + j % 4) * WIDTH + 16 * (j / 4) + low];
            }
        }
    }
#pragma unroll
    for (u32 i = 0; i < QUERIES; i++) {
        const float factor = p.normalizer(warp_reduce(totals[i], Add{}, 16));
        const u64 query = first_query + own_row + i;
#pragma unroll
        for (u32 j = 0; j < COLUMNS; j++) {
            const u64 column = first_column + 16 * j + low;
            if (query < p.queries && column < p.value_size) head.out[query * p.out.row + column * p.out.column] = narrow<Element>(sums[i][j] * factor);
        }
    }
}
