// A convolution with its epilogue. A linear layer is one too, of `M` images of one pixel.
#pragma once
#include "elementwise/expression.cuh"
#include "layout/image.cuh"

// `out = activation(input * weight + bias + residual)`. As a GEMM for each group, `m` counts pixels, `n` filters,
// and `k` taps and channels, the channel fastest.
struct Convolution {
    Image input, weight, residual, out;  // the residual may be null
    const void* bias;                    // or null
    Window window;
    Divisor channels;  // of a group
    u32 weight_group_stride;
    u32 m, n, k;
    Constants constants;

    // Leaves the channel in `k`.
    Point split_tap(u32& k) const {
        u32 tap = k;
        k = channels.split(tap);
        const u32 column = window.x.taps.split(tap);
        return {0, tap, column};
    }
};
