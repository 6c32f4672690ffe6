// Sums of products, for matrices and convolutions alike: `out[row, column] = Σ left[row, term] * right[column, term]`.
// In a convolution a row is a filter, a column is an output pixel, and a term is a tap of one input channel.
#pragma once
#include "common/data.cuh"
#include "common/loops.cuh"

constexpr u32 SPATIAL_DIMS = 3;
constexpr u32 STEP_TERMS = 16;

// A dim along which a column's and a term's coordinates add up to a position that may be in the padding.
struct Axis {
    u64 origin;
    u64 size;
    u64 stride;
    Divisor spread;  // a transposed convolution has input only at the multiples of its stride
};

// `clamp(alpha * sum * scale[row] + beta * addend[row, column] + residual)`. Rows are counted through all batches.
struct Finish {
    Data alpha, beta, scale, addend;
    u64 addend_strides[2];
    Data residual;  // lies as the output does
    const float* bounds;
};

struct Product {
    Data left, right, out;
    u64 right_start;
    u64 batch_strides[3];  // of those three
    u64 row_strides[2];    // of the left factor and the output
    Divisor rows, all_rows, column_count;
    Loops<5, 4> columns;  // the right factor, the output, and the coordinates
    Loops<5, 4> terms;    // the right factor, the left one, and the coordinates
    Axis axes[SPATIAL_DIMS];
    Finish finish;
    // Few tiles are shared among more blocks by cutting their terms into parts, whose sums a second launch adds.
    void* partials;
    u64 part_terms;
    Divisor parts, row_tiles, column_tiles;
    // Whether neighbouring threads take neighbouring terms of each factor, and neighbouring rows of the output.
    u32 left_by_terms, right_by_terms, by_rows, adds_parts;
};

// A column or a term, worked out.
template <class Index> struct Place {
    Index right, other, at[SPATIAL_DIMS];
};

// The last `DIMS` axes are checked against their sizes.
template <class Element, class T, class Index, u32 DIMS, bool SPREADS> struct Factors {
    using Spot = Place<Index>;

    const Product& p;
    const Element *lefts, *rights;

    Factors(const Product& p, u64 batch)
        : p(p), lefts(p.left.elements<Element>() + batch * p.batch_strides[0]),
          rights(p.right.elements<Element>() + batch * p.batch_strides[1]) {}

    Spot column(u64 number) const {
        const Offsets<5> at = p.columns.offsets<5>(Index(smaller(number, p.columns.count - 1)));
        const auto coordinate = [&](u32 dim) { return Index(at[2 + dim] + p.axes[dim].origin); };
        return {Index(at[0] + p.right_start), Index(at[1]), {coordinate(0), coordinate(1), coordinate(2)}};
    }

    // The whole block works out `THREADS` terms.
    void list_terms(Spot* table, u64 first) const {
        if (first + threadIdx.x < p.terms.count) {
            const Offsets<5> at = p.terms.offsets<5>(Index(first + threadIdx.x));
            table[threadIdx.x] = {Index(at[0]), Index(at[1]), {Index(at[2]), Index(at[3]), Index(at[4])}};
        }
        __syncthreads();
    }

    Index row(u64 number) const { return smaller(number, p.rows.value - 1) * p.row_strides[0]; }

    Element left(Index row, const Spot& term, bool exists) const { return exists ? lefts[Index(row + term.other)] : Element{}; }

    Element right(const Spot& column, const Spot& term, bool exists) const {
        Index offset = column.right + term.right;
#pragma unroll
        for (u32 dim = SPATIAL_DIMS - DIMS; dim < SPATIAL_DIMS; dim++) {
            const Axis& axis = p.axes[dim];
            Index at = column.at[dim] + term.at[dim];
            if constexpr (SPREADS) {
                exists &= at >> (8 * sizeof(Index) - 1) == 0;
                exists &= axis.spread.split(at) == 0;
                offset += at * Index(axis.stride);
            }
            exists &= at < Index(axis.size);
        }
        return exists ? rights[offset] : Element{};
    }
};

