// The gradient of `repeat_interleave`: the sum of each run, in an order that only the shapes and counts decide.
//
// A run is summed by the block whose piece it starts in, with more threads the longer it is. So that no block gets
// much more than a piece of work, `sum_chunks` first sums every aligned chunk that lies inside a very long run.
#include "layout/walk.cuh"
#include "ops/repeat/runs.cuh"
#include "types/element.cuh"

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
    u64 is_dense;
    u64 box_outers;
    u64 column_bits;  // a block sums `1 << column_bits` neighbouring packs of `inner` at once, a warp's worth at most
    u64 box_columns;
    Divisor column_boxes;
    Divisor pieces;
    Walk outer_walk, inner_walk;

    u32 columns() const { return 1u << column_bits; }
    u32 lane_column() const { return threadIdx.x & (columns() - 1); }
    u32 thread_row() const { return threadIdx.x >> column_bits; }
    u32 block_rows() const { return THREADS >> column_bits; }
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

// The runs that start in one piece. The longer ones are listed by how many threads should sum each.
struct PieceRuns {
    static constexpr u32 TEAM_SIZES = 3;

    alignas(16) u32 offsets[TILE_RUNS + 1];  // of each run from `origin`, which only the last one's end can exceed
    u64 origin;
    u64 last_end;
    u32 first, end;
    u16 listed[TEAM_SIZES][MAX_CUT / SHORT_RUN];
    u32 list_len[TEAM_SIZES];

    u64 begin_of(u32 run) const { return origin + offsets[run]; }
    u64 end_of(u32 run) const { return run + 1 == end ? last_end : begin_of(run + 1); }

    // The rows of a team of each size: enough to fill a memory sector, a warp, the block.
    static u32 team_rows(u32 size, u32 column_bits) {
        return size == 0 ? smaller(8u, WARP >> column_bits) : (size == 1 ? WARP : THREADS) >> column_bits;
    }

    void build(const Backward& p, const Piece& piece) {
        // A run's position on the line counts a gap for each run before it.
        const u64 gaps = piece.tile * TILE_RUNS, piece_origin = piece.begin - gaps - TILE_RUNS;
        if (threadIdx.x == 0) origin = piece_origin, first = 0;
        if (threadIdx.x < TEAM_SIZES) list_len[threadIdx.x] = 0;
        p.runs.with_tile(piece.tile, [&](const auto* bound) {
            using Position = decltype(+*bound);
            const Position from = piece.begin - gaps, to = piece.end - gaps;
            const auto offset = [&](Position at) { return u32(smaller<Position>(at - Position(piece_origin), ~0u)); };
#pragma unroll
            for (u32 i = 0; i < THREAD_RUNS; i++) offsets[threadIdx.x * THREAD_RUNS + i] = offset(bound[i]);
            if (threadIdx.x == THREADS - 1) offsets[TILE_RUNS] = offset(bound[THREAD_RUNS]);
#pragma unroll
            for (u32 i = 0; i < THREAD_RUNS; i++) {
                const u32 run = threadIdx.x * THREAD_RUNS + i;
                const Position position = bound[i] + run, next = bound[i + 1] + run + 1;
                if (position < from && next >= from) first = run + 1;
                if (position < to && next >= to) end = run + 1, last_end = bound[i + 1];
                const Position length = bound[i + 1] - bound[i];
                if (length > SHORT_RUN && position >= from && position < to) list(run, length, p.column_bits);
            }
        });
        __syncthreads();
    }

    void list(u32 run, u64 length, u32 column_bits) {
        const u32 size = (length > 16 * team_rows(0, column_bits)) + (length > 64 * team_rows(1, column_bits));
        listed[size][atomicAdd(&list_len[size], 1u)] = run;
    }
};

