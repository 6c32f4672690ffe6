// `mode` of slices that fit in registers, in one launch. No values make either kernel slower than a sort.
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
    const T* next = slice;
#pragma unroll
    for (u32 j = 0; j < ITEMS; j++, next += p.stride) {
        if (j % 4 == 0 && j >= len) break;
        if (j < len) element[j] = *next;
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
#pragma unroll
    for (u32 first = 0; first < ITEMS; first += PER_PACK) {
        // Alternating between two buffers saves a barrier for each exchange.
        auto* buffer = launch_shared<Pack<Key, PER_PACK>>() + first / PER_PACK % 2 * blockDim.x;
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
    start = block_scan(start, Max{}, blockDim.x).before;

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

// The most frequent of a team's keys, which all lie within `threads * thread_bins` of `lowest`.
template <class Key, class IsItem>
Key count_directly(const Key (&key)[ITEMS], IsItem is_item, Key lowest, u32 member, u32 threads, u32 thread_bins) {
    const u32 bins = threads * thread_bins;
    u32* counts = launch_shared<u32>() + (threadIdx.x - member) * thread_bins;
    for (u32 i = 0; i < thread_bins / 4; i++) launch_shared<uint4>()[i * blockDim.x + threadIdx.x] = {};
    __syncthreads();
#pragma unroll
    for (u32 i = 0; i < ITEMS; i++) {
        if (is_item(i)) atomicAdd(counts + u32(key[i] - lowest), 1u);
    }
    __syncthreads();
    u32 score = 0;
#pragma unroll
    for (u32 i = 0; i < ITEMS; i++) {
        const u32 bin = key[i] - lowest;
        score = larger(score, counts[bin] * bins + (bins - 1 - bin));
    }
    return lowest + (~block_reduce(score, Max{}, threads) & (bins - 1));
}

struct ModeByTeams {
    u64 team_bits;
    u64 thread_bins;  // counters in shared memory for each thread: at least 8, which sorting needs to exchange keys
    Mode mode;
};

// A team of `1 << team_bits` threads takes each slice. It counts keys that lie close together, and sorts others.
template <class T>
__global__ void __launch_bounds__(MAX_THREADS) mode_by_teams(const __grid_constant__ ModeByTeams p) {
    using Key = SortKey<T>;
    const u32 threads = 1u << p.team_bits, member = threadIdx.x & (threads - 1);
    const u64 s = (u64(blockIdx.x) * blockDim.x + threadIdx.x) >> p.team_bits;
    // Spare teams redo the last slice, because the whole block must reach each barrier.
    const T* slice = p.mode.slice<T>(smaller(s, p.mode.slices - 1));
    const u32 len = p.mode.len;
    const u32 items = (len + threads - 1 - member) >> p.team_bits;
    const auto is_item = [&](u32 i) { return i < items; };
    const auto load = [&](Key (&key)[ITEMS]) {
        const T* next = slice + member * p.mode.stride;
        // Spare items repeat the first element, since a branch would make each load wait for the one before.
#pragma unroll
        for (u32 i = 0; i < ITEMS; i++, next += threads * p.mode.stride) {
            key[i] = sort_key(*(is_item(i) ? next : slice));
        }
    };

    Key key[ITEMS];
    const Key bins = threads * p.thread_bins;
    const Key lowest = smaller(larger(sort_key(*slice), bins / 2) - bins / 2, Key(0) - bins);
    load(key);
    bool is_spread = false;
#pragma unroll
    for (u32 i = 0; i < ITEMS; i++) is_spread |= key[i] - lowest >= bins;

    Key winner;
    if (__syncthreads_or(is_spread)) {
#pragma unroll
        for (u32 i = 0; i < ITEMS; i++) key[i] = is_item(i) ? key[i] : ~Key(0);
        sort_team(key, member, threads);
        winner = longest_run(key, member, threads, len);
        load(key);
    } else {
        winner = count_directly(key, is_item, lowest, member, threads, p.thread_bins);
    }
    u32 last = 0;
#pragma unroll
    for (u32 i = 0; i < ITEMS; i++) last = is_item(i) & (key[i] == winner) ? i + 1 : last;
    last = block_reduce(last == 0 ? 0 : member + (last - 1) * threads, Max{}, threads);
    if (member == 0 && s < p.mode.slices) p.mode.write(s, slice, last);
}