// Finishes and stores the sums of `N` rows of a batch by `N` columns, 16 apart each way, as far as those exist.
// Each step loads all that it needs at once, and the stores come last.
template <class Element, class T, u32 N, class Index>
void finish_sums(const Product& p, T (&sums)[N][N], u64 batch, u64 row, u64 column, const Index (&columns)[N]) {
    const Finish& f = p.finish;
    const u32 rows_left = smaller<u64>(p.rows.value - smaller(row, p.rows.value), 16 * N);
    const u32 columns_left = smaller<u64>(p.columns.count - smaller(column, p.columns.count), 16 * N);
    const u64 first = batch * p.batch_strides[2] + row * p.row_strides[1], number = batch * p.rows.value + row;
    const auto each = [&](auto step) {
#pragma unroll
        for (u32 i = 0; i < N; i++) {
#pragma unroll
            for (u32 j = 0; j < N; j++) step(sums[i][j], i, j, 16 * i < rows_left && 16 * j < columns_left);
        }
    };
    const auto offset = [&](u32 i, u32 j) { return first + Index(16 * i * Index(p.row_strides[1]) + columns[j]); };
    const auto load = [&](const Data& data, u64 at, bool exists) { return cast<T>(exists ? data.elements<Element>()[at] : Element{}); };
    if constexpr (!IS_COMPLEX<T>) {
        const T alpha = f.alpha.get<T, Constant>(), beta = f.beta.get<T, Constant>();
        const bool scales = f.scale.dtype != ABSENT, adds = f.addend.dtype != ABSENT, has_residual = f.residual.dtype != ABSENT;
        each([&](T& sum, u32 i, u32 j, bool exists) {
            const u64 at = (number + 16 * i) * f.addend_strides[0] + (column + 16 * j) * f.addend_strides[1];
            const T scale = load(f.scale, number + 16 * i, scales && 16 * i < rows_left);
            const T addend = load(f.addend, at, adds && exists), residual = load(f.residual, offset(i, j), has_residual && exists);
            sum = plus(plus(times(sum, scales ? scale : alpha), times(addend, beta)), residual);
        });
    }
    if constexpr (IS_SAME<T, float>) {
        if (f.bounds != nullptr) {
            const float least = f.bounds[0], most = f.bounds[1];
            each([&](T& sum, u32, u32, bool) { sum = sum < least ? least : sum > most ? most : sum; });
        }
    }
    each([&](T& sum, u32 i, u32 j, bool exists) {
        if (exists) p.out.set<Element>(offset(i, j), sum);
    });
}

// A thread for each sum: for too few rows to fill a tile, as in a depthwise convolution. It also adds up parts.
template <class Element, class T, class Index, u32 DIMS, bool SPREADS>
__global__ void __launch_bounds__(THREADS) direct_product(const __grid_constant__ Product p) {
    // The taps of a 3x3 filter are loaded together.
    constexpr u32 BATCH = 9;
    __shared__ Place<Index> table[THREADS];
    const u64 count = p.all_rows.value * p.columns.count;
    Index major = smaller(thread_number(), count - 1);
    const Index minor = (p.by_rows ? p.all_rows : p.column_count).split(major);
    const Index number = p.by_rows ? minor : major, column = p.by_rows ? major : minor;
    Index batch = number;
    const Index row = p.rows.split(batch);
    const Factors<Element, T, Index, DIMS, SPREADS> factors(p, batch);
    const Place<Index> place = factors.column(column);

    T sum[1][1] = {};
    if (p.adds_parts) {
        await_earlier_kernels();
        const T* partial = static_cast<const T*>(p.partials) + u64(number) * p.columns.count + column;
        for (u32 first = 0; first < u32(p.parts.value); first += BATCH) {
            T parts[BATCH];
#pragma unroll
            for (u32 i = 0; i < BATCH; i++) parts[i] = first + i < u32(p.parts.value) ? partial[(first + i) * count] : T{};
#pragma unroll
            for (u32 i = 0; i < BATCH; i++) sum[0][0] = plus(sum[0][0], parts[i]);
        }
    } else {
        factors.list_terms(table, 0);
        await_earlier_kernels();
        for (u64 listed = 0; listed < p.terms.count; listed += THREADS) {
            if (listed != 0) __syncthreads(), factors.list_terms(table, listed);
            const u32 len = smaller<u64>(THREADS, p.terms.count - listed);
            for (u32 first = 0; first < len; first += BATCH) {
                Element lefts[BATCH], rights[BATCH];
#pragma unroll
                for (u32 i = 0; i < BATCH; i++) {
                    const Place<Index>& term = table[smaller(first + i, len - 1)];
                    lefts[i] = factors.left(factors.row(row), term, first + i < len);
                    rights[i] = factors.right(place, term, first + i < len);
                }
#pragma unroll
                for (u32 i = 0; i < BATCH; i++) sum[0][0] = plus(sum[0][0], times(cast<T>(lefts[i]), cast<T>(rights[i])));
            }
        }
    }
    if (thread_number() < count) finish_sums<Element>(p, sum, batch, row, column, {place.other});
}

