// Attention over a KV cache. A block takes one query of one head through the slots that it sees, with an online softmax.
#include "collective/block.cuh"
#include "types/intrinsics.cuh"

// The columns of the result that a block computes. A longer head is shared among several blocks.
constexpr u32 COLUMNS = 128;
// Where a running maximum starts. It is finite, so that a score of minus infinity less it is not NaN.
constexpr float LOWEST_PEAK = -3.402823466e38f;

struct Strides {
    u64 batch, head, token, column;

    u64 row(u64 of_batch, u64 of_head, u64 of_token) const { return of_batch * batch + of_head * head + of_token * token; }
};

template <class Element> struct Row {
    const Element* elements;
    u64 stride;
    float zero_point, scale;

    float operator[](u64 column) const {
        const float value = cast<float>(elements[column * stride]);
        return IS_SAME<Element, i8> ? (value - zero_point) * scale : value;
    }
};

struct Rows {
    const void* data;
    Strides strides;
    // Only for int8.
    const i8* zero_points;
    const float* scales;
    Strides scale_strides;

    template <class Element> Row<Element> row(u64 batch, u64 head, u64 token) const {
        const Element* first = static_cast<const Element*>(data) + strides.row(batch, head, token);
        if constexpr (IS_SAME<Element, i8>) {
            const u64 at = scale_strides.row(batch, head, token);
            return {first, strides.column, float(zero_points[at]), scales[at]};
        } else {
            return {first, strides.column, 0, 1};
        }
    }
};

struct CachedAttention {
    Rows query, key, value;
    const float* mask;  // or null
    Strides mask_strides;
    void* out;
    Strides out_strides;
    u64 heads, heads_each_key, queries, head_size;
    // Query `i` sees at most `seen + i * seen_step` slots.
    u64 seen, seen_step;
    float scale;
};

// One more than the last of `count` slots that `mask` shows.
inline u64 last_shown(const float* mask, u64 count) {
    u64 end = 0;
#pragma unroll 8
    for (u64 slot = threadIdx.x; slot < count; slot += THREADS) {
        if (mask[slot] != -infinity<float>()) end = slot + 1;
    }
    return block_reduce(end, Max{}, THREADS);
}

// The product of `query` and the key in this thread's `slot`. A whole warp calls it, with consecutive slots. Each team of
// lanes reads its members' keys together, so that neighbours read neighbours. Slots from `end` on take the last key.
template <class Element> float key_product(Row<Element> query, const Rows& keys, u64 batch, u64 head, u64 slot, u64 end, u64 head_size) {
    constexpr u32 TEAM = 8;
    const u32 member = lane() % TEAM;
    Row<Element> rows[TEAM];
    float products[TEAM] = {};
#pragma unroll
    for (u32 i = 0; i < TEAM; i++) rows[i] = keys.row<Element>(batch, head, smaller<u64>(slot - member + i, end - 1));
#pragma unroll 4
    for (u64 column = member; column < head_size; column += TEAM) {
        const float factor = query[column];
#pragma unroll
        for (u32 i = 0; i < TEAM; i++) products[i] += factor * rows[i][column];
    }
    float own = 0;
#pragma unroll
    for (u32 i = 0; i < TEAM; i++) {
#pragma unroll
        for (u32 step = 1; step < TEAM; step *= 2) products[i] += shuffle_xor(products[i], step);
        if (i == member) own = products[i];
    }
    return own;
}

template <class Element> __global__ void __launch_bounds__(THREADS) cached_attention(const __grid_constant__ CachedAttention p) {
    constexpr u32 WARPS = THREADS / WARP, SUMS = COLUMNS / WARP, LOADS = 8;
    static_assert(THREADS % (LOADS * WARPS) == 0, "a round of loads must stay within the weights");
    __shared__ float weights[THREADS], partials[WARPS][COLUMNS];
    await_earlier_kernels();

    const u64 tiles = div_ceil<u64>(p.head_size, COLUMNS), row = blockIdx.x / tiles;
    const u64 first_column = blockIdx.x % tiles * COLUMNS;
    const u64 head = row % p.heads, token = row / p.heads % p.queries, batch = row / p.heads / p.queries;
    const u64 kv_head = head / p.heads_each_key;
    const Row<Element> query = p.query.row<Element>(batch, head, token);
    const float* mask = p.mask == nullptr ? nullptr : p.mask + p.mask_strides.row(batch, head, token);
    u64 end = p.seen + token * p.seen_step;
    if (mask != nullptr) end = last_shown(mask, end);

    float peak = LOWEST_PEAK, total = 0, sums[SUMS] = {};
    for (u64 first = 0; first < end; first += THREADS) {
        const u64 slot = first + threadIdx.x;
        float score = -infinity<float>();
        if (slot - lane() < end) {
            const float product = key_product(query, p.key, batch, kv_head, slot, end, p.head_size);
            if (slot < end) score = product * p.scale + (mask == nullptr ? 0 : mask[slot]);
        }
        // The barriers in here also keep the last round's weights until every warp has read them.
        const float next_peak = block_reduce(fmaxf(peak, score), [](float a, float b) { return fmaxf(a, b); }, THREADS);
        const float decay = expf(peak - next_peak), weight = expf(score - next_peak);
        peak = next_peak;
        total = total * decay + weight;
        weights[threadIdx.x] = weight;
        __syncthreads();

        // Each warp adds up a share of the values, with a column in each lane.
#pragma unroll
        for (u32 i = 0; i < SUMS; i++) sums[i] *= decay;
        const u32 count = smaller<u64>(THREADS, end - first);
        for (u32 start = warp(); start < count; start += LOADS * WARPS) {
            // All the loads go first, so that their waits overlap.
            float values[LOADS][SUMS];
#pragma unroll
            for (u32 turn = 0; turn < LOADS; turn++) {
                const u32 offset = start + turn * WARPS;
                const Row<Element> value = p.value.row<Element>(batch, kv_head, first + smaller<u32>(offset, count - 1));
#pragma unroll
                for (u32 i = 0; i < SUMS; i++) {
                    const u64 column = first_column + i * WARP + lane();
                    values[turn][i] = offset < count && column < p.head_size ? value[column] : 0;
                }
            }
#pragma unroll
            for (u32 turn = 0; turn < LOADS; turn++) {
#pragma unroll
                for (u32 i = 0; i < SUMS; i++) sums[i] += weights[start + turn * WARPS] * values[turn][i];
            }
        }
    }

#pragma unroll
    for (u32 i = 0; i < SUMS; i++) partials[warp()][i * WARP + lane()] = sums[i];
    total = block_reduce(total, Add{}, THREADS);
    const u64 column = first_column + threadIdx.x;
    if (threadIdx.x >= COLUMNS || column >= p.head_size) return;
    float sum = 0;
#pragma unroll
    for (u32 share = 0; share < WARPS; share++) sum += partials[share][threadIdx.x];
    // A query that sees no key gives zeros.
    const float factor = total == 0 ? 0 : 1 / total;
    using Result = Choose<IS_SAME<Element, i8>, float, Element>;
    static_cast<Result*>(p.out)[p.out_strides.row(batch, head, token) + column] = cast<Result>(sum * factor);
}
