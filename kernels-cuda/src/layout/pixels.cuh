// A thread for each element of an output image, in any dim orders.
#pragma once
#include "layout/loops.cuh"
#include "types/data.cuh"

// A window that slides along one dim.
struct Sliding {
    i64 kernel, stride, padding, dilation, size;

    i64 origin(u64 at) const { return i64(at) * stride - padding; }

    // The first tap from `origin` on that is past the leading padding.
    i64 first_inside(i64 origin) const {
        if (origin >= 0) return origin;
        return dilation == 1 ? 0 : (dilation - 1) - u32(-origin - 1) % u32(dilation);
    }
};

struct Pixel {
    u64 plane;  // where it starts in the input
    u64 at[2];
    u64 second;  // the offset in a second output
};

struct Pixels {
    Data input;
    Data out;
    u64 sizes[2];  // of the input
    u64 strides[2];
    u64 out_sizes[2];
    Loops<4, 4> loops;  // a `Pixel`'s numbers, in the output's memory order

    template <class Compute> void each(Compute compute) const {
        const Offsets<4> at = loops(smaller(thread_number(), loops.count - 1));
        await_earlier_kernels();
        if (thread_number() < loops.count) compute(Pixel{at[0], {at[1], at[2]}, at[3]});
    }

    u64 offset(const Pixel& pixel, u64 y, u64 x) const { return pixel.plane + y * strides[0] + x * strides[1]; }
};
