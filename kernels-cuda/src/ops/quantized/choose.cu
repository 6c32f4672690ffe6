// Choosing a scale and a zero point for each run of elements, and perhaps quantizing with them. A block takes a run.
#include "collective/block.cuh"
#include "types/data.cuh"

struct Choosing {
    Data input;
    // `choose_qparams` writes float64 scales and int64 zero points. `quantize_rows` writes int8 values and pairs of floats.
    void *first_out, *second_out;
    u64 len;
    u64 rows;  // in a run
    float least, most, least_scale;
    u32 fits_either_end;
};

struct Chosen {
    float scale, zero_point;
};

// As the host's `Choose::parameters`. A NaN in the data makes the scale NaN.
template <class Element> Chosen choose(const Choosing& p) {
    float low = 0, high = 0;
#pragma unroll 4
    for (u64 at = threadIdx.x; at < p.len; at += THREADS) {
        const float value = p.input.get<float, Element>(blockIdx.x * p.len + at);
        low = lesser(low, value);
        high = greater(high, value);
    }
    low = block_reduce(low, [](float a, float b) { return lesser(a, b); }, THREADS);
    high = block_reduce(high, [](float a, float b) { return greater(a, b); }, THREADS);

    const float spread = (high - low) / (p.most - p.least);
    const float scale = spread < p.least_scale ? p.least_scale : spread;
    low /= scale;
    high /= scale;
    float zero_point = p.least - rintf(low);
    if (p.fits_either_end) zero_point = (p.least + low) + (p.most + high) > 0 ? p.least - low : p.most - high;
    // Adding zero turns -0 into 0.
    return {scale, __fadd_rn(rintf(fminf(fmaxf(zero_point, p.least), p.most)), 0)};
}

__global__ void __launch_bounds__(THREADS) choose_qparams(const __grid_constant__ Choosing p) {
    await_earlier_kernels();
    const Chosen chosen = choose<Any>(p);
    if (threadIdx.x != 0) return;
    static_cast<double*>(p.first_out)[blockIdx.x] = chosen.scale;
    static_cast<i64*>(p.second_out)[blockIdx.x] = i64(chosen.zero_point);
}

__global__ void __launch_bounds__(THREADS) quantize_rows(const __grid_constant__ Choosing p) {
    await_earlier_kernels();
    Chosen chosen = choose<float>(p);
    const bool is_finite = chosen.scale < infinity<float>();
    if (!is_finite) chosen = {not_a_number<float>(), 0};
    for (u64 row = threadIdx.x; row < p.rows; row += THREADS) static_cast<Chosen*>(p.second_out)[blockIdx.x * p.rows + row] = chosen;

    const float factor = 1 / chosen.scale;
#pragma unroll 4
    for (u64 at = blockIdx.x * p.len + threadIdx.x; at < (blockIdx.x + u64(1)) * p.len; at += THREADS) {
        const float scaled = fmaf(p.input.get<float, float>(at), factor, chosen.zero_point);
        static_cast<i8*>(p.first_out)[at] = is_finite ? __float2int_rn(fminf(fmaxf(scaled, p.least), p.most)) : 0;
    }
}
