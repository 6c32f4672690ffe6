// Attention on tensor cores, for 16-bit dtypes whose rows are aligned and contiguous.
#include "collective/block.cuh"
#include "gemm/instructions.cuh"
#include "ops/fused/attention.cuh"
#include "types/pack.cuh"

constexpr u32 QUERY_TILE = 64;
constexpr u32 BLOCK = QUERY_TILE / 16 * WARP;
constexpr float LOG2_E = 1.44269504f;

// Rows of `WIDTH` elements in shared memory. The spare chunk spreads a column over the banks.
template <class Element, u32 WIDTH> struct Rows {
    static constexpr u32 CHUNKS = WIDTH / 8, PITCH = (CHUNKS + 1) * CHUNK_BYTES;

    char* start;

    // Starts copying `COUNT` rows of `matrix`, from `first` on, with zeros past its `rows` and `columns`.
    template <u32 COUNT> void load(const Element* matrix, u64 stride, u32 first, u32 rows, u32 columns) const {
#pragma unroll
        for (u32 i = 0; i < COUNT * CHUNKS / BLOCK; i++) {
            const u32 row = (i * BLOCK + threadIdx.x) / CHUNKS, chunk = (i * BLOCK + threadIdx.x) % CHUNKS;
            copy_chunk(at(row, chunk), matrix + (first + row) * stride + 8 * chunk, first + row < rows && 8 * chunk < columns);
        }
    }

    char* at(u32 row, u32 chunk) const { return start + row * PITCH + chunk * CHUNK_BYTES; }
};

