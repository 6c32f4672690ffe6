// Layer norm of aligned rows that fit in one warp's registers, so that it needs no barrier and waits for memory once.
#include "collective/block.cuh"
#include "types/pack.cuh"

constexpr u32 BLOCK_ROWS = 4;

struct Rows {
    const void* input;  // may be the output
    const void *weight, *bias;  // or null
    void *out, *mean, *rstd;
    u64 rows;
    u32 len;
    float eps;
};

// `Statistic` is the element type of the mean and the reciprocal deviation.
template <class Element, u32 PACKS, class Statistic>
__global__ void __launch_bounds__(BLOCK_ROWS * WARP) layer_norm_rows(const __grid_constant__ Rows p) {
    constexpr u32 LANES = FULL_LANES<Element>;
    using Chunk = Packed<Element, LANES>;
    const u64 row = u64(blockIdx.x) * BLOCK_ROWS + warp();
    const auto column = [&](u32 pack) { return (pack * WARP + lane()) * LANES; };
    const auto load = [&](const void* data, u64 start, u32 pack) {
        return Chunk::load_or_zeros(static_cast<const Element*>(data) + start + column(pack), data != nullptr && column(pack) < p.len);
    };
    if (blockIdx.x == 0 && p.weight != nullptr) prefetch(p.weight, p.len * sizeof(Element), BLOCK_ROWS * WARP);
    if (blockIdx.x == 0 && p.bias != nullptr) prefetch(p.bias, p.len * sizeof(Element), BLOCK_ROWS * WARP);
    await_earlier_kernels();
    if (row >= p.rows) return;

    Chunk inputs[PACKS], weights[PACKS], biases[PACKS];
#pragma unroll
    for (u32 i = 0; i < PACKS; i++) inputs[i] = load(p.input, row * p.len, i);
#pragma unroll
    for (u32 i = 0; i < PACKS; i++) weights[i] = load(p.weight, 0, i), biases[i] = load(p.bias, 0, i);

    float x[PACKS][LANES];
    const auto sum = [&](auto term) {
        float total = 0;
#pragma unroll
        for (u32 i = 0; i < PACKS; i++) {
            float of_pack = 0;
#pragma unroll
            for (u32 j = 0; j < LANES; j++) of_pack += term(i, j);
            total += column(i) < p.len ? of_pack : 0;
        }
        return warp_reduce(total, Add{});
    };
    const float share = 1.0f / p.len;
    const float centre = sum([&](u32 i, u32 j) { return inputs[i][j] * share; });
    // The deviations' own mean makes up for a rounded centre.
    const float error = sum([&](u32 i, u32 j) { return x[i][j] = inputs[i][j] - centre; }) * share;
    const float variance = sum([&](u32 i, u32 j) { return x[i][j] -= error, x[i][j] * x[i][j]; }) * share;
    const float rstd = 1 / sqrt(variance + p.eps);
#pragma unroll
    for (u32 i = 0; i < PACKS; i++) {
#pragma unroll
        for (u32 j = 0; j < LANES; j++) x[i][j] = x[i][j] * rstd * (p.weight != nullptr ? weights[i][j] : 1) + biases[i][j];
        if (column(i) < p.len) store_pack(static_cast<Element*>(p.out) + row * p.len + column(i), x[i]);
    }
    if (lane() == 0) {
        static_cast<Statistic*>(p.mean)[row] = narrow<Statistic>(centre + error);
        static_cast<Statistic*>(p.rstd)[row] = narrow<Statistic>(rstd);
    }
}
