// The fast Hadamard transform. A block takes a row through its butterflies in scratch, which holds any length.
#include "types/data.cuh"

constexpr u32 WILLIAMSON_ORDER = 28;

struct Hadamard {
    Data input, out;
    float* scratch;
    u64 row_len, block;
    // Each row of Williamson's matrix, with a bit set for each -1.
    u32 negated[WILLIAMSON_ORDER];
};

__global__ void __launch_bounds__(THREADS) hadamard(const __grid_constant__ Hadamard p) {
    await_earlier_kernels();
    const u64 first = blockIdx.x * p.row_len;
    float* row = p.scratch + first;
    for (u64 at = threadIdx.x; at < p.row_len; at += THREADS) row[at] = p.input.get<float>(first + at);
    __syncthreads();
    for (u64 distance = 1; distance < p.block; distance *= 2) {
        for (u64 pair = threadIdx.x; pair < p.row_len / 2; pair += THREADS) {
            const u64 low = 2 * pair - (pair & (distance - 1));
            const float a = row[low], b = row[low + distance];
            row[low] = a + b;
            row[low + distance] = a - b;
        }
        __syncthreads();
    }

    const float scale = 1 / sqrtf(p.block);
    for (u64 at = threadIdx.x; at < p.row_len; at += THREADS) {
        float result = row[at] * scale;
        if (p.block != p.row_len) {
            const u32 negated = p.negated[at / p.block];
            result = 0;
#pragma unroll 4
            for (u32 i = 0; i < WILLIAMSON_ORDER; i++) {
                result += row[i * p.block + (at & (p.block - 1))] * (negated >> i & 1 ? -scale : scale);
            }
        }
        p.out.set(first + at, result);
    }
}
