// Ways to bring a tile of A or B into shared memory. A tile has 128 bytes of K for each row, and zeros past the end of
// K. Rows past the end of the matrix repeat its last one.
#pragma once
#include "gemm/convolution.cuh"
#include "gemm/instructions.cuh"
#include "types/pack.cuh"

constexpr u32 ROW_BYTES = 128;
constexpr u32 ROW_CHUNKS = ROW_BYTES / CHUNK_BYTES;

enum class Access {
    Matrix,  // each row of K is contiguous and aligned
    Im2col,  // so are the channels of each tap
    Gather,  // anything else, an element at a time
};

// Eight rows' copies of a chunk fall in different banks. This is also the layout that `wgmma` reads.
inline u32 swizzled(u32 row, u32 chunk) { return row * ROW_BYTES + (chunk ^ row % 8) * CHUNK_BYTES; }

// A row's or a k's part in an element's offset and, for A, in its position in the image. The two parts add up.
struct Place {
    u32 offset, y, x;
};

// The input as the matrix A.
template <class Element, bool SPREADS> struct Pixels {
    const Convolution& p;
    u32 group;

    const Element* elements() const { return p.input.elements<Element>(); }
    u32 count() const { return p.m; }
    u32 first_channel() const { return group * u32(p.channels.value); }
    u32 matrix_row(u32 m) const { return m * p.input.x + first_channel(); }

    // With a spread, a position gives an offset only once it has been divided.
    Place place(Point at, u32 channel) const { return {p.input.offset(SPREADS ? Point{at.outer} : at, channel), at.y, at.x}; }

    Place row(u32 m) const { return place(p.window.start(p.window.pixel(m)), first_channel()); }

    Place column(u32 k) const {
        const Point tap = p.split_tap(k);
        return place({0, tap.y * p.window.y.tap_step, tap.x * p.window.x.tap_step}, k);
    }

    // Whether the element is in the image, and not in its padding.
    bool locate(Place row, Place column, u32& offset) const {
        u32 y = row.y + column.y, x = row.x + column.x;
        const bool exists = p.window.y.locate<SPREADS>(y) & p.window.x.locate<SPREADS>(x);
        offset = row.offset + column.offset + (SPREADS ? p.input.offset({0, y, x}, 0) : 0);
        return exists;
    }
};

// The weight as the matrix B.
template <class Element> struct Filters {
    const Convolution& p;
    u32 group;

    const Element* elements() const { return p.weight.elements<Element>(); }
    u32 count() const { return p.n; }
    u32 matrix_row(u32 n) const { return n * p.weight.outer + group * p.weight_group_stride; }
    Place row(u32 n) const { return {matrix_row(n)}; }

    Place column(u32 k) const {
        const Point tap = p.split_tap(k);
        return {p.weight.offset(tap, k)};
    }

    bool locate(Place row, Place column, u32& offset) const {
        offset = row.offset + column.offset;
        return true;
    }
};

// Each of a block's `BLOCK` threads loads one chunk of several rows.
template <class Element, class Source, Access ACCESS, u32 ROWS, u32 BLOCK> struct Loader {
    static constexpr u32 LANES = FULL_LANES<Element>;
    static constexpr u32 ROW_STEP = BLOCK / ROW_CHUNKS;
    static constexpr u32 EACH = div_ceil(ROWS, ROW_STEP);

    Source source;
    // Neighbouring threads copy neighbouring chunks, but gather from neighbouring rows, which are likelier to be close.
    u32 chunk = ACCESS == Access::Gather ? threadIdx.x / ROW_STEP : threadIdx.x % ROW_CHUNKS;
    u32 first_row = ACCESS == Access::Gather ? threadIdx.x % ROW_STEP : threadIdx.x / ROW_CHUNKS;
    Place rows[EACH];

    Loader(Source source, u32 tile_row) : source(source) {
#pragma unroll
        for (u32 i = 0; i < EACH; i++) {
            const u32 number = smaller(tile_row + first_row + i * ROW_STEP, source.count() - 1);
            if constexpr (ACCESS == Access::Matrix) rows[i] = {source.matrix_row(number)};
            else rows[i] = source.row(number);
        }
    }

    bool has_row(u32 i) const { return (i + 1) * ROW_STEP <= ROWS || first_row + i * ROW_STEP < ROWS; }

    void load(char* tile, u32 k_tile) const {
        const u32 k = (k_tile * ROW_CHUNKS + chunk) * LANES;
        char* first = tile + swizzled(first_row, chunk);
        if constexpr (ACCESS == Access::Gather) gather(first, k);
        else copy(first, k);
    }

    void copy(char* first, u32 k) const {
        [[maybe_unused]] const Place column = source.column(k);
#pragma unroll
        for (u32 i = 0; i < EACH; i++) {
            u32 offset;
            bool exists = k < source.p.k;
            if constexpr (ACCESS == Access::Matrix) offset = rows[i].offset + k;
            else exists &= source.locate(rows[i], column, offset);
            if (has_row(i)) copy_chunk(first + i * ROW_STEP * ROW_BYTES, source.elements() + offset, exists);
        }
    }

    void gather(char* first, u32 k) const {
        u32 bits[EACH][LANES];
#pragma unroll
        for (u32 lane = 0; lane < LANES; lane++) {
            const Place column = source.column(k + lane);
#pragma unroll
            for (u32 i = 0; i < EACH; i++) {
                u32 offset;
                const bool exists = source.locate(rows[i], column, offset) & (k + lane < source.p.k);
                bits[i][lane] = load_bits(source.elements() + offset, exists);
            }
        }
#pragma unroll
        for (u32 i = 0; i < EACH; i++) {
            const auto word = [&](u32 j) { return LANES == 4 ? bits[i][j] : bits[i][2 * j % LANES] | bits[i][(2 * j + 1) % LANES] << 16; };
            if (has_row(i)) *reinterpret_cast<uint4*>(first + i * ROW_STEP * ROW_BYTES) = {word(0), word(1), word(2), word(3)};
        }
    }

    // Asks the L2 cache for these tiles. That is harmless even while an earlier kernel may be writing them.
    void prefetch(u32 first_k_tile, u32 k_tiles) const {
        if constexpr (ACCESS == Access::Matrix) {
#pragma unroll 1
            for (u32 k_tile = chunk; k_tile < k_tiles; k_tile += ROW_CHUNKS) {
#pragma unroll
                for (u32 i = 0; i < EACH; i++) prefetch_line(source.elements() + rows[i].offset + (first_k_tile + k_tile) * ROW_CHUNKS * LANES);
            }
        }
    }
};
