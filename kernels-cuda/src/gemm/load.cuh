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

// The input as the matrix A.
template <class Element, bool SPREADS> struct Pixels {
    using Row = Point;

    const Convolution& p;
    const Element* elements;

    Pixels(const Convolution& p, u32 group) : p(p), elements(p.group_input<Element>(group)) {}

    u32 count() const { return p.m; }
    u32 pitch() const { return p.input.x; }
    Row row(u32 m) const { return p.window.start(p.window.pixel(m)); }

    bool locate(Row row, Point tap, u32 channel, u32& offset) const {
        const bool exists = p.window.locate<SPREADS>(row, tap);
        offset = p.input.offset(row, channel);
        return exists;
    }
};

// The weight as the matrix B.
template <class Element> struct Filters {
    using Row = u32;

    const Convolution& p;
    const Element* elements;

    Filters(const Convolution& p, u32 group) : p(p), elements(p.group_weight<Element>(group)) {}

    u32 count() const { return p.n; }
    u32 pitch() const { return p.weight.outer; }
    Row row(u32 n) const { return n; }

    bool locate(Row row, Point tap, u32 channel, u32& offset) const {
        offset = p.weight.offset({row, tap.y, tap.x}, channel);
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
    Choose<ACCESS == Access::Matrix, u32, typename Source::Row> rows[EACH];

    Loader(Source source, u32 tile_row) : source(source) {
#pragma unroll
        for (u32 i = 0; i < EACH; i++) {
            const u32 number = smaller(tile_row + first_row + i * ROW_STEP, source.count() - 1);
            if constexpr (ACCESS == Access::Matrix) rows[i] = number * source.pitch();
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
        u32 channel = k;
        [[maybe_unused]] const Point tap = source.p.split_tap(channel);
#pragma unroll
        for (u32 i = 0; i < EACH; i++) {
            u32 offset;
            bool exists = k < source.p.k;
            if constexpr (ACCESS == Access::Matrix) offset = rows[i] + k;
            else exists &= source.locate(rows[i], tap, channel, offset);
            if (has_row(i)) copy_chunk(first + i * ROW_STEP * ROW_BYTES, source.elements + offset, exists);
        }
    }

    void gather(char* first, u32 k) const {
        Pack<Element, LANES> packs[EACH];
#pragma unroll
        for (u32 lane = 0; lane < LANES; lane++) {
            u32 channel = k + lane;
            const Point tap = source.p.split_tap(channel);
#pragma unroll
            for (u32 i = 0; i < EACH; i++) {
                u32 offset;
                const bool exists = source.locate(rows[i], tap, channel, offset) & (k + lane < source.p.k);
                packs[i].at[lane] = exists ? source.elements[offset] : Element{};
            }
        }
#pragma unroll
        for (u32 i = 0; i < EACH; i++) {
            if (has_row(i)) *reinterpret_cast<Pack<Element, LANES>*>(first + i * ROW_STEP * ROW_BYTES) = packs[i];
        }
    }

    // Asks the L2 cache for these tiles. That is harmless even while an earlier kernel may be writing them.
    void prefetch(u32 first_k_tile, u32 k_tiles) const {
        if constexpr (ACCESS == Access::Matrix) {
#pragma unroll 1
            for (u32 k_tile = chunk; k_tile < k_tiles; k_tile += ROW_CHUNKS) {
#pragma unroll
                for (u32 i = 0; i < EACH; i++) prefetch_line(source.elements + rows[i] + (first_k_tile + k_tile) * ROW_CHUNKS * LANES);
            }
        }
    }
};
