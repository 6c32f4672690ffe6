// `repeat_interleave` by a tensor of counts. Blocks share out the output, not the runs, so skew costs nothing.
#include "copy/gather.cuh"
#include "ops/repeat/runs.cuh"

constexpr u32 MAX_CUT = 32768;

// Says in constant time which run each position of a piece belongs to: a bit marks the start of every non-empty run,
// and the number of marks up to a position indexes a list of those runs.
struct RunMap {
    static constexpr u32 THREAD_WORDS = MAX_CUT / 32 / THREADS;

    struct alignas(8) Counted {
        u32 marks;
        u32 before;
    };

    // A thread handles its words in whole packs, which spares the banks.
    Pack<u32, THREAD_WORDS> marks[THREADS];
    Pack<Counted, THREAD_WORDS> counted[THREADS];
    u16 marked_runs[TILE_RUNS + 1];

    // The run's number within its tile.
    u32 run_at(u32 position) const {
        const Counted word = reinterpret_cast<const Counted*>(counted)[position / 32];
        return marked_runs[word.before + __popc(word.marks << (31 - position % 32))];
    }

    void build(const Runs& runs, const Piece& piece) {
        marks[threadIdx.x] = {};
        u32 marked = 0;
        runs.with_tile(piece.tile, [&](const auto* bound) {
            using Position = decltype(+*bound);
            const Position begin = piece.begin, end = piece.end;
#pragma unroll
            for (u32 i = 0; i < THREAD_RUNS; i++) {
                const Position first = larger(bound[i], begin);
                if (first >= smaller(bound[i + 1], end)) continue;
                const u32 position = first - begin;
                atomicOr(reinterpret_cast<u32*>(marks) + position / 32, 1u << position % 32);
                marked |= 1 << i;
            }
        });
        __syncthreads();
        number_marks(marked);
        __syncthreads();
    }

    // `marked` has a bit for each of this thread's runs. One scan counts both those and the marks in its words.
    void number_marks(u32 marked) {
        const auto mine = marks[threadIdx.x];
        u32 sum = 0;
#pragma unroll
        for (u32 i = 0; i < THREAD_WORDS; i++) sum += __popc(mine.at[i]);
        const u32 before = block_scan<u32>(sum | __popc(marked) << 16, Add{}).before;
        u32 marks_before = before & 0xffff, runs_before = before >> 16;
        Pack<Counted, THREAD_WORDS> words;
#pragma unroll
        for (u32 i = 0; i < THREAD_WORDS; i++) {
            words.at[i] = {mine.at[i], marks_before};
            marks_before += __popc(mine.at[i]);
        }
        counted[threadIdx.x] = words;
#pragma unroll
        for (u32 i = 0; i < THREAD_RUNS; i++) {
            if (marked >> i & 1) marked_runs[++runs_before] = threadIdx.x * THREAD_RUNS + i;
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
    if (piece.begin >= piece.end) return;
    map.build(p.runs, piece);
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
__global__ void __launch_bounds__(THREADS, 4) interleave_slices(const __grid_constant__ InterleaveSlices p) {
    __shared__ RunMap map;
    const Box box = p.gather.box();
    const Piece piece = p.runs.piece<0>(box.piece, p.cut);
    if (piece.begin >= piece.end) return;
    const Word<WIDTH>* slabs = p.gather.slabs<Word<WIDTH>>(box);
    const u64 first_run = piece.tile * TILE_RUNS, row = p.gather.inner.value;
    if (ACCESS != STRIDED && row * WIDTH <= 16) {
        prefetch(slabs + first_run * row, smaller<u64>(TILE_RUNS, p.runs.len - first_run) * row * WIDTH);
    }
    map.build(p.runs, piece);
    p.gather.fill<ACCESS>(box, slabs, piece.begin, piece.end - piece.begin, first_run,
                          [&](u32 j) { return map.run_at(j); });
}
