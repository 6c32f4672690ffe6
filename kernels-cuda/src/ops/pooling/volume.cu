// Pools of contiguous volumes, with a thread for each output. An image is a volume of depth 1.
#include "ops/sampling/spans.cuh"

struct VolumePool {
    Data input;
    Data out;
    i64* indices;
    Data least;  // the maximum of a window that dilation leaves wholly in the padding
    i64 divisor;  // in place of the product of the spans' extents, unless it is 0
    u64 count;
    Filter filters[3];  // each window has the input's size and a dilation, also where it is adaptive
    Divisor out_sizes[3];
};

// The taps of a max pool, which are `dilation` apart.
template <class T> struct Dilated : Span {
    Dilated(const Filter& filter, u64 at, u64 size, u64) {
        const Sliding& window = filter.window;
        const i64 origin = window.origin(at), end = smaller<i64>(size, origin + window.kernel * window.dilation);
        first = window.first_inside(origin);
        len = end > i64(first) ? div_ceil<u64>(end - first, window.dilation) : 0;
    }
};

// The inputs under this thread's output.
template <class Kind> struct Box {
    const VolumePool& p;
    u64 volume;
    Span spans[3];

    Box(const VolumePool& p) : p(p), volume(thread_number()) {
#pragma unroll
        for (int dim = 2; dim >= 0; dim--) {
            const u64 at = p.out_sizes[dim].split(volume);
            spans[dim] = Kind(p.filters[dim], at, size(dim), p.out_sizes[dim].value);
        }
    }

    u64 size(u32 dim) const { return p.filters[dim].window.size; }
    u64 position(u32 dim, u64 tap) const { return spans[dim].first + tap * p.filters[dim].window.dilation; }
    u64 index(u64 z, u64 y, u64 x) const { return (position(0, z) * size(1) + position(1, y)) * size(2) + position(2, x); }

    // Calls `visit(value, index in the volume)` in row-major order.
    template <class T, class Element, class Visit> void each(Visit visit) const {
        const u64 start = volume * size(0) * size(1) * size(2);
        for (u64 z = 0; z < spans[0].len; z++) {
            for (u64 y = 0; y < spans[1].len; y++) {
                for (u64 x = 0; x < spans[2].len; x++) visit(p.input.get<T, Element>(start + index(z, y, x)), index(z, y, x));
            }
        }
    }
};

template <template <class> class Kind, class T, class Element>
__global__ void __launch_bounds__(THREADS) volume_max(const __grid_constant__ VolumePool p) {
    const Box<Kind<T>> box(p);
    await_earlier_kernels();
    if (thread_number() >= p.count) return;
    T best = p.least.get<T, Constant>();
    u64 winner = box.index(0, 0, 0);
    box.template each<T, Element>([&](T value, u64 index) {
        if (value > best || value != value) best = value, winner = index;
    });
    p.out.set<Element>(thread_number(), best);
    p.indices[thread_number()] = winner;
}

template <template <class> class Kind, class T, class Element>
__global__ void __launch_bounds__(THREADS) volume_average(const __grid_constant__ VolumePool p) {
    const Box<Kind<T>> box(p);
    await_earlier_kernels();
    if (thread_number() >= p.count) return;
    Total<T> sum = 0;
    box.template each<T, Element>([&](T value, u64) { sum = plus<Total<T>>(sum, value); });
    const i64 extent = box.spans[0].extent * box.spans[1].extent * box.spans[2].extent;
    p.out.set<Element>(thread_number(), T(average(sum, p.divisor != 0 ? p.divisor : extent)));
}
