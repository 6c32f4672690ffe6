// The pass over the counts that checks them, sums each tile, and copies them as bytes for the next pass to read.
#include "ops/repeat/runs.cuh"

template <class Count> __global__ void __launch_bounds__(THREADS) sum_counts(const __grid_constant__ Runs p) {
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
    if (i64(bits) < 0) p.report_negative(first);
    // The counts' bits bound the longest run. Only long runs matter, so ordinary counts cost no atomics.
    if (__any_sync(ALL_LANES, bits >= LARGE_COUNT)) {
        u64* maximum = &p.reporter.status->maximum;
        bits = warp_reduce(bits, Max{});
        if (lane() == 0 && bits > __ldcg(maximum)) atomicMax(maximum, bits);
    }
    // A negative count is huge as an unsigned one, so it spoils the total.
    sum = block_reduce(sum, SaturatingAdd{}, THREADS);
    if (threadIdx.x == 0) p.summed.sizes[blockIdx.x] = sum;
}

__global__ void __launch_bounds__(MAX_THREADS) place_runs(const __grid_constant__ Runs p) {
    if (!p.summed.place()) return;
    *p.longest = atomicExch(&p.reporter.status->maximum, 0ull);
    u64 total = p.summed.total();
    // A single count stands for every run.
    if (p.counts.len != p.len && total <= MAX_TOTAL) total = __umul64hi(total, p.len) != 0 ? ~0ull : total * p.len;
    p.check_total(total);
    if (p.total == UNKNOWN_TOTAL) p.reporter.mailbox->total = total;
}
