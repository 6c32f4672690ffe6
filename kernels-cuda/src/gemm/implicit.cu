// Convolution and linear layers as one pipelined GEMM, whose loads do the im2col.
#include "gemm/epilogue.cuh"
#include "gemm/multiply.cuh"
#include "gemm/pipeline.cuh"

struct ImplicitGemm {
    TensorMap a_map, b_map;  // for the copy engine
    Convolution convolution;
    // Blocks go through the splits of K, then the minor tiles, the major ones and the groups.
    Divisor splits, minor_tiles, major_tiles;
    u32 m_is_minor;
    u32 k_tiles, split_k_tiles;
    u32 barriers_offset;  // in shared memory
    u32 skips_wait;       // `overlap.rs` explains
};

// A block computes `M` pixels by `N` filters. `RESIDENT` blocks are to fit on a multiprocessor.
template <class Element, Math MATH, u32 M, u32 N, u32 ROW_WARPS, u32 COLUMN_WARPS, u32 STAGES, u32 RESIDENT, bool SPLITS,
          bool USES_TMA, Access A_ACCESS, Access B_ACCESS, bool SPREADS, u32 OUT_LANES, class... Steps>
__global__ void __launch_bounds__((ROW_WARPS * COLUMN_WARPS + USES_TMA) * WARP, RESIDENT)
implicit_gemm(const __grid_constant__ ImplicitGemm gemm) {
    constexpr u32 BLOCK = ROW_WARPS * COLUMN_WARPS * WARP;
    constexpr u32 WARP_M = M / ROW_WARPS, WARP_N = N / COLUMN_WARPS;
    constexpr bool IS_ASYNC = MATH == Math::Wgmma;
    using Pipeline = Choose<USES_TMA, TmaPipeline<Element, M, N, BLOCK, STAGES, IS_ASYNC, A_ACCESS>,
                            ThreadPipeline<Element, M, N, BLOCK, STAGES, IS_ASYNC, A_ACCESS, B_ACCESS, SPREADS>>;

    const Convolution& p = gemm.convolution;
    u32 group = blockIdx.x;
    const u32 split = SPLITS ? gemm.splits.split(group) : 0;
    const u32 minor = gemm.minor_tiles.split(group);
    const u32 major = gemm.major_tiles.split(group);
    const u32 first_m = M * (gemm.m_is_minor ? minor : major);
    const u32 first_n = N * (gemm.m_is_minor ? major : minor);
    const u32 first_k_tile = split * gemm.split_k_tiles;
    const u32 k_tiles = smaller(gemm.split_k_tiles, gemm.k_tiles - first_k_tile);
    // The shuffle shows the compiler that this is uniform, so it keeps `wgmma`'s descriptors in uniform registers.
    const u32 own_warp = __shfl_sync(ALL_LANES, warp(), 0);
    const u32 warp_row = own_warp % ROW_WARPS * WARP_M;
    const u32 warp_column = own_warp / ROW_WARPS % COLUMN_WARPS * WARP_N;

    const Pipeline pipeline(gemm, {group, first_m, first_n, first_k_tile, k_tiles});
    [[maybe_unused]] const Point first_window = p.window.start(p.window.pixel(first_m));
    // The weight comes from DRAM while the kernel before this one finishes.
    if (first_m == 0) pipeline.prefetch_weight();
    if (gemm.skips_wait) join_earlier_kernels();
    else await_earlier_kernels();
    if constexpr (USES_TMA) {
        if (own_warp == BLOCK / WARP) {
            if (is_elected()) pipeline.produce(first_window);
            __syncwarp();
            // The cluster's two barriers count every thread.
            if constexpr (SPLITS) cluster_arrive_unordered(), cluster_wait(), cluster_arrive_unordered(), cluster_wait();
            return;
        }
    }
    pipeline.start();
    Epilogue<Element, M, N, BLOCK, OUT_LANES, SPLITS> epilogue(p, group, first_m, first_n, split, gemm.splits.value);

    Multiplier<MATH, Element, WARP_M, WARP_N> tile;
    const u32 a_row = IS_ASYNC ? warp_row / 64 * 64 : warp_row;
    pipeline.run([&](const char* stage) { tile.multiply(stage + a_row * ROW_BYTES, stage + (M + warp_column) * ROW_BYTES); });
    tile.finish();
    sync_threads<BLOCK>();

    float* const staged = reinterpret_cast<float*>(tile_memory());
    epilogue.stage(staged, tile, warp_row, warp_column);
    if constexpr (SPLITS) cluster_arrive(), cluster_wait();
    else sync_threads<BLOCK>();
    epilogue.template store<Steps...>(staged, [&](float sum, u32 m, u32 n) {
        if constexpr (MATH == Math::Tf32x3) return isfinite(sum) ? sum : plain_sum<SPREADS>(p, group, m, n);
        else return sum;
    });
    // A block's shared memory must outlast the others' reads of it.
    if constexpr (SPLITS) cluster_arrive_unordered(), cluster_wait();
    if (gemm.skips_wait && blockIdx.x == gridDim.x - 1) await_earlier_kernels();
}
