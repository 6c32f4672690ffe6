// GEMM for any dtype and any strides, on the ordinary cores: `out[m, n] = Σ a[m, k] * b[n, k]`.
// In a convolution a row is a filter, a column is an output pixel, and k is a tap of one input channel.
#pragma once
#include "layout/loops.cuh"
#include "types/data.cuh"

constexpr u32 SPATIAL_DIMS = 3;
constexpr u32 TILE_K = 16;

// A dim along which a column's and a k's coordinates add up to a position that may be in the padding.
struct Axis {
    u64 origin;
    u64 size;
    u64 stride;
    Divisor spread;  // a transposed convolution has input only at the multiples of its stride
};

// `alpha * sum + beta * addend[row, column]`. Rows are counted through all batches.
struct Scaling {
    Data alpha, beta, addend;
    u64 addend_strides[2];
};

struct GeneralGemm {
    Data a, b, out;
    u64 b_start;
    u64 batch_strides[3];  // of those three
    u64 row_strides[2];    // of A and the output
    Divisor rows, all_rows, column_count;
    Loops<5, 4> columns;  // B, the output, and the coordinates
    Loops<5, 4> k;    // B, A, and the coordinates
    Axis axes[SPATIAL_DIMS];
    Scaling scaling;
    // Few tiles are shared among more blocks by split-K, whose partial sums a second launch adds.
    void* partials;
    u64 split_k;
    Divisor splits, row_tiles, column_tiles;
    // Whether neighbouring threads take neighbouring k of each operand, and neighbouring rows of the output.
    u32 a_is_k_major, b_is_k_major, by_rows, adds_splits;
};

// A column or a k, worked out.
template <class Index> struct Place {
    Index b, other, at[SPATIAL_DIMS];
};

// The last `DIMS` axes are checked against their sizes.
template <class Element, class T, class Index, u32 DIMS, bool SPREADS> struct Operands {
    using Spot = Place<Index>;

    const GeneralGemm& p;
    const Element *a_values, *b_values;

    Operands(const GeneralGemm& p, u64 batch)
        : p(p), a_values(p.a.elements<Element>() + batch * p.batch_strides[0]),
          b_values(p.b.elements<Element>() + batch * p.batch_strides[1]) {}

    Spot column(u64 number) const {
        const Offsets<5> at = p.columns.offsets<5>(Index(smaller(number, p.columns.count - 1)));
        const auto coordinate = [&](u32 dim) { return Index(at[2 + dim] + p.axes[dim].origin); };
        return {Index(at[0] + p.b_start), Index(at[1]), {coordinate(0), coordinate(1), coordinate(2)}};
    }

    // The whole block works out `THREADS` values of k.
    void list_k(Spot* table, u64 first) const {
        if (first + threadIdx.x < p.k.count) {
            const Offsets<5> at = p.k.offsets<5>(Index(first + threadIdx.x));
            table[threadIdx.x] = {Index(at[0]), Index(at[1]), {Index(at[2]), Index(at[3]), Index(at[4])}};
        }
        __syncthreads();
    }

    Index row(u64 number) const { return smaller(number, p.rows.value - 1) * p.row_strides[0]; }

    Element a(Index row, const Spot& k, bool exists) const { return exists ? a_values[Index(row + k.other)] : Element{}; }

    Element b(const Spot& column, const Spot& k, bool exists) const {
        Index offset = column.b + k.b;
#pragma unroll
        for (u32 dim = SPATIAL_DIMS - DIMS; dim < SPATIAL_DIMS; dim++) {
            const Axis& axis = p.axes[dim];
            Index at = column.at[dim] + k.at[dim];
            if constexpr (SPREADS) {
                exists &= at >> (8 * sizeof(Index) - 1) == 0;
                exists &= axis.spread.split(at) == 0;
                offset += at * Index(axis.stride);
            }
            exists &= at < Index(axis.size);
        }
        return exists ? b_values[offset] : Element{};
    }
};