// A warp has 16 queries. Both head sizes are at most `WIDTH`, a multiple of 16.
template <class Element, u32 WIDTH, u32 STAGES, bool HAS_MASK>
__global__ void __launch_bounds__(BLOCK) attention_mma(const __grid_constant__ Attention p) {
    using Tile = Rows<Element, WIDTH>;
    const Head<Element> head(p);
    const u32 key_count = p.keys, first_query = head.query_tile * QUERY_TILE;
    // This thread's two queries, and the first of its two columns in every eight.
    const u32 own_queries[2] = {first_query + 16 * warp() + lane() / 4, first_query + 16 * warp() + lane() / 4 + 8};
    const u32 own_column = lane() % 4 * 2;
    const Tile queries = {tile_memory()};
    const auto keys_of = [&](u32 tile) { return Tile{queries.at(QUERY_TILE + tile % STAGES * 2 * KEY_TILE, 0)}; };
    const auto values_of = [&](u32 tile) { return Tile{keys_of(tile).at(KEY_TILE, 0)}; };
    const auto load = [&](u32 tile) {
        if (tile * KEY_TILE < key_count) {
            keys_of(tile).template load<KEY_TILE>(head.key, p.key.row, tile * KEY_TILE, key_count, p.head_size);
            values_of(tile).template load<KEY_TILE>(head.value, p.value.row, tile * KEY_TILE, key_count, p.value_size);
        }
        commit_copies();
    };

    await_earlier_kernels();
    queries.template load<QUERY_TILE>(head.query, p.query.row, first_query, p.queries, p.head_size);
#pragma unroll
    for (u32 tile = 0; tile < STAGES; tile++) load(tile);

    float sums[WIDTH / 8][4] = {}, totals[2] = {}, peaks[2] = {-infinity<float>(), -infinity<float>()};
    const auto attend = [&](u32 tile) {
        const u32 first_key = tile * KEY_TILE, count = key_count - first_key;
        Element masks[KEY_TILE / 8][4];
        if constexpr (HAS_MASK) {
#pragma unroll
            for (u32 i = 0; i < KEY_TILE / 2; i++) {
                const u32 query = smaller<u32>(own_queries[i % 4 / 2], p.queries - 1);
                const u32 key = smaller(first_key + i / 4 * 8 + own_column + i % 2, key_count - 1);
                masks[i / 4][i % 4] = head.mask[query * p.mask.row + key * u32(p.mask.column)];
            }
        }

        float scores[KEY_TILE / 8][4] = {};
#pragma unroll
        for (u32 chunk = 0; chunk < WIDTH / 8; chunk += 2) {
            u32 a[4], b[4];
            load_matrices(a, queries.at(16 * warp() + lane() % 16, chunk + lane() / 16));
#pragma unroll
            for (u32 j = 0; j < KEY_TILE / 16; j++) {
                load_matrices(b, keys_of(tile).at(16 * j + lane() / 16 * 8 + lane() % 8, chunk + lane() / 8 % 2));
                mma<Element>(scores[2 * j], a, b[0], b[1]);
                mma<Element>(scores[2 * j + 1], a, b[2], b[3]);
            }
        }
#pragma unroll
        for (u32 i = 0; i < KEY_TILE / 2; i++) {
            float& score = scores[i / 4][i % 4];
            score = HAS_MASK ? score * p.scale + widen(masks[i / 4][i % 4]) : score * p.scale;
        }
        if (count < KEY_TILE) {
#pragma unroll
            for (u32 i = 0; i < KEY_TILE / 2; i++) {
                if (i / 4 * 8 + own_column + i % 2 >= count) scores[i / 4][i % 4] = -infinity<float>();
            }
        }

#pragma unroll
        for (u32 row = 0; row < 2; row++) {
            float peak = peaks[row];
#pragma unroll
            for (u32 i = 0; i < KEY_TILE / 4; i++) peak = fmax(peak, scores[i / 2][2 * row + i % 2]);
            peak = warp_reduce(peak, Max{}, 4);
            const float shift = shift_for(peak), decay = fast_exp2((peaks[row] - shift) * LOG2_E);
            peaks[row] = peak;
            totals[row] *= decay;
#pragma unroll
            for (u32 i = 0; i < KEY_TILE / 4; i++) {
                float& score = scores[i / 2][2 * row + i % 2];
                score = fast_exp2((score - shift) * LOG2_E);
                totals[row] += score;
            }
#pragma unroll
            for (u32 i = 0; i < WIDTH / 4; i++) sums[i / 2][2 * row + i % 2] *= decay;
        }

        // Two tiles of results are laid out as one operand A is.
#pragma unroll
        for (u32 j = 0; j < KEY_TILE / 16; j++) {
            u32 a[4], b[4];
#pragma unroll
            for (u32 i = 0; i < 4; i++) a[i] = narrow_pair<Element>(scores[2 * j + i / 2][i % 2 * 2], scores[2 * j + i / 2][i % 2 * 2 + 1]);
#pragma unroll
            for (u32 chunk = 0; chunk < WIDTH / 8; chunk += 2) {
                load_transposed_matrices(b, values_of(tile).at(16 * j + lane() % 16, chunk + lane() / 16));
                mma<Element>(sums[chunk], a, b[0], b[1]);
                mma<Element>(sums[chunk + 1], a, b[2], b[3]);
            }
        }
    };
    const bool has_queries = first_query + 16 * warp() < p.queries;
#pragma unroll 1
    for (u32 tile = 0; tile * KEY_TILE < key_count; tile++) {
        await_copies<STAGES - 1>();
        __syncthreads();
        if (has_queries) attend(tile);
        if ((tile + STAGES) * KEY_TILE < key_count) __syncthreads();
        load(tile + STAGES);
    }

#pragma unroll
    for (u32 row = 0; row < 2; row++) {
        const float factor = p.normalizer(warp_reduce(totals[row], Add{}, 4));
        Element* out = head.out + own_queries[row] * p.out.row + own_column;
#pragma unroll
        for (u32 j = 0; j < WIDTH / 8; j++) {
            const float results[2] = {sums[j][2 * row] * factor, sums[j][2 * row + 1] * factor};
            if (own_queries[row] < p.queries && 8 * j < p.value_size) store_pack(out + 8 * j, results);
        }
    }
}