// One thread's column of a block's box, in the gradient and in the result.
template <class T, u32 N, bool IS_FLAT> struct Column {
    using Packed = Pack<T, N>;

    const Backward& p;
    const PieceRuns& runs;
    u64 first_outer;
    u32 outers;
    u64 column;
    Packed* tile_out;

    // A flat gradient is dense and has one column, so that a run's elements are neighbours.
    u64 stride() const { return IS_FLAT ? 1 : p.along_stride; }
    u64 inner() const { return IS_FLAT ? 1 : p.inner; }
    Packed& result(u32 o, u32 run) const { return tile_out[(o * p.runs.len + run) * inner() + column]; }

    const Packed* slab(u32 o) const {
        const Packed* grad = static_cast<const Packed*>(p.grad);
        if (IS_FLAT) return grad + (first_outer + o) * p.runs.total;
        return grad + p.outer_walk.offset(first_outer + o) + p.inner_walk.offset(column);
    }

    void sum_short_run(const Packed* origin, u32 run, Packed& target) const {
        const u32 offset = runs.offsets[run], length = runs.offsets[run + 1] - offset;
        if (length > SHORT_RUN) return;
        Sums<T, N> sums = {};
        sums.add_rows(origin + offset * stride(), stride(), length, 0, 1);
        target = sums.rounded();
    }

    void sum_short_runs() const {
        const u32 row = IS_FLAT ? threadIdx.x : p.thread_row(), rows = IS_FLAT ? THREADS : p.block_rows();
        const u32 first = runs.first, count = runs.end - first;
        if (outers == 1) {
            const Packed* origin = slab(0) + runs.origin * stride();
            for (u32 run = first + row; run < first + count; run += rows) sum_short_run(origin, run, result(0, run));
            return;
        }
        for (u32 item = row; item < outers * count; item += rows) {
            const u32 o = item / count, run = first + item % count;
            sum_short_run(slab(o) + runs.origin * stride(), run, result(o, run));
        }
    }

    // One thread's share of a run that `rows` threads sum.
    Sums<T, N> share_of_run(u32 o, u32 run, u32 row, u32 rows) const {
        Sums<T, N> sums = {};
        const Packed* grad = slab(o);
        u64 begin = runs.begin_of(run);
        const u64 end = runs.end_of(run);
        if (p.is_chunked(end - begin)) {
            const u64 first_chunk = (begin + p.cut - 1) >> p.cut_bits(), end_chunk = end >> p.cut_bits();
            const u64 first_sum = ((first_outer + o) * p.chunks + first_chunk) * inner() + column;
            sums.add_rows(grad + begin * stride(), stride(), first_chunk * p.cut - begin, row, rows);
            sums.add_rows(static_cast<const Sums<T, N>*>(p.chunk_sums) + first_sum, inner(), end_chunk - first_chunk,
                          row, rows);
            begin = end_chunk * p.cut;
        }
        sums.add_rows(grad + begin * stride(), stride(), end - begin, row, rows);
        return sums;
    }

    void sum_listed_runs(u32 size) const {
        const u32 listed = runs.list_len[size];
        if (listed == 0) return;
        const u32 rows = PieceRuns::team_rows(size, p.column_bits), row = p.thread_row() & (rows - 1);
        const u32 team = p.thread_row() / rows, teams = p.block_rows() / rows;
        for (u32 item = team; item - team < outers * listed; item += teams) {
            const bool is_busy = column < inner() && item < outers * listed;
            const u32 o = outers == 1 ? 0 : item / listed, run = is_busy ? runs.listed[size][item - o * listed] : 0;
            Sums<T, N> sums = is_busy ? share_of_run(o, run, row, rows) : Sums<T, N>{};
            sums.merge_rows(p.columns(), rows << p.column_bits);
            if (is_busy && row == 0) result(o, run) = sums.rounded();
        }
    }
};

// Single elements keep too few bytes in flight to hide the DRAM's latency.
template <class T>
void prefetch_box(const Backward& p, const PieceRuns& runs, u64 first_outer, u32 outers, u64 first_column) {
    const u64 begin = runs.begin_of(runs.first);
    const u32 rows = outers * smaller(runs.last_end - begin, p.cut);
    const T* first_row = static_cast<const T*>(p.grad) + (first_outer * p.runs.total + begin) * p.inner + first_column;
    if (p.column_boxes.value == 1) return prefetch(first_row, rows * p.inner * sizeof(T));
    const u32 row_bytes = smaller(p.box_columns, p.inner - first_column) * sizeof(T);
    for (u32 row = warp(); row < rows; row += THREADS / WARP) prefetch(first_row + row * p.inner, row_bytes, WARP);
}

