// Convolution and linear layers as one pipelined GEMM, whose loads do the im2col.
#include "gemm/epilogue.cuh"
#include "gemm/multiply.cuh"

struct ImplicitGemm {
    Convolution convolution;
    // Blocks go through the splits of K, then the minor tiles, the major ones and the groups.
    Divisor splits, minor_tiles, major_tiles;
    u32 m_is_minor;
    u32 k_tiles, split_k_tiles;
};

// A block computes `M` pixels by `N` filters, with `STAGES` tiles of K in shared memory. `RESIDENT` blocks are to fit
// on a multiprocessor.
template <class Element, Math MATH, u32 M, u32 N, u32 ROW_WARPS, u32 COLUMN_WARPS, u32 STAGES, u32 RESIDENT, bool SPLITS,
          Access A_ACCESS, Access B_ACCESS, bool SPREADS, u32 OUT_LANES, class... Steps>
__global__ void __launch_bounds__(ROW_WARPS * COLUMN_WARPS * WARP, RESIDENT) implicit_gemm(const __grid_constant__ ImplicitGemm gemm) {
    constexpr u32 BLOCK = ROW_WARPS * COLUMN_WARPS * WARP, STAGE_BYTES = (M + N) * ROW_BYTES;
    constexpr u32 WARP_M = M / ROW_WARPS, WARP_N = N / COLUMN_WARPS;
    constexpr bool IS_ASYNC = MATH == Math::Wgmma;
    // With stages to spare, one tile's `wgmma`s still run while the next one's are issued.
    constexpr u32 BEHIND = IS_ASYNC && STAGES > 3 ? 1 : 0;
    constexpr u32 AHEAD = STAGES - 1 - BEHIND;

    const Convolution& p = gemm.convolution;
    u32 group = blockIdx.x;
    const u32 split = SPLITS ? gemm.splits.split(group) : 0;
    const u32 minor = gemm.minor_tiles.split(group);
    const u32 major = gemm.major_tiles.split(group);
    const u32 first_m = M * (gemm.m_is_minor ? minor : major);
    const u32 first_n = N * (gemm.m_is_minor ? major : minor);
    const u32 first_k_tile = split * gemm.split_k_tiles;
    const u32 k_tiles = smaller(gemm.split_k_tiles, gemm.k_tiles - first_k_tile);
    const u32 warp_row = warp() % ROW_WARPS * WARP_M;
    const u32 warp_column = warp() / ROW_WARPS * WARP_N;

    const Loader<Element, Pixels<Element, SPREADS>, A_ACCESS, M, BLOCK> a({p, group}, first_m);
    const Loader<Element, Filters<Element>, B_ACCESS, N, BLOCK> b({p, group}, first_n);
    char* const memory = tile_memory();
    const auto load = [&](u32 k_tile) {
        if (k_tile < k_tiles) {
            char* stage = memory + k_tile % STAGES * STAGE_BYTES;
            b.load(stage + M * ROW_BYTES, first_k_tile + k_tile);
            a.load(stage, first_k_tile + k_tile);
        }
        commit_copies();
    };

    // The weight comes from DRAM while the kernel before this one finishes.
    if (first_m == 0) b.prefetch(first_k_tile, k_tiles);
    await_earlier_kernels();
#pragma unroll(A_ACCESS == Access::Gather || B_ACCESS == Access::Gather ? 1 : AHEAD)
    for (u32 k_tile = 0; k_tile < AHEAD; k_tile++) load(k_tile);
    Epilogue<Element, M, N, BLOCK, OUT_LANES, SPLITS> epilogue(p, group, first_m, first_n, split, gemm.splits.value);

    Multiplier<MATH, Element, WARP_M, WARP_N> tile;
#pragma unroll 1
    for (u32 k_tile = 0; k_tile < k_tiles; k_tile++) {
        const char* stage = memory + k_tile % STAGES * STAGE_BYTES;
        const char* b_rows = stage + (M + warp_column) * ROW_BYTES;
        await_copies<AHEAD - 1>();
        if constexpr (IS_ASYNC) publish_to_wgmma();
        __syncthreads();
        if constexpr (IS_ASYNC) {
            tile.multiply(stage + warp_row / 64 * 64 * ROW_BYTES, b_rows);
            load(k_tile + AHEAD);
            await_wgmmas<BEHIND>();
        } else {
            load(k_tile + AHEAD);
            tile.multiply(stage + warp_row * ROW_BYTES, b_rows);
        }
    }
    tile.finish();
    __syncthreads();

    float* const staged = reinterpret_cast<float*>(memory);
    epilogue.stage(staged, tile, warp_row, warp_column);
    if constexpr (SPLITS) cluster_arrive(), cluster_wait();
    else __syncthreads();
    epilogue.template store<Steps...>(staged, [&](float sum, u32 m, u32 n) {
        if constexpr (MATH == Math::Tf32x3) return isfinite(sum) ? sum : plain_sum<SPREADS>(p, group, m, n);
        else return sum;
    });
    // A block's shared memory must outlast the others' reads of it.
    if constexpr (SPLITS) cluster_arrive_unordered(), cluster_wait();
}
