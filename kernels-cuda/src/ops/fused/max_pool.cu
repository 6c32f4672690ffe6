// Max pooling of channels-last images, 16 bytes of channels to a thread.
#include "layout/image.cuh"
#include "types/pack.cuh"

struct PackedMaxPool {
    Image input, out;
    Window window;
    Divisor packs;  // of a pixel
    u64 threads;
};

// A square window of `SIDE` taps is unrolled, so that its loads overlap. A `SIDE` of 0 serves any window.
template <class Element, u32 SIDE> __global__ void __launch_bounds__(THREADS) packed_max_pool(const __grid_constant__ PackedMaxPool p) {
    constexpr u32 LANES = FULL_LANES<Element>;
    u32 number = thread_number();
    const u32 channel = p.packs.split(number) * LANES;
    const Point pixel = p.window.pixel(number);
    const Point start = p.window.start(pixel);
    const u32 rows = SIDE != 0 ? SIDE : u32(p.window.y.taps.value);
    const u32 columns = SIDE != 0 ? SIDE : u32(p.window.x.taps.value);
    await_earlier_kernels();
    if (thread_number() >= p.threads) return;

    float best[LANES];
#pragma unroll
    for (u32 lane = 0; lane < LANES; lane++) best[lane] = -infinity<float>();
#pragma unroll(SIDE != 0 ? SIDE : 1)
    for (u32 row = 0; row < rows; row++) {
#pragma unroll(SIDE != 0 ? SIDE : 4)
        for (u32 column = 0; column < columns; column++) {
            Point at = start;
            const bool is_inside = p.window.locate(at, {0, row, column});
            const auto pack = Packed<Element, LANES>::load_or_zeros(p.input.elements<Element>() + p.input.offset(at, channel), is_inside);
#pragma unroll
            for (u32 lane = 0; lane < LANES; lane++) best[lane] = is_inside ? max_or_nan(best[lane], pack[lane]) : best[lane];
        }
    }
    store_pack(p.out.elements<Element>() + p.out.offset(pixel, channel), best);
}
