// The rotary position embedding, with a thread for each pair.
#include "types/number.cuh"

// A tensor's rows, by the result's first three dims.
struct BroadcastRows {
    const float* data;
    u64 strides[3];

    const float* row(const u64 (&at)[3]) const { return data + at[0] * strides[0] + at[1] * strides[1] + at[2] * strides[2]; }
};

struct Rotary {
    BroadcastRows input, cos, sin;
    float* out;
    u64 pairs, row_pairs;
    u64 sizes[3];
};

template <bool INTERLEAVED> __global__ void __launch_bounds__(THREADS) rotary(const __grid_constant__ Rotary p) {
    await_earlier_kernels();
    if (thread_number() >= p.pairs) return;
    const u64 row = thread_number() / p.row_pairs, pair = thread_number() % p.row_pairs;
    const u64 at[3] = {row / p.sizes[2] / p.sizes[1], row / p.sizes[2] % p.sizes[1], row % p.sizes[2]};
    const u64 first = INTERLEAVED ? 2 * pair : pair, second = first + (INTERLEAVED ? 1 : p.row_pairs);
    const u64 second_angle = INTERLEAVED ? pair : second;
    const float *input = p.input.row(at), *cos = p.cos.row(at), *sin = p.sin.row(at);
    const float a = input[first], b = input[second];
    float* out = p.out + row * 2 * p.row_pairs;
    out[first] = rounded_product(a, cos[pair]) - rounded_product(b, sin[pair]);
    out[second] = rounded_product(b, cos[second_angle]) + rounded_product(a, sin[second_angle]);
}
