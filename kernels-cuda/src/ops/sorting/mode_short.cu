// `mode` of slices that fit in registers, in one launch. Neither kernel's cost depends on the values.
#include "ops/sorting/mode.cuh"

// The elements that one thread holds.
constexpr u32 ITEMS = 16;

// One thread for each slice compares every pair. An element's count is of itself and its equals before it, so only
// the last occurrence of a value has the full count.
template <class T> __global__ void __launch_bounds__(THREADS) mode_by_pairs(const __grid_constant__ Mode p) {
    const u64 s = u64(blockIdx.x) * THREADS + threadIdx.x;
    if (s >= p.slices) return;
    const T* slice = p.slice<T>(s);
    const u32 len = p.len;
    T element[ITEMS];
#pragma unroll
    for (u32 j = 0; j < ITEMS; j++) {
        if (j < len) element[j] = slice[j * p.stride];
    }
    SortKey<T> key[ITEMS], best_key = 0;
    u32 best_count = 0, best = 0;
#pragma unroll
    for (u32 j = 0; j < ITEMS; j++) {
        if (j >= len) break;
        key[j] = sort_key(element[j]);
        u32 count = 1;
#pragma unroll
        for (u32 earlier = 0; earlier < j; earlier++) count += key[earlier] == key[j];
        if (beats(count, key[j], best_count, best_key)) best_count = count, best_key = key[j], best = j;
    }
    p.write(s, slice, best);
}

// One layer of a bitonic network within a thread. Pairs with the bit `descending` set are put in falling order.
template <class Key> void order_in_thread(Key (&key)[ITEMS], u32 distance, u32 descending) {
#pragma unroll
    for (u32 i = 0; i < ITEMS; i++) {
        if (i & distance) continue;
        const Key low = smaller(key[i], key[i + distance]), high = larger(key[i], key[i + distance]);
        key[i] = i & descending ? high : low;
        key[i + distance] = i & descending ? low : high;
    }
}

// One layer between threads `distance` apart: the lower keeps the smaller key of each pair.
template <class Key> void order_across_threads(Key (&key)[ITEMS], u32 distance) {
    const bool is_lower = (threadIdx.x & distance) == 0;
    const auto keep = [&](Key mine, Key theirs) { return (theirs < mine) == is_lower ? theirs : mine; };
    if (distance < WARP) {
#pragma unroll
        for (u32 i = 0; i < ITEMS; i++) key[i] = keep(key[i], shuffle_xor(key[i], distance));
        return;
    }
    constexpr u32 PER_PACK = 16 / sizeof(Key);
    // Alternating between two buffers saves a barrier for each exchange.
    __shared__ Pack<Key, PER_PACK> exchange[2][MAX_THREADS];
#pragma unroll
    for (u32 first = 0; first < ITEMS; first += PER_PACK) {
        auto* buffer = exchange[first / PER_PACK % 2];
        Pack<Key, PER_PACK> pack;
#pragma unroll
        for (u32 i = 0; i < PER_PACK; i++) pack.at[i] = key[first + i];
        buffer[threadIdx.x] = pack;
        __syncthreads();
        pack = buffer[threadIdx.x ^ distance];
#pragma unroll
        for (u32 i = 0; i < PER_PACK; i++) key[first + i] = keep(key[first + i], pack.at[i]);
    }
}

// Sorts the keys of a team of `threads`. The parts that must fall are inverted, so that every merge rises.
template <class Key> void sort_team(Key (&key)[ITEMS], u32 member, u32 threads) {
    const auto invert_if = [&](bool condition) {
        const Key mask = condition ? ~Key(0) : 0;
#pragma unroll
        for (u32 i = 0; i < ITEMS; i++) key[i] ^= mask;
    };
    invert_if(member & 1);
#pragma unroll
    for (u32 level = 1; 1u << level <= ITEMS; level++) {
#pragma unroll
        for (u32 layer = 1; layer <= level; layer++) order_in_thread(key, 1u << (level - layer), 1u << level);
    }
#pragma unroll 1
    for (u32 merged = 2; merged <= threads; merged *= 2) {
        invert_if(((member & merged) != 0) != ((member & merged / 2) != 0));
#pragma unroll 1
        for (u32 distance = merged / 2; distance > 0; distance /= 2) order_across_threads(key, distance);
#pragma unroll
        for (u32 layer = 1; ITEMS >> layer > 0; layer++) order_in_thread(key, ITEMS >> layer, 0);
    }
}

// The key of the first longest run among a team's first `len` sorted keys.
template <class Key> Key longest_run(const Key (&key)[ITEMS], u32 member, u32 threads, u32 len) {
    __shared__ Key posted[MAX_THREADS];
    posted[threadIdx.x] = key[ITEMS - 1];
    __syncthreads();
    const bool continues = member != 0 && posted[threadIdx.x - 1] == key[0];
    const auto starts_run = [&](u32 i) { return i == 0 ? !continues : key[i] != key[i - 1]; };

    const u32 first = threadIdx.x * ITEMS;
    u32 start = 0;
#pragma unroll
    for (u32 i = 0; i < ITEMS; i++) start = starts_run(i) ? first + i : start;
    start = block_scan(start, Max{}).before;

    u32 longest = 0;
    Key best = 0;
#pragma unroll
    for (u32 i = 0; i < ITEMS; i++) {
        start = starts_run(i) ? first + i : start;
        const u32 length = first + i + 1 - start;
        if (member * ITEMS + i < len && length > longest) longest = length, best = key[i];
    }
    const u32 score = longest * MAX_THREADS + (threads - 1 - member);
    if (score == block_reduce(score, Max{}, threads)) posted[threadIdx.x - member] = best;
    __syncthreads();
    return posted[threadIdx.x - member];
}

struct ModeBySorting {
    u64 team_bits;
    Mode mode;
};

// A team of `1 << team_bits` threads sorts each slice.
template <class T>
__global__ void __launch_bounds__(MAX_THREADS) mode_by_sorting(const __grid_constant__ ModeBySorting p) {
    using Key = SortKey<T>;
    const u32 threads = 1u << p.team_bits, member = threadIdx.x & (threads - 1);
    const u64 s = (u64(blockIdx.x) * blockDim.x + threadIdx.x) >> p.team_bits;
    // Spare teams redo the last slice, because the whole block must reach each barrier.
    const T* slice = p.mode.slice<T>(smaller(s, p.mode.slices - 1));
    const u32 len = p.mode.len;
    const auto load = [&](Key (&key)[ITEMS]) {
        const T* next = slice + member * p.mode.stride;
        T element[ITEMS] = {};
#pragma unroll
        for (u32 i = 0; i < ITEMS; i++, next += threads * p.mode.stride) {
            if (member + i * threads < len) element[i] = *next;
        }
#pragma unroll
        for (u32 i = 0; i < ITEMS; i++) key[i] = member + i * threads < len ? sort_key(element[i]) : ~Key(0);
    };

    Key key[ITEMS];
    load(key);
    sort_team(key, member, threads);
    const Key winner = longest_run(key, member, threads, len);

    load(key);
    u32 last = 0;
#pragma unroll
    for (u32 i = 0; i < ITEMS; i++) {
        if (member + i * threads < len && key[i] == winner) last = member + i * threads;
    }
    last = block_reduce(last, Max{}, threads);
    if (member == 0 && s < p.mode.slices) p.mode.write(s, slice, last);
}
