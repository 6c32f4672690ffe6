// The pass over the counts that checks them, sums each tile, and copies them as bytes for the next pass to read.
#include "ops/repeat/runs.cuh"

template <class Count> __global__ void __launch_bounds__(THREADS, 6) sum_counts(const __grid_constant__ Runs p) {
    const u64 first = u64(blockIdx.x) * TILE_RUNS + threadIdx.x;
    Count count[THREAD_RUNS];
#pragma unroll
    for (u32 i = 0; i < THREAD_RUNS; i++) {
        const u64 run = first + i * THREADS;
        count[i] = run < p.counts.len ? __ldcs(static_cast<const Count*>(p.counts.data) + run) : 0;
    }
    u64 sum = 0, bits = 0;
#pragma unroll
    for (u32 i = 0; i < THREAD_RUNS; i++) {
        const u64 length = i64(count[i]);
        p.small_counts[first + i * THREADS] = smaller<u64>(length, LARGE_COUNT);
        sum = SaturatingAdd{}(sum, length);
        bits |= length;
    }
    if (i64(bits) < 0) p.report_negative(first, THREADS);
    Status* status = p.reporter.status;
    // The counts' bits bound the longest run. Only long runs matter, so ordinary counts cost no atomics.
    if (__any_sync(ALL_LANES, bits >= LARGE_COUNT)) {
        const u32 of_warp = warp_reduce<u32>(smaller<u64>(bits, ~0u), Max{});
        if (lane() == 0 && of_warp > __ldcg(&status->longest)) atomicMax(&status->longest, of_warp);
    }
    sum = block_reduce(sum, SaturatingAdd{}, THREADS);
    if (threadIdx.x == 0) p.starts[blockIdx.x] = sum;
    if (!is_last_block(&status->arrivals)) return;

    u64 total = sizes_to_starts(p.starts, gridDim.x);
    if (threadIdx.x != 0) return;
    p.starts[gridDim.x + 1] = atomicExch(&status->longest, 0u);
    // A single count stands for every run.
    if (p.counts.len != p.len && total <= MAX_TOTAL) total = __umul64hi(total, p.len) != 0 ? ~0ull : total * p.len;
    p.check_total(total);
    if (p.total == UNKNOWN_TOTAL) p.reporter.mailbox->total = total;
}
