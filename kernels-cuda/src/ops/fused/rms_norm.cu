// RMS norm, with a block for each row.
#include "collective/block.cuh"

struct RmsNorm {
    const float* input;
    const float* weight;  // or null
    float* out;
    u64 row_len;
    float eps;
};

__global__ void __launch_bounds__(THREADS) rms_norm(const __grid_constant__ RmsNorm p) {
    await_earlier_kernels();
    const float* row = p.input + blockIdx.x * p.row_len;
    float* out = p.out + blockIdx.x * p.row_len;
    float squares = 0;
#pragma unroll 4
    for (u64 at = threadIdx.x; at < p.row_len; at += THREADS) squares += row[at] * row[at];
    const float factor = 1 / sqrtf(block_reduce(squares, Add{}, THREADS) / p.row_len + p.eps);
#pragma unroll 4
    for (u64 at = threadIdx.x; at < p.row_len; at += THREADS) {
        out[at] = row[at] * factor * (p.weight == nullptr ? 1 : p.weight[at]);
    }
}
