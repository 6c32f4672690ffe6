// Counts describe runs laid end to end. This finds, for any stretch of that line, the runs that lie on it.
//
// Runs are grouped in tiles, whose starts `sum_counts` works out. The line is then cut at every tile start and at
// every multiple of a fixed length. Each piece is one block's work: short enough, and inside one tile, however
// skewed the counts are.
#pragma once
#include "common/block.cuh"
#include "common/status.cuh"

constexpr u32 THREAD_RUNS = 8;
constexpr u32 TILE_RUNS = THREAD_RUNS * THREADS;
// In the one-byte copy of the counts, this sends the reader to the original.
constexpr u32 LARGE_COUNT = 255;
constexpr u64 MAX_TOTAL = ~0ull >> 1;
constexpr u64 UNKNOWN_TOTAL = ~0ull;

enum RunSource : u64 {
    SUMMED,    // `sum_counts` has checked the counts and filled the scratch
    ONE_TILE,  // there are so few that each block checks and sums them itself
    UNIFORM,   // every run has the same length
};

struct Piece {
    u64 tile;
    u64 begin, end;
};

// One thread's neighbouring runs. Run `i` is `bound[i]..bound[i + 1]`.
struct ThreadRuns {
    u64 bound[THREAD_RUNS + 1];
};

struct Runs {
    Integers counts;
    u64 len;
    u64 total;
    RunSource source;
    u64 uniform;
    u64 tiles;
    u8* small_counts;
    u64* starts;  // of each tile, then the total, then a bound on the longest run
    Reporter reporter;

    // Reports the first negative count among a thread's runs, which has one. Summed as unsigned, it spoils any total.
    void report_negative(u64 run, u32 step) const {
#pragma unroll 1
        while (counts[run] >= 0) run += step;
        reporter.report(NEGATIVE_COUNT, run, counts[run]);
    }

    void check_total(u64 found) const {
        if (found > MAX_TOTAL || (total != UNKNOWN_TOTAL && found != total)) {
            reporter.report(found > MAX_TOTAL ? TOTAL_OVERFLOWS : TOTAL_DIFFERS, AFTER_ALL_ELEMENTS, found, total);
        }
    }

    u64 tile_start(u64 tile) const {
        if (source == SUMMED) return starts[tile];
        return tile == tiles ? total : tile * TILE_RUNS * uniform;
    }

    // `GAP` is extra length given to each run, for work that even an empty run causes.
    template <u32 GAP> u64 tile_position(u64 tile) const { return tile_start(tile) + GAP * smaller(tile * TILE_RUNS, len); }

    // The last tile that starts at or before `position`. Every thread probes, so two rounds search 65,536 tiles.
    template <u32 GAP> u64 find_tile(u64 position) const {
        u64 first = 0;
        for (u64 span = tiles; span > 1;) {
            const u64 step = div_ceil<u64>(span, THREADS), probe = threadIdx.x * step;
            const u32 reached = __syncthreads_count(probe < span && tile_position<GAP>(first + probe) <= position);
            const u64 skipped = (reached - 1) * step;
            first += skipped;
            span = smaller(step, span - skipped);
        }
        return first;
    }

    // Pieces that start on a multiple of `cut`, a power of two, come first. The piece is empty if the counts are bad.
    template <u32 GAP> Piece piece(u32 index, u64 cut) const {
        const bool is_bad = source == SUMMED && starts[tiles] != total;
        const u64 cuts = (total + GAP * len + cut - 1) >> (__ffsll(cut) - 1);
        const u64 tile = index < cuts ? find_tile<GAP>(index * cut) : index - cuts + 1;
        const u64 begin = index < cuts ? index * cut : tile_position<GAP>(tile);
        const u64 next_cut = index < cuts ? begin + cut : (begin + cut - 1) & ~(cut - 1);
        const u64 end = smaller(next_cut, tile_position<GAP>(tile + 1));
        return {tile, begin, is_bad ? begin : end};
    }

    // Returns false, in every thread, if the counts are bad.
    bool load_tile(u64 tile, ThreadRuns& runs) const {
        const u64 first = tile * TILE_RUNS + threadIdx.x * THREAD_RUNS;
        const u64 start = tile_start(tile);
        u64* count = runs.bound + 1;
        if (source == SUMMED) {
            const u64 bytes = *reinterpret_cast<const u64*>(small_counts + first);
#pragma unroll
            for (u32 i = 0; i < THREAD_RUNS; i++) {
                count[i] = u8(bytes >> (8 * i));
                if (count[i] == LARGE_COUNT) count[i] = counts[first + i];
            }
        } else {
#pragma unroll
            for (u32 i = 0; i < THREAD_RUNS; i++) {
                count[i] = first + i >= len ? 0 : source == UNIFORM ? uniform : counts[first + i];
            }
            if (source == ONE_TILE && !check_tile(first, count)) return false;
        }
        runs.bound[0] = 0;
#pragma unroll
        for (u32 i = 0; i < THREAD_RUNS; i++) runs.bound[i + 1] += runs.bound[i];
        const u64 before = start + block_scan(runs.bound[THREAD_RUNS], Add{}).before;
#pragma unroll
        for (u32 i = 0; i <= THREAD_RUNS; i++) runs.bound[i] += before;
        return true;
    }

    bool check_tile(u64 first, const u64* count) const {
        u64 sum = 0, bits = 0;
#pragma unroll
        for (u32 i = 0; i < THREAD_RUNS; i++) sum = SaturatingAdd{}(sum, count[i]), bits |= count[i];
        sum = block_reduce(sum, SaturatingAdd{}, THREADS);
        if (sum == total) return true;
        if (i64(bits) < 0) report_negative(first, 1);
        if (threadIdx.x == 0) check_total(sum);
        return false;
    }
};
