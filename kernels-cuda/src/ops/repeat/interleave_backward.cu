// The gradient of `repeat_interleave`: the sum of each run, in an order that only the shapes and counts decide.
//
// A run is summed by the block whose piece it starts in, with more threads the longer it is. So that no block gets
// much more than a piece of work, `sum_chunks` first sums every aligned chunk that lies inside a very long run.
#include "common/element.cuh"
#include "common/walk.cuh"
#include "ops/repeat/runs.cuh"

constexpr u32 MAX_CUT = 16384;
// The longest run that one thread sums alone.
constexpr u32 SHORT_RUN = 16;

struct Backward {
    Runs runs;
    const void* grad;
    void* out;
    void* chunk_sums;  // `[outer, chunks, inner]`
    u64 cut;           // the length of a chunk, and the most that a piece can have
    u64 chunks;
    u64 outer;
    u64 inner;  // in packs
    u64 along_stride;
    u64 box_outers;
    u64 column_bits;  // a block sums `1 << column_bits` neighbouring packs of `inner`, a warp's worth at most
    Divisor column_boxes;
    Divisor pieces;
    Walk outer_walk, inner_walk;

    u32 columns() const { return 1u << column_bits; }
    u32 cut_bits() const { return __ffsll(cut) - 1; }
    bool is_chunked(u64 length) const { return length >= 2 * cut; }
};

template <class T, u32 N> struct Sums {
    Wide<T> at[N];

    void add(const Pack<T, N>& pack) {
#pragma unroll
        for (u32 i = 0; i < N; i++) at[i] += widen(pack.at[i]);
    }

    void add(const Sums& other) {
#pragma unroll
        for (u32 i = 0; i < N; i++) at[i] += other.at[i];
    }

    // Adds every `rows`th of `count` items from the `row`th on, with several loads in flight.
    template <class Item> void add_rows(const Item* items, u64 stride, u32 count, u32 row, u32 rows) {
        constexpr u32 IN_FLIGHT = sizeof(Item) <= 4 ? 8 : sizeof(Item) <= 16 ? 4 : 1;
        const Item* next = items + row * stride;
#pragma unroll 1
        for (; row < count; row += IN_FLIGHT * rows) {
            Item loaded[IN_FLIGHT] = {};
#pragma unroll
            for (u32 i = 0; i < IN_FLIGHT; i++, next += rows * stride) {
                if (row + i * rows < count) loaded[i] = *next;
            }
#pragma unroll
            for (u32 i = 0; i < IN_FLIGHT; i++) add(loaded[i]);
        }
    }

    // Adds up the rows of a team, which is part of a warp or the whole block. Row 0 gets the result.
    void merge_rows(u32 columns, u32 team_threads) {
        __shared__ Wide<T> of_thread[THREADS];
#pragma unroll
        for (u32 i = 0; i < N; i++) {
            for (u32 step = columns; step < smaller(team_threads, WARP); step *= 2) at[i] += shuffle_xor(at[i], step);
            if (team_threads <= WARP) continue;
            of_thread[threadIdx.x] = at[i];
            __syncthreads();
            if (warp() == 0) {
                for (u32 other = WARP; other < THREADS; other += WARP) at[i] += of_thread[other + lane()];
            }
            __syncthreads();
        }
    }

    Pack<T, N> rounded() const {
        Pack<T, N> pack;
#pragma unroll
        for (u32 i = 0; i < N; i++) pack.at[i] = narrow<T>(at[i]);
        return pack;
    }
};

// The runs of one piece, sorted by how many threads should sum each.
struct PieceRuns {
    static constexpr u32 TEAM_SIZES = 3;

    u64 padded_bounds[TILE_RUNS + THREADS + 1];
    u16 listed[TEAM_SIZES][MAX_CUT / SHORT_RUN];
    u32 list_len[TEAM_SIZES];

    // The padding spreads the threads' writes over the banks.
    u64& bound(u32 run) { return padded_bounds[run + run / THREAD_RUNS]; }

