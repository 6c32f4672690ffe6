// Scans and reductions across a warp, a block and a grid. Every thread of the group must make the call.
// A zeroed value must be the identity of the operation.
#pragma once
#include "common/prelude.cuh"

struct Add {
    template <class T> T operator()(T a, T b) const { return a + b; }
};

struct SaturatingAdd {
    u64 operator()(u64 a, u64 b) const { return a + b < a ? ~0ull : a + b; }
};

struct Max {
    template <class T> T operator()(T a, T b) const { return larger(a, b); }
};

template <class T> T shuffle_xor(T value, u32 lanes) { return __shfl_xor_sync(ALL_LANES, value, lanes); }

// Combines each aligned group of `lanes` lanes, a power of two. All of them get the result.
template <class T, class Op> T warp_reduce(T value, Op op, u32 lanes = WARP) {
#pragma unroll
    for (u32 step = 1; step < WARP; step *= 2) {
        if (step < lanes) value = op(value, shuffle_xor(value, step));
    }
    return value;
}

// The same for groups that may span warps.
template <class T, class Op> T block_reduce(T value, Op op, u32 threads = blockDim.x) {
    __shared__ T of_warp[WARP];
    value = warp_reduce(value, op, threads);
    if (threads <= WARP) return value;
    if (lane() == 0) of_warp[warp()] = value;
    __syncthreads();
    const u32 warps = threads / WARP;
    value = of_warp[(warp() & ~(warps - 1)) + (lane() & (warps - 1))];
    __syncthreads();
    return warp_reduce(value, op, warps);
}

template <class T> struct Scan {
    T before;  // the values of all lower threads, combined
    T total;
};

template <class T, class Op> Scan<T> warp_scan(T value, Op op) {
#pragma unroll
    for (u32 step = 1; step < WARP; step *= 2) {
        const T lower = __shfl_up_sync(ALL_LANES, value, step);
        if (lane() >= step) value = op(lower, value);
    }
    const T before = __shfl_up_sync(ALL_LANES, value, 1);
    return {lane() == 0 ? T{} : before, __shfl_sync(ALL_LANES, value, WARP - 1)};
}

template <class T, class Op> Scan<T> block_scan(T value, Op op) {
    __shared__ T of_warp[WARP];
    const Scan<T> lanes = warp_scan(value, op);
    if (lane() == 0) of_warp[warp()] = lanes.total;
    __syncthreads();
    const Scan<T> warps = warp_scan(lane() < blockDim.x / WARP ? of_warp[lane()] : T{}, op);
    __syncthreads();
    return {op(__shfl_sync(ALL_LANES, warps.before, warp()), lanes.before), warps.total};
}

// True in the block that arrives last, which then sees what thread 0 of every other block wrote.
// `arrivals` wraps back to zero, so no launch has to clear it.
inline bool is_last_block(u32* arrivals) {
    bool last = false;
    if (threadIdx.x == 0) {
        __threadfence();
        last = atomicInc(arrivals, gridDim.x - 1) == gridDim.x - 1;
        if (last) __threadfence();
    }
    return __syncthreads_or(last);
}

// Replaces each of `count` sizes with the sum of those before it, stores the total after them and returns it.
inline u64 sizes_to_starts(u64* sizes, u64 count) {
    constexpr u32 ITEMS = 8;
    const SaturatingAdd add;
    u64 total = 0;
    for (u64 round = 0; round < count; round += ITEMS * THREADS) {
        const u64 first = round + ITEMS * threadIdx.x;
        u64 size[ITEMS], sum = 0;
#pragma unroll
        for (u32 i = 0; i < ITEMS; i++) size[i] = first + i < count ? __ldcg(sizes + first + i) : 0;
#pragma unroll
        for (u32 i = 0; i < ITEMS; i++) sum = add(sum, size[i]);
        const Scan<u64> scan = block_scan(sum, add);
        u64 start = add(total, scan.before);
#pragma unroll
        for (u32 i = 0; i < ITEMS; i++) {
            if (first + i < count) sizes[first + i] = start;
            start = add(start, size[i]);
        }
        total = add(total, scan.total);
    }
    if (threadIdx.x == 0) sizes[count] = total;
    return total;
}
