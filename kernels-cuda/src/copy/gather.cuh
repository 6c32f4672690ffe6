// Copies whole slices of `[outer, in_len, inner]` into a dense `[outer, out_len, inner]`, counted in words.
// Each block fills one box: some outer positions, one piece of the middle dim, and part or all of `inner`.
#pragma once
#include "copy/span.cuh"
#include "layout/walk.cuh"

enum Access {
    SINGLE,     // dense, and a slice is one word
    ROWS,       // dense
    LONG_ROWS,  // dense, with narrow words in slices of at least 16 bytes
    STRIDED,    // through the walks
};

struct Box {
    u32 piece;
    u64 first_outer;
    u32 outers;
    u64 first_inner;
    u32 inners;
};

struct Gather {
    const void* input;
    void* out;
    u64 outer;
    u64 in_len;
    Divisor out_len;
    Divisor inner;
    u64 box_outers;  // more than 1 only if there is one piece, so that every box is contiguous
    u64 box_inners;  // less than `inner` only if a piece is one slice
    Divisor inner_boxes;
    Divisor pieces;
    Walk outer_walk, along_walk, inner_walk;

    Box box() const {
        u32 block = blockIdx.x;
        const u64 first_inner = inner_boxes.split(block) * box_inners;
        const u32 piece = pieces.split(block);
        const u64 first_outer = block * box_outers;
        return {piece, first_outer, u32(smaller(box_outers, outer - first_outer)), first_inner,
                u32(smaller(box_inners, inner.value - first_inner))};
    }

    // Where the box's first outer position starts, in a dense input.
    template <class W> const W* slabs(const Box& box) const {
        return static_cast<const W*>(input) + box.first_outer * in_len * inner.value;
    }

    // Fills `count` slices from `first_slice` on. The `j`th is a copy of slice `first_source + source(j)` of `slabs`.
    template <Access ACCESS, class W, class Source>
    void fill(const Box& box, const W* slabs, u64 first_slice, u32 count, u64 first_source, Source source) const {
        const u64 row = ACCESS == SINGLE ? 1 : inner.value;
        W* target = static_cast<W*>(out) + (box.first_outer * out_len.value + first_slice) * row + box.first_inner;
        const W* origin = slabs + first_source * row + box.first_inner;
        // `slab_of` takes a row's number in the span, leaves its number in the piece, and returns its outer position.
        const auto write_span = [&](W* span, u32 rows, auto slab_of) {
            const auto address_of = [&](u32 k) {
                const u32 i = ACCESS == SINGLE ? 0 : inner.split(k);
                const u32 o = slab_of(k);
                if constexpr (ACCESS == STRIDED) {
                    return static_cast<const W*>(input) + outer_walk.offset(box.first_outer + o) +
                           along_walk.offset(first_source + source(k)) + inner_walk.offset(box.first_inner + i);
                } else {
                    return origin + o * (in_len * row) + (source(k) * row + i);
                }
            };
            if constexpr (ACCESS == LONG_ROWS) {
                write_long_rows(span, rows * box.inners, address_of, [&](u32 k) { return row - inner.split(k); });
            } else {
                write_words(span, rows * box.inners, [&](u32 k) { return *address_of(k); });
            }
        };
        if (box.outers == 1) return write_span(target, count, [](u32) { return 0u; });
        write_span(target, box.outers * count, [&](u32& k) {
            u32 o = k;
            k = out_len.split(o);
            return o;
        });
    }
};
