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
template <class Element, u32 SIDE>
__global__ void __launch_bounds__(THREADS, 3) packed_max_pool(const __grid_constant__ PackedMaxPool p) {
    constexpr u32 LANES = FULL_LANES<Element>;
    constexpr u32 BATCH = SIDE != 0 ? SIDE * SIDE : 4;
    constexpr u32 MINUS_INFINITIES = IS_SAME<Element, Half> ? 0xfc00fc00 : IS_SAME<Element, BFloat> ? 0xff80ff80 : 0xff800000;
    const Packed<Element, LANES> padding = {{MINUS_INFINITIES, MINUS_INFINITIES, MINUS_INFINITIES, MINUS_INFINITIES}};
    u32 number = thread_number();
    const u32 channel = p.packs.split(number) * LANES;
    const Point pixel = p.window.pixel(number);
    const Point start = p.window.start(pixel);
    const u32 taps = SIDE != 0 ? SIDE * SIDE : u32(p.window.y.taps.value * p.window.x.taps.value);
    await_earlier_kernels();
    if (thread_number() >= p.threads) return;

    float best[LANES];
#pragma unroll
    for (u32 lane = 0; lane < LANES; lane++) best[lane] = -infinity<float>();
#pragma unroll 1
    for (u32 first = 0; first < taps; first += BATCH) {
        Packed<Element, LANES> packs[BATCH];
#pragma unroll
        for (u32 i = 0; i < BATCH; i++) {
            u32 row = first + i;
            const u32 column = SIDE != 0 ? i % SIDE : p.window.x.taps.split(row);
            Point at = start;
            const bool is_inside = p.window.locate(at, {0, SIDE != 0 ? i / SIDE : row, column}) & (first + i < taps);
            packs[i] = is_inside ? Packed<Element, LANES>::load(p.input.elements<Element>() + p.input.offset(at, channel)) : padding;
        }
#pragma unroll
        for (u32 i = 0; i < BATCH * LANES; i++) best[i % LANES] = max_or_nan(best[i % LANES], packs[i / LANES][i % LANES]);
    }
    store_pack(p.out.elements<Element>() + p.out.offset(pixel, channel), best);
}