// A block for each square tile of `16 * EACH` rows and columns. While it multiplies one step's terms from shared
// memory, the next step's are on their way.
template <class Element, class T, class Index, u32 DIMS, bool SPREADS, u32 EACH>
__global__ void __launch_bounds__(THREADS) tiled_product(const __grid_constant__ Product p) {
    constexpr u32 SIDE = 16 * EACH, LANES = smaller<u32>(EACH, 4), PACKS = EACH / LANES;
    using Packed = Pack<T, LANES>;
    // Line `16 * j + i` is lane `j % LANES` of pack `j / LANES * 16 + i`. The spare pack spreads the terms over the banks.
    __shared__ Packed tiles[2][2][STEP_TERMS][16 * PACKS + 1];
    __shared__ Place<Index> table[THREADS], places[SIDE];

    u32 batch = blockIdx.x;
    const u64 first_row = u64(p.row_tiles.split(batch)) * SIDE, first_column = u64(p.column_tiles.split(batch)) * SIDE;
    const u32 part = p.parts.split(batch), low = threadIdx.x % 16, high = threadIdx.x / 16;
    const u64 first_term = part * p.part_terms;
    const Index len = smaller(p.part_terms, p.terms.count - first_term);
    const Factors<Element, T, Index, DIMS, SPREADS> factors(p, batch);
    if (threadIdx.x < SIDE) places[threadIdx.x] = factors.column(first_column + threadIdx.x);
    factors.list_terms(table, first_term);

    const u32 terms[2] = {p.left_by_terms ? low : high, p.right_by_terms ? low : high};
    const u32 lines[2] = {p.left_by_terms ? high : low, p.right_by_terms ? high : low};
    Index rows[EACH];
    Place<Index> columns[EACH];
#pragma unroll
    for (u32 j = 0; j < EACH; j++) rows[j] = factors.row(first_row + 16 * j + lines[0]), columns[j] = places[16 * j + lines[1]];
    Element fetched[2][EACH];
    const auto fetch = [&](Index done) {
        const auto term = [&](u32 side) { return table[smaller<Index>(done + terms[side], len - 1) % THREADS]; };
        const Place<Index> left = term(0), right = term(1);
#pragma unroll
        for (u32 j = 0; j < EACH; j++) {
            fetched[0][j] = factors.left(rows[j], left, done + terms[0] < len);
            fetched[1][j] = factors.right(columns[j], right, done + terms[1] < len);
        }
    };
    await_earlier_kernels();
    fetch(0);

    T sums[EACH][EACH] = {};
    for (Index done = 0; done < len; done += STEP_TERMS) {
        auto& tile = tiles[done / STEP_TERMS % 2];
#pragma unroll
        for (u32 i = 0; i < 2 * PACKS; i++) {
            Packed pack;
#pragma unroll
            for (u32 lane = 0; lane < LANES; lane++) pack.at[lane] = cast<T>(fetched[i % 2][i / 2 * LANES + lane]);
            tile[i % 2][terms[i % 2]][i / 2 * 16 + lines[i % 2]] = pack;
        }
        __syncthreads();
        if (const Index next = done + STEP_TERMS; next < len) {
            if (next % THREADS == 0) factors.list_terms(table, first_term + next);
            fetch(next);
        }
#pragma unroll(IS_SAME<T, float> ? STEP_TERMS : 2)
        for (u32 term = 0; term < STEP_TERMS; term++) {
            Packed lefts[PACKS], rights[PACKS];
#pragma unroll
            for (u32 i = 0; i < PACKS; i++) lefts[i] = tile[0][term][16 * i + high], rights[i] = tile[1][term][16 * i + low];
#pragma unroll
            for (u32 i = 0; i < EACH; i++) {
#pragma unroll
                for (u32 j = 0; j < EACH; j++) {
                    sums[i][j] = plus(sums[i][j], times(lefts[i / LANES].at[i % LANES], rights[j / LANES].at[j % LANES]));
                }
            }
        }
    }

    const u64 row = first_row + high, column = first_column + low;
    if (p.parts.value == 1) {
        Index outs[EACH];
#pragma unroll
        for (u32 j = 0; j < EACH; j++) outs[j] = places[16 * j + low].other;
        return finish_sums<Element>(p, sums, batch, row, column, outs);
    }
    T* partial = static_cast<T*>(p.partials) + (part * p.all_rows.value + batch * p.rows.value + row) * p.columns.count + column;
#pragma unroll
    for (u32 i = 0; i < EACH; i++) {
#pragma unroll
        for (u32 j = 0; j < EACH; j++) {
            if (row + 16 * i < p.rows.value && column + 16 * j < p.columns.count) partial[16 * i * p.columns.count + 16 * j] = sums[i][j];
        }
    }
}