template <class T, u32 N, bool IS_FLAT>
__global__ void __launch_bounds__(THREADS, IS_FLAT ? 5 : 4) sum_runs(const __grid_constant__ Backward p) {
    __shared__ PieceRuns runs;
    u32 block = blockIdx.x;
    const u64 first_column = p.column_boxes.split(block) * p.box_columns;
    const Piece piece = p.runs.piece<1>(p.pieces.split(block), p.cut);
    const u64 first_outer = block * p.box_outers;
    const u32 outers = smaller(p.box_outers, p.outer - first_outer);
    if (piece.begin >= piece.end) return;
    runs.build(p, piece);
    if (runs.first == runs.end) return;

    auto* tile_out = static_cast<Pack<T, N>*>(p.out) + (first_outer * p.runs.len + piece.tile * TILE_RUNS) * p.inner;
    Column<T, N, IS_FLAT> mine = {p, runs, first_outer, outers, IS_FLAT ? 0 : first_column + p.lane_column(), tile_out};
    if (N == 1 && p.is_dense) prefetch_box<T>(p, runs, first_outer, outers, first_column);
#pragma unroll 1
    for (u32 pass = 0; pass < (IS_FLAT ? 1 : p.box_columns >> p.column_bits); pass++, mine.column += p.columns()) {
        if (mine.column < mine.inner()) mine.sum_short_runs();
#pragma unroll 1
        for (u32 size = 0; size < PieceRuns::TEAM_SIZES; size++) mine.sum_listed_runs(size);
    }
}

// Whether the chunk at `begin` lies inside one very long run.
inline bool is_in_chunked_run(const Backward& p, u64 begin) {
    bool is_inside = false;
    p.runs.with_tile(p.runs.find_tile<0>(begin), [&](const auto* bound) {
#pragma unroll
        for (u32 i = 0; i < THREAD_RUNS; i++) {
            is_inside |= bound[i] <= begin && begin + p.cut <= bound[i + 1] && p.is_chunked(bound[i + 1] - bound[i]);
        }
    });
    return __syncthreads_or(is_inside);
}

// A small grid loops over the chunks, so that the launch costs next to nothing when no run is very long.
template <class T, u32 N> __global__ void __launch_bounds__(THREADS) sum_chunks(const __grid_constant__ Backward p) {
    const Runs& runs = p.runs;
    if (runs.source == SUMMED && (runs.summed.total() != runs.total || !p.is_chunked(*runs.longest))) return;
    if (runs.source == UNIFORM && !p.is_chunked(runs.uniform)) return;
    if (runs.source == ONE_TILE && !runs.check_one_tile()) return;
    for (u64 item = blockIdx.x; item < p.chunks * p.outer * p.column_boxes.value; item += gridDim.x) {
        u64 slab = item;
        const u64 first_column = p.column_boxes.split(slab) * p.box_columns, o = slab / p.chunks;
        const u64 begin = slab % p.chunks * p.cut;
        if (!is_in_chunked_run(p, begin)) continue;
        const auto* grad = static_cast<const Pack<T, N>*>(p.grad) + p.outer_walk.offset(o) + begin * p.along_stride;
        for (u32 pass = 0; pass < p.box_columns; pass += p.columns()) {
            const u64 column = first_column + pass + p.lane_column();
            Sums<T, N> sums = {};
            if (column < p.inner) {
                const auto* top = grad + p.inner_walk.offset(column);
                sums.add_rows(top, p.along_stride, p.cut, p.thread_row(), p.block_rows());
            }
            sums.merge_rows(p.columns(), THREADS);
            if (column < p.inner && p.thread_row() == 0) {
                static_cast<Sums<T, N>*>(p.chunk_sums)[slab * p.inner + column] = sums;
            }
        }
    }
}