// Scales and stores the sums of `N` rows of a batch by `N` columns, 16 apart each way, as far as those exist.
// All the loads come before the stores, so that they overlap.
template <class Element, class T, u32 N, class Index>
void store_sums(const GeneralGemm& p, T (&sums)[N][N], u64 batch, u64 row, u64 column, const Index (&columns)[N]) {
    const Scaling& f = p.scaling;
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
    if constexpr (!IS_COMPLEX<T>) {
        const T alpha = f.alpha.get<T, Constant>(), beta = f.beta.get<T, Constant>();
        const bool adds = f.addend.code != ABSENT;
        each([&](T& sum, u32 i, u32 j, bool exists) {
            const u64 at = (number + 16 * i) * f.addend_strides[0] + (column + 16 * j) * f.addend_strides[1];
            const T addend = cast<T>(adds && exists ? f.addend.elements<Element>()[at] : Element{});
            sum = plus(times(sum, alpha), times(addend, beta));
        });
    }
    each([&](T& sum, u32 i, u32 j, bool exists) {
        if (exists) p.out.set<Element>(offset(i, j), sum);
    });
}

// A thread for each sum: for too few rows to fill a tile, as in a depthwise convolution. It also adds up the partial sums of split-K.
template <class Element, class T, class Index, u32 DIMS, bool SPREADS>
__global__ void __launch_bounds__(THREADS) direct_gemm(const __grid_constant__ GeneralGemm p) {
    // The taps of a 3x3 filter are loaded together.
    constexpr u32 BATCH = 9;
    __shared__ Place<Index> table[THREADS];
    const u64 count = p.all_rows.value * p.columns.count;
    Index major = smaller(thread_number(), count - 1);
    const Index minor = (p.by_rows ? p.all_rows : p.column_count).split(major);
    const Index number = p.by_rows ? minor : major, column = p.by_rows ? major : minor;
    Index batch = number;
    const Index row = p.rows.split(batch);
    const Operands<Element, T, Index, DIMS, SPREADS> operands(p, batch);
    const Place<Index> place = operands.column(column);

    T sum[1][1] = {};
    if (p.adds_splits) {
        await_earlier_kernels();
        const T* partial = static_cast<const T*>(p.partials) + u64(number) * p.columns.count + column;
        for (u32 first = 0; first < u32(p.splits.value); first += BATCH) {
            T partials[BATCH];
#pragma unroll
            for (u32 i = 0; i < BATCH; i++) partials[i] = first + i < u32(p.splits.value) ? partial[(first + i) * count] : T{};
#pragma unroll
            for (u32 i = 0; i < BATCH; i++) sum[0][0] = plus(sum[0][0], partials[i]);
        }
    } else {
        operands.list_k(table, 0);
        await_earlier_kernels();
        for (u64 listed = 0; listed < p.k.count; listed += THREADS) {
            if (listed != 0) __syncthreads(), operands.list_k(table, listed);
            const u32 len = smaller<u64>(THREADS, p.k.count - listed);
            for (u32 first = 0; first < len; first += BATCH) {
                Element a_values[BATCH], b_values[BATCH];
#pragma unroll
                for (u32 i = 0; i < BATCH; i++) {
                    const Place<Index>& k = table[smaller(first + i, len - 1)];
                    a_values[i] = operands.a(operands.row(row), k, first + i < len);
                    b_values[i] = operands.b(place, k, first + i < len);
                }
#pragma unroll
                for (u32 i = 0; i < BATCH; i++) sum[0][0] = plus(sum[0][0], times(cast<T>(a_values[i]), cast<T>(b_values[i])));
            }
        }
    }
    if (thread_number() < count) store_sums<Element>(p, sum, batch, row, column, {place.other});
}

