// Scans and reductions across a warp, a block and a grid. Every thread of the group must make the call.
// A zeroed value must be the identity of the operation.
#pragma once
#include "types/prelude.cuh"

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

// Scans the first `lanes` lanes.
template <class T, class Op> Scan<T> warp_scan(T value, Op op, u32 lanes = WARP) {
#pragma unroll
    for (u32 step = 1; step < WARP; step *= 2) {
        if (step >= lanes) break;
        const T lower = __shfl_up_sync(ALL_LANES, value, step);
        if (lane() >= step) value = op(lower, value);
    }
    const T before = __shfl_up_sync(ALL_LANES, value, 1);
    return {lane() == 0 ? T{} : before, __shfl_sync(ALL_LANES, value, lanes - 1)};
}

template <class T, class Op> Scan<T> block_scan(T value, Op op, u32 threads = THREADS) {
    __shared__ T of_warp[WARP];
    const Scan<T> lanes = warp_scan(value, op);
    if (lane() == 0) of_warp[warp()] = lanes.total;
    __syncthreads();
    const Scan<T> warps = warp_scan(of_warp[lane() & (threads / WARP - 1)], op, threads / WARP);
    __syncthreads();
    return {op(__shfl_sync(ALL_LANES, warps.before, warp()), lanes.before), warps.total};
}

// Writes `starts[begin..end]`, each the sum of all the sizes before it, and returns the sum up to `end`.
// The block, of `MAX_THREADS`, adds up the earlier sizes itself rather than wait for other blocks.
inline u64 place_sizes(const u64* sizes, u64* starts, u64 begin, u64 end) {
    const SaturatingAdd add;
    u64 size = begin + threadIdx.x < end ? sizes[begin + threadIdx.x] : 0, total = 0;
#pragma unroll 8
    for (u64 i = threadIdx.x; i < begin; i += MAX_THREADS) total = add(total, sizes[i]);
    if (begin != 0) total = block_reduce(total, add, MAX_THREADS);
    for (u64 i = begin + threadIdx.x; i - threadIdx.x < end; i += MAX_THREADS) {
        const u64 next_size = i + MAX_THREADS < end ? sizes[i + MAX_THREADS] : 0;
        const Scan<u64> scan = block_scan(size, add, MAX_THREADS);
        if (i < end) starts[i] = add(total, scan.before);
        total = add(total, scan.total);
        size = next_size;
    }
    return total;
}

// Where each tile's share of an output starts.
struct TileStarts {
    u64 count;
    u64* sizes;
    u64* starts;  // ends with the total

    u64 total() const { return starts[count]; }

    // A whole grid turns sizes into starts. Returns true in the one thread that wrote the total.
    bool place() const {
        const u64 share = div_ceil<u64>(count, gridDim.x), end = smaller(count, (blockIdx.x + 1) * share);
        const u64 total = place_sizes(sizes, starts, smaller(count, blockIdx.x * share), end);
        const bool is_last = blockIdx.x == gridDim.x - 1 && threadIdx.x == 0;
        if (is_last) starts[count] = total;
        return is_last;
    }
};
