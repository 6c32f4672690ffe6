// A convolution with one channel and one filter in each group. It has too little arithmetic for a GEMM.
#include "gemm/convolution.cuh"
#include "types/pack.cuh"

struct Depthwise {
    Convolution convolution;
    Divisor minor;  // the count of what neighbouring threads differ in: packs of channels, or else pixels
    u32 is_by_pixels;
    u32 threads;
};

// A thread has `LANES` channels of a pixel. With more than one lane, the channels of every tensor are aligned neighbours.
// A square filter has `SIDE` taps a side. A `SIDE` of 0 serves any filter.
template <class Element, u32 LANES, u32 SIDE, class... Steps>
__global__ void __launch_bounds__(THREADS, 2) depthwise(const __grid_constant__ Depthwise job) {
    // The taps whose loads overlap.
    constexpr u32 BATCH = SIDE == 3 ? 9 : SIDE != 0 ? SIDE : 4;
    using Channels = Packed<Element, LANES>;
    const Convolution& p = job.convolution;
    u32 major = thread_number();
    const bool exists = major < job.threads;
    const u32 minor = job.minor.split(major);
    const u32 channel = (job.is_by_pixels ? major : minor) * LANES;
    const Point pixel = p.window.pixel(job.is_by_pixels ? minor : major);
    const Point start = p.window.start(pixel);
    const u32 taps = SIDE != 0 ? SIDE * SIDE : p.k;
    await_earlier_kernels();
    if (!exists) return;

    const Channels bias = Channels::load_or_zeros(static_cast<const Element*>(p.bias) + channel, p.bias != nullptr);
    const Element* residual_address = p.residual.elements<Element>() + p.residual.offset(pixel, channel);
    const Channels residual = Channels::load_or_zeros(residual_address, p.residual.data != nullptr);
    const Element* filter = p.weight.elements<Element>() + channel * p.weight_group_stride;
    float sums[LANES] = {};
#pragma unroll 1
    for (u32 first = 0; first < taps; first += BATCH) {
        Channels inputs[BATCH], weights[BATCH];
#pragma unroll
        for (u32 i = 0; i < BATCH; i++) {
            u32 row = first + i;
            const u32 column = SIDE != 0 ? i % SIDE : p.window.x.taps.split(row);
            const Point tap = {0, SIDE != 0 ? first / SIDE + i / SIDE : row, column};
            const bool is_tap = SIDE != 0 || first + i < taps;
            Point at = start;
            const bool is_inside = p.window.locate(at, tap) & is_tap;
            inputs[i] = Channels::load_or_zeros(p.input.elements<Element>() + p.input.offset(at, channel), is_inside);
            weights[i] = Channels::load_or_zeros(filter + p.weight.offset(tap, 0), is_tap);
        }
#pragma unroll
        for (u32 i = 0; i < BATCH * LANES; i++) sums[i % LANES] += inputs[i / LANES][i % LANES] * weights[i / LANES][i % LANES];
    }
#pragma unroll
    for (u32 lane = 0; lane < LANES; lane++) {
        const float input = sums[lane] + bias[lane] + residual[lane];
        sums[lane] = evaluate<Element, Steps...>(&input, p.constants);
    }
    store_pack(p.out.elements<Element>() + p.out.offset(pixel, channel), sums);
}