    // The rows of a team of each size: enough to fill a memory sector, a warp, the block.
    static u32 team_rows(u32 size, u32 column_bits) {
        return size == 0 ? smaller(8u, WARP >> column_bits) : (size == 1 ? WARP : THREADS) >> column_bits;
    }

    void list(u32 run, u64 length, u32 column_bits) {
        const u32 size = (length > 16 * team_rows(0, column_bits)) + (length > 64 * team_rows(1, column_bits));
        listed[size][atomicAdd(&list_len[size], 1u)] = run;
    }
};

template <class T, u32 N> __global__ void __launch_bounds__(THREADS, 4) sum_runs(const __grid_constant__ Backward p) {
    using Packed = Pack<T, N>;
    __shared__ PieceRuns shared;

    u32 block = blockIdx.x;
    const u64 column = (u64(p.column_boxes.split(block)) << p.column_bits) + (threadIdx.x & (p.columns() - 1));
    const Piece piece = p.runs.piece<1>(p.pieces.split(block), p.cut);
    const u64 first_outer = block * p.box_outers;
    const u32 outers = smaller(p.box_outers, p.outer - first_outer);
    if (piece.begin >= piece.end) return;

    if (threadIdx.x < PieceRuns::TEAM_SIZES) shared.list_len[threadIdx.x] = 0;
    ThreadRuns mine;
    if (!p.runs.load_tile(piece.tile, mine)) return;
    const u64 tile_run = piece.tile * TILE_RUNS;
    u32 tally = 0;  // runs before the piece in the low half, and runs in it in the high half
#pragma unroll
    for (u32 i = 0; i < THREAD_RUNS; i++) {
        const u32 run = threadIdx.x * THREAD_RUNS + i;
        const u64 position = mine.bound[i] + tile_run + run, length = mine.bound[i + 1] - mine.bound[i];
        const bool is_inside = position >= piece.begin && position < piece.end;
        shared.bound(run) = mine.bound[i];
        tally += u32(position < piece.begin) + (u32(is_inside) << 16);
        if (is_inside && length > SHORT_RUN) shared.list(run, length, p.column_bits);
    }
    if (threadIdx.x == THREADS - 1) shared.bound(TILE_RUNS) = mine.bound[THREAD_RUNS];
    tally = block_reduce(tally, Add{}, THREADS);
    const u32 first_run = tally & 0xffff, runs = tally >> 16;

    const bool has_column = column < p.inner;
    const Packed* grad = static_cast<const Packed*>(p.grad) + p.inner_walk.offset(column);
    Packed* out = static_cast<Packed*>(p.out) + (first_outer * p.runs.len + tile_run) * p.inner + column;
    const u32 thread_row = threadIdx.x >> p.column_bits, block_rows = THREADS >> p.column_bits;

    const Packed* first_slab = grad + p.outer_walk.offset(first_outer);
    for (u32 item = thread_row; has_column && item < outers * runs; item += block_rows) {
        const u32 o = outers == 1 ? 0 : item / runs, run = first_run + item - o * runs;
        const u64 begin = shared.bound(run), length = shared.bound(run + 1) - begin;
        if (length > SHORT_RUN) continue;
        const Packed* slab = o == 0 ? first_slab : grad + p.outer_walk.offset(first_outer + o);
        Sums<T, N> sums = {};
        sums.add_rows(slab + begin * p.along_stride, p.along_stride, length, 0, 1);
        out[(o * p.runs.len + run) * p.inner] = sums.rounded();
    }

#pragma unroll 1
    for (u32 size = 0; size < PieceRuns::TEAM_SIZES; size++) {
        const u32 listed = shared.list_len[size];
        if (listed == 0) continue;
        const u32 rows = PieceRuns::team_rows(size, p.column_bits), row = thread_row & (rows - 1);
        const u32 team = thread_row / rows, teams = block_rows / rows;
        for (u32 first_item = 0; first_item < outers * listed; first_item += teams) {
            const u32 item = first_item + team, o = outers == 1 ? 0 : item / listed;
            const bool is_busy = has_column && item < outers * listed;
            const u32 run = is_busy ? shared.listed[size][item - o * listed] : 0;
            Sums<T, N> sums = {};
            if (is_busy) {
                const Packed* slab = grad + p.outer_walk.offset(first_outer + o);
                u64 begin = shared.bound(run);
                const u64 end = shared.bound(run + 1);
                if (p.is_chunked(end - begin)) {
                    const u64 first_chunk = (begin + p.cut - 1) >> p.cut_bits(), end_chunk = end >> p.cut_bits();
                    const auto* chunk_sums = static_cast<const Sums<T, N>*>(p.chunk_sums) +
                                             ((first_outer + o) * p.chunks + first_chunk) * p.inner + column;
                    sums.add_rows(slab + begin * p.along_stride, p.along_stride, first_chunk * p.cut - begin, row, rows);
                    sums.add_rows(chunk_sums, p.inner, end_chunk - first_chunk, row, rows);
                    begin = end_chunk * p.cut;
                }
                sums.add_rows(slab + begin * p.along_stride, p.along_stride, end - begin, row, rows);
            }
            sums.merge_rows(p.columns(), rows << p.column_bits);
            if (is_busy && row == 0) out[(o * p.runs.len + run) * p.inner] = sums.rounded();
        }
    }
}

