// `repeat_interleave` by a tensor of counts. Blocks share out the output, not the runs, so skew costs nothing.
#include "common/gather.cuh"
#include "ops/repeat/runs.cuh"

constexpr u32 MAX_CUT = 32768;

// Says in constant time which run each position of a piece belongs to: a bit marks the start of every non-empty run,
// and the number of marks up to a position indexes a list of those runs.
struct RunMap {
    static constexpr u32 THREAD_WORDS = MAX_CUT / 32 / THREADS;

    struct alignas(8) {
        u32 marks;
        u32 before;
    } words[MAX_CUT / 32];
    u16 marked_runs[TILE_RUNS + 1];

    u32 marks_through(u32 position) const {
        const auto word = words[position / 32];
        return word.before + __popc(word.marks << (31 - position % 32));
    }

    // The run's number within its tile.
    u32 run_at(u32 position) const { return marked_runs[marks_through(position)]; }

    // Returns false, in every thread, if there is nothing to write.
    bool build(const Runs& runs, const Piece& piece) {
        if (piece.begin >= piece.end) return false;
#pragma unroll
        for (u32 i = 0; i < THREAD_WORDS; i++) words[i * THREADS + threadIdx.x] = {};
        ThreadRuns mine;
        if (!runs.load_tile(piece.tile, mine)) return false;

        u32 bound[THREAD_RUNS + 1];
#pragma unroll
        for (u32 i = 0; i <= THREAD_RUNS; i++) {
            bound[i] = larger(smaller(mine.bound[i], piece.end), piece.begin) - piece.begin;
        }
#pragma unroll
        for (u32 i = 0; i < THREAD_RUNS; i++) {
            if (bound[i] < bound[i + 1]) atomicOr(&words[bound[i] / 32].marks, 1u << bound[i] % 32);
        }
        __syncthreads();
        count_marks();
        __syncthreads();
#pragma unroll
        for (u32 i = 0; i < THREAD_RUNS; i++) {
            if (bound[i] < bound[i + 1]) marked_runs[marks_through(bound[i])] = threadIdx.x * THREAD_RUNS + i;
        }
        __syncthreads();
        return true;
    }

    void count_marks() {
        auto* mine = words + threadIdx.x * THREAD_WORDS;
        u32 marks[THREAD_WORDS], sum = 0;
#pragma unroll
        for (u32 i = 0; i < THREAD_WORDS; i++) sum += marks[i] = __popc(mine[i].marks);
        u32 before = block_scan(sum, Add{}).before;
#pragma unroll
        for (u32 i = 0; i < THREAD_WORDS; i++) {
            mine[i].before = before;
            before += marks[i];
        }
    }
};

struct InterleaveIndices {
    Runs runs;
    u64 cut;
    void* out;
};

template <class Index>
__global__ void __launch_bounds__(THREADS, 6) interleave_indices(const __grid_constant__ InterleaveIndices p) {
    __shared__ RunMap map;
    const Piece piece = p.runs.piece<0>(blockIdx.x, p.cut);
    if (!map.build(p.runs, piece)) return;
    const Index first_run = piece.tile * TILE_RUNS;
    write_words(static_cast<Index*>(p.out) + piece.begin, piece.end - piece.begin,
                [&](u32 j) { return Index(first_run + map.run_at(j)); });
}

struct InterleaveSlices {
    Runs runs;
    u64 cut;
    Gather gather;
};

template <u32 WIDTH, Access ACCESS>
__global__ void __launch_bounds__(THREADS, 5) interleave_slices(const __grid_constant__ InterleaveSlices p) {
    __shared__ RunMap map;
    const Box box = p.gather.box();
    const Piece piece = p.runs.piece<0>(box.piece, p.cut);
    if (!map.build(p.runs, piece)) return;
    p.gather.fill<ACCESS>(box, p.gather.slabs<Word<WIDTH>>(box), piece.begin, piece.end - piece.begin,
                          piece.tile * TILE_RUNS, [&](u32 j) { return map.run_at(j); });
}
