// A merge sort of slices of entries, which may keep only the first of each slice.
#pragma once
#include "layout/walk.cuh"

constexpr u32 SORT_TILE = 2048;
constexpr u32 MERGED_EACH = 8;

// The index breaks ties, so no two entries of a slice are equal and any sort is stable.
template <class Key> struct alignas(2 * sizeof(Key)) Entry {
    Key key, index;

    bool operator<(Entry other) const { return key < other.key || (key == other.key && index < other.index); }
    static Entry last() { return {~Key(0), ~Key(0)}; }
};

// Each slice is in sorted runs. A run that is not full is padded with `Entry::last()`.
struct Sort {
    const void* from;
    void* to;
    u64 slices;
    u64 from_len;   // the entries of a slice
    u64 from_run;   // the entries of a run, a power of two if it is yet to be sorted
    u64 to_run;     // the entries that are kept of each new run
    Divisor runs;   // the new runs of a slice
    Divisor threads;  // for each new run, in a merge
};

// A bitonic sort in shared memory, of as many runs as fill a tile.
template <class Key> __global__ void __launch_bounds__(THREADS) sort_runs(const __grid_constant__ Sort p) {
    __shared__ Entry<Key> tile[SORT_TILE];
    const u32 run = p.from_run, shift = __ffs(run) - 1;
    const u64 first = u64(blockIdx.x) * (SORT_TILE >> shift), total = p.slices * p.runs.value;
    const u32 used = smaller<u64>(total - first, SORT_TILE >> shift) << shift;
    await_earlier_kernels();
    for (u32 i = threadIdx.x; i < used; i += THREADS) {
        u64 slice = first + (i >> shift);
        const u64 at = p.runs.split(slice) * run + (i & (run - 1));
        tile[i] = at < p.from_len ? static_cast<const Entry<Key>*>(p.from)[slice * p.from_len + at] : Entry<Key>::last();
    }
    __syncthreads();
    for (u32 half = 1; half < run; half *= 2) {
        for (u32 gap = half; gap != 0; gap /= 2) {
            for (u32 pair = threadIdx.x; pair < used / 2; pair += THREADS) {
                // The first step mirrors, so that every comparison sorts upwards.
                const u32 low = 2 * pair - (pair & (gap - 1)), high = low ^ (gap == half ? 2 * gap - 1 : gap);
                const Entry<Key> a = tile[low], b = tile[high];
                if (b < a) tile[low] = b, tile[high] = a;
            }
            __syncthreads();
        }
    }
    for (u32 i = threadIdx.x; i < used; i += THREADS) {
        const u32 at = i & (run - 1);
        if (at < p.to_run) static_cast<Entry<Key>*>(p.to)[(first + (i >> shift)) * p.to_run + at] = tile[i];
    }
}

// A thread finds by bisection where its piece of a new run starts in the two old ones, and merges from there.
template <class Key> __global__ void __launch_bounds__(THREADS) merge_runs(const __grid_constant__ Sort p) {
    using E = Entry<Key>;
    u64 run = thread_number();
    const u64 first = p.threads.split(run) * MERGED_EACH;
    u64 slice = run;
    const u64 start = p.runs.split(slice) * 2 * p.from_run;
    await_earlier_kernels();
    if (slice >= p.slices) return;

    const E* pair = static_cast<const E*>(p.from) + slice * p.from_len + start;
    const auto left = [&](u64 i) { return i < p.from_run ? pair[i] : E::last(); };
    const auto right = [&](u64 i) { return i < p.from_run && start + p.from_run < p.from_len ? pair[p.from_run + i] : E::last(); };
    u64 taken = first - smaller(first, p.from_run);
    for (u64 most = smaller(first, p.from_run); taken < most;) {
        const u64 middle = (taken + most) / 2;
        if (right(first - 1 - middle) < left(middle)) most = middle;
        else taken = middle + 1;
    }
    u64 others = first - taken;
    E a = left(taken), b = right(others), *to = static_cast<E*>(p.to) + run * p.to_run;
    for (u64 at = first; at < smaller(first + MERGED_EACH, p.to_run); at++) {
        if (b < a) to[at] = b, b = right(++others);
        else to[at] = a, a = left(++taken);
    }
}