// Whether `begin..end` lies inside one very long run. `mine` holds `tile`, and is kept from call to call.
inline bool is_in_chunked_run(const Backward& p, u64 begin, u64 end, u64& tile, ThreadRuns& mine) {
    if (tile == p.runs.tiles || begin < p.runs.tile_start(tile) || begin >= p.runs.tile_start(tile + 1)) {
        tile = p.runs.find_tile<0>(begin);
        if (!p.runs.load_tile(tile, mine)) mine = {};
    }
    bool is_covered = false;
#pragma unroll
    for (u32 i = 0; i < THREAD_RUNS; i++) {
        is_covered |= mine.bound[i] <= begin && end <= mine.bound[i + 1] && p.is_chunked(mine.bound[i + 1] - mine.bound[i]);
    }
    return __syncthreads_or(is_covered);
}

// A small grid loops over the chunks, so that the launch costs next to nothing when no run is very long.
template <class T, u32 N> __global__ void __launch_bounds__(THREADS) sum_chunks(const __grid_constant__ Backward p) {
    const Runs& runs = p.runs;
    if (runs.source == SUMMED && (runs.starts[runs.tiles] != runs.total || !p.is_chunked(runs.starts[runs.tiles + 1]))) {
        return;
    }
    const u32 row = threadIdx.x >> p.column_bits, rows = THREADS >> p.column_bits;
    u64 tile = runs.tiles;
    ThreadRuns mine = {};
    for (u64 item = blockIdx.x; item < p.chunks * p.outer * p.column_boxes.value; item += gridDim.x) {
        u64 slab = item;
        const u64 column = (p.column_boxes.split(slab) << p.column_bits) + (threadIdx.x & (p.columns() - 1));
        const u64 o = slab % p.outer, chunk = slab / p.outer, begin = chunk * p.cut;
        if (!is_in_chunked_run(p, begin, begin + p.cut, tile, mine)) continue;
        Sums<T, N> sums = {};
        if (column < p.inner) {
            const u64 offset = p.outer_walk.offset(o) + begin * p.along_stride + p.inner_walk.offset(column);
            sums.add_rows(static_cast<const Pack<T, N>*>(p.grad) + offset, p.along_stride, p.cut, row, rows);
        }
        sums.merge_rows(p.columns(), THREADS);
        if (column < p.inner && row == 0) {
            static_cast<Sums<T, N>*>(p.chunk_sums)[(o * p.chunks + chunk) * p.inner + column] = sums;
        }
    }
}