// A block for each square tile of `16 * EACH` rows and columns. While it multiplies one slice of K from shared
// memory, the next is on its way.
template <class Element, class T, class Index, u32 DIMS, bool SPREADS, u32 EACH>
__global__ void __launch_bounds__(THREADS) tiled_gemm(const __grid_constant__ GeneralGemm p) {
    constexpr u32 SIDE = 16 * EACH, LANES = smaller<u32>(EACH, 4), PACKS = EACH / LANES;
    using Packed = Pack<T, LANES>;
    // Line `16 * j + i` is lane `j % LANES` of pack `j / LANES * 16 + i`. The spare pack spreads the slice over the banks.
    __shared__ Packed tiles[2][2][TILE_K][16 * PACKS + 1];
    __shared__ Place<Index> table[THREADS], places[SIDE];

    u32 batch = blockIdx.x;
    const u64 first_row = u64(p.row_tiles.split(batch)) * SIDE, first_column = u64(p.column_tiles.split(batch)) * SIDE;
    const u32 split = p.splits.split(batch), low = threadIdx.x % 16, high = threadIdx.x / 16;
    const u64 first_k = split * p.split_k;
    const Index len = smaller(p.split_k, p.k.count - first_k);
    const Operands<Element, T, Index, DIMS, SPREADS> operands(p, batch);
    if (threadIdx.x < SIDE) places[threadIdx.x] = operands.column(first_column + threadIdx.x);
    operands.list_k(table, first_k);

    const u32 ks[2] = {p.a_is_k_major ? low : high, p.b_is_k_major ? low : high};
    const u32 lines[2] = {p.a_is_k_major ? high : low, p.b_is_k_major ? high : low};
    Index rows[EACH];
    Place<Index> columns[EACH];
#pragma unroll
    for (u32 j = 0; j < EACH; j++) rows[j] = operands.row(first_row + 16 * j + lines[0]), columns[j] = places[16 * j + lines[1]];
    Element fetched[2][EACH];
    const auto fetch = [&](Index done) {
        const auto k_at = [&](u32 side) { return table[smaller<Index>(done + ks[side], len - 1) % THREADS]; };
        const Place<Index> a = k_at(0), b = k_at(1);
#pragma unroll
        for (u32 j = 0; j < EACH; j++) {
            fetched[0][j] = operands.a(rows[j], a, done + ks[0] < len);
            fetched[1][j] = operands.b(columns[j], b, done + ks[1] < len);
        }
    };
    await_earlier_kernels();
    fetch(0);

    T sums[EACH][EACH] = {};
    for (Index done = 0; done < len; done += TILE_K) {
        auto& tile = tiles[done / TILE_K % 2];
#pragma unroll
        for (u32 i = 0; i < 2 * PACKS; i++) {
            Packed pack;
#pragma unroll
            for (u32 lane = 0; lane < LANES; lane++) pack.at[lane] = cast<T>(fetched[i % 2][i / 2 * LANES + lane]);
            tile[i % 2][ks[i % 2]][i / 2 * 16 + lines[i % 2]] = pack;
        }
        __syncthreads();
        if (const Index next = done + TILE_K; next < len) {
            if (next % THREADS == 0) operands.list_k(table, first_k + next);
            fetch(next);
        }
#pragma unroll(IS_SAME<T, float> ? TILE_K : 2)
        for (u32 k = 0; k < TILE_K; k++) {
            Packed a_values[PACKS], b_values[PACKS];
#pragma unroll
            for (u32 i = 0; i < PACKS; i++) a_values[i] = tile[0][k][16 * i + high], b_values[i] = tile[1][k][16 * i + low];
#pragma unroll
            for (u32 i = 0; i < EACH; i++) {
#pragma unroll
                for (u32 j = 0; j < EACH; j++) {
                    sums[i][j] = plus(sums[i][j], times(a_values[i / LANES].at[i % LANES], b_values[j / LANES].at[j % LANES]));
                }
            }
        }
    }

    const u64 row = first_row + high, column = first_column + low;
    if (p.splits.value == 1) {
        Index outs[EACH];
#pragma unroll
        for (u32 j = 0; j < EACH; j++) outs[j] = places[16 * j + low].other;
        return store_sums<Element>(p, sums, batch, row, column, outs);
    }
    T* partial = static_cast<T*>(p.partials) + (split * p.all_rows.value + batch * p.rows.value + row) * p.columns.count + column;
#pragma unroll
    for (u32 i = 0; i < EACH; i++) {
#pragma unroll
        for (u32 j = 0; j < EACH; j++) {
            if (row + 16 * i < p.rows.value && column + 16 * j < p.columns.count) partial[16 * i * p.columns.count + 16 * j] = sums[i][j];
        }
    }
}
