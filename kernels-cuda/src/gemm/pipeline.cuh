// The two main loops over K. Each keeps `STAGES` tiles of A and B in shared memory, and calls `multiply(stage)` on each
// in turn. With `IS_ASYNC`, that only starts `wgmma`s.
#pragma once
#include "gemm/load.cuh"
#include "gemm/tma.cuh"
#include "gemm/wgmma.cuh"

// One block's part of the GEMM. It has at least one tile of K: a path round the loop makes the assembler serialise `wgmma`s.
struct Share {
    u32 group, first_m, first_n, first_k_tile, k_tiles;
};

// Every thread loads some chunks of each tile.
template <class Element, u32 M, u32 N, u32 BLOCK, u32 STAGES, bool IS_ASYNC, Access A_ACCESS, Access B_ACCESS, bool SPREADS>
struct ThreadPipeline {
    // With stages to spare, one tile's `wgmma`s still run while the next one's are issued.
    static constexpr u32 BEHIND = IS_ASYNC && STAGES > 3 ? 1 : 0;
    static constexpr u32 AHEAD = STAGES - 1 - BEHIND;
    static constexpr bool GATHERS = A_ACCESS == Access::Gather || B_ACCESS == Access::Gather;

    Share share;
    Loader<Element, Pixels<Element, SPREADS>, A_ACCESS, M, BLOCK> a;
    Loader<Element, Filters<Element>, B_ACCESS, N, BLOCK> b;

    template <class Gemm>
    ThreadPipeline(const Gemm& gemm, Share share)
        : share(share), a({gemm.convolution, share.group}, share.first_m), b({gemm.convolution, share.group}, share.first_n) {}

    static char* stage(u32 k_tile) { return tile_memory() + k_tile % STAGES * (M + N) * ROW_BYTES; }

    void prefetch_weight() const { b.prefetch(share.first_k_tile, share.k_tiles); }

    void load(u32 k_tile) const {
        if (k_tile < share.k_tiles) {
            b.load(stage(k_tile) + M * ROW_BYTES, share.first_k_tile + k_tile);
            a.load(stage(k_tile), share.first_k_tile + k_tile);
        }
        commit_copies();
    }

    void start() const {
#pragma unroll(GATHERS ? 1 : AHEAD)
        for (u32 k_tile = 0; k_tile < AHEAD; k_tile++) load(k_tile);
    }

    template <class Multiply> void run(Multiply multiply) const {
        u32 k_tile = 0;
#pragma unroll 1
        do {
            await_copies<AHEAD - 1>();
            if constexpr (IS_ASYNC) publish_to_wgmma();
            sync_threads<BLOCK>();
            if constexpr (IS_ASYNC) {
                multiply(stage(k_tile));
                load(k_tile + AHEAD);
                await_wgmmas<BEHIND>();
            } else {
                load(k_tile + AHEAD);
                multiply(stage(k_tile));
            }
        } while (++k_tile < share.k_tiles);
    }
};

// A warp beyond the `BLOCK` threads that multiply is the producer: it asks the copy engine for each tile.
template <class Element, u32 M, u32 N, u32 BLOCK, u32 STAGES, bool IS_ASYNC, Access A_ACCESS> struct TmaPipeline {
    static constexpr u32 STAGE_BYTES = (M + N) * ROW_BYTES, TILE_K = ROW_BYTES / sizeof(Element);

    const Convolution& p;
    const TensorMap &a_map, &b_map;
    Share share;
    // For each stage: whether its tile has arrived, and whether every warp has done with it.
    CopyBarrier *full, *empty;

    template <class Gemm>
    TmaPipeline(const Gemm& gemm, Share share)
        : p(gemm.convolution), a_map(gemm.a_map), b_map(gemm.b_map), share(share),
          full(reinterpret_cast<CopyBarrier*>(tile_memory() + gemm.barriers_offset)), empty(full + STAGES) {
        if (threadIdx.x == BLOCK) {
            prefetch_map(a_map);
            prefetch_map(b_map);
        }
        if (threadIdx.x < STAGES) {
            full[threadIdx.x].initialize(1);
            empty[threadIdx.x].initialize(BLOCK / WARP);
            CopyBarrier::publish();
        }
        __syncthreads();
    }

    static char* stage(u32 k_tile) { return tile_memory() + k_tile % STAGES * STAGE_BYTES; }

    void prefetch_weight() const {
        if (threadIdx.x != 0) return;
#pragma unroll 1
        for (u32 k_tile = 0; k_tile < share.k_tiles; k_tile++) prefetch_tile(b_map, (share.first_k_tile + k_tile) * TILE_K, share.first_n);
    }

    // For one thread of the producer.
    void produce(Point first_window) const {
#pragma unroll 1
        for (u32 k_tile = 0; k_tile < share.k_tiles; k_tile++) {
            CopyBarrier& barrier = full[k_tile % STAGES];
            u32 k = (share.first_k_tile + k_tile) * TILE_K;
            if (k_tile >= STAGES) empty[k_tile % STAGES].await(k_tile / STAGES - 1);
            barrier.arrive_expecting(STAGE_BYTES);
            barrier.copy_tile(stage(k_tile) + M * ROW_BYTES, b_map, k, share.first_n);
            if constexpr (A_ACCESS == Access::Matrix) {
                barrier.copy_tile(stage(k_tile), a_map, k, share.first_m);
            } else {
                const Point tap = p.split_tap(k);
                const u16 tap_x = tap.x * p.window.x.tap_step, tap_y = tap.y * p.window.y.tap_step;
                barrier.copy_taps(stage(k_tile), a_map, k, first_window.x, first_window.y, first_window.outer, tap_x, tap_y);
            }
        }
    }

    void start() const {}

    template <class Multiply> void run(Multiply multiply) const {
        constexpr u32 BEHIND = IS_ASYNC ? 1 : 0;
        u32 k_tile = 0;
#pragma unroll 1
        do {
            full[k_tile % STAGES].await(k_tile / STAGES);
            __syncwarp();
            multiply(stage(k_tile));
            if constexpr (IS_ASYNC) await_wgmmas<BEHIND>();
            __syncwarp();
            if (lane() == 0 && k_tile + 1 > BEHIND) empty[(k_tile - BEHIND) % STAGES].arrive();
        } while (++k_tile < share.k_tiles);
    }
};
