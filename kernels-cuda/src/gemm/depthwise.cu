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
// A row of `TAPS` taps is unrolled, so that its loads overlap. A `TAPS` of 0 serves any filter.
template <class Element, u32 LANES, u32 TAPS, class... Steps>
__global__ void __launch_bounds__(THREADS) depthwise(const __grid_constant__ Depthwise job) {
    using Channels = Packed<Element, LANES>;
    const Convolution& p = job.convolution;
    u32 major = thread_number();
    const bool exists = major < job.threads;
    const u32 minor = job.minor.split(major);
    const u32 channel = (job.is_by_pixels ? major : minor) * LANES;
    const Point pixel = p.window.pixel(job.is_by_pixels ? minor : major);
    const Point start = p.window.start(pixel);
    const u32 rows = TAPS == 3 ? 3 : u32(p.window.y.taps.value);
    const u32 columns = TAPS != 0 ? TAPS : u32(p.window.x.taps.value);
    await_earlier_kernels();
    if (!exists) return;

    const Channels bias = Channels::load_or_zeros(static_cast<const Element*>(p.bias) + channel, p.bias != nullptr);
    const Element* residual_address = p.residual.elements<Element>() + p.residual.offset(pixel, channel);
    const Channels residual = Channels::load_or_zeros(residual_address, p.residual.data != nullptr);
    float sums[LANES] = {};
#pragma unroll(TAPS == 3 ? 3 : 1)
    for (u32 row = 0; row < rows; row++) {
#pragma unroll(TAPS != 0 ? TAPS : 4)
        for (u32 column = 0; column < columns; column++) {
            const Point tap = {0, row, column};
            Point at = start;
            const bool is_inside = p.window.locate(at, tap);
            const Channels input = Channels::load_or_zeros(p.input.elements<Element>() + p.input.offset(at, channel), is_inside);
            const Channels weight = Channels::load(p.group_weight<Element>(channel) + p.weight.offset(tap, 0));
#pragma unroll
            for (u32 lane = 0; lane < LANES; lane++) sums[lane] += input[lane] * weight[lane];
        }
    }
#pragma unroll
    for (u32 lane = 0; lane < LANES; lane++) {
        const float input = sums[lane] + bias[lane] + residual[lane];
        sums[lane] = evaluate<Element, Steps...>(&input, p.constants);
    }
    store_pack(p.out.elements<Element>() + p.out.offset(pixel, channel), sums);
}
