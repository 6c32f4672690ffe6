// The trues of a mask in row-major order: counted by tile, placed, and then visited.
#include "collective/block.cuh"
#include "gpu/status.cuh"
#include "layout/loops.cuh"
#include "types/data.cuh"

constexpr u32 ROUNDS = 8;
constexpr u32 MASK_TILE = ROUNDS * THREADS;

enum Action { LIST, SELECT, SCATTER };

struct Trues {
    const u8* mask;
    TileStarts tiles;
    Data masked;
    Data dense;  // an element for each true
    u64 room;  // in `dense`
    u64 reports_shortage;
    Reporter reporter;
    Loops<2> loops;  // the mask, and the masked tensor

    // A warp has a stretch of the tile to itself.
    u64 position(u32 round) const { return u64(blockIdx.x) * MASK_TILE + (warp() * ROUNDS + round) * WARP + lane(); }

    // Fills in which of the warp's lanes are true in each round, and returns their number.
    u32 read(u32 (&votes)[ROUNDS]) const {
        u8 flags[ROUNDS];
#pragma unroll
        for (u32 i = 0; i < ROUNDS; i++) flags[i] = position(i) < loops.count ? mask[loops.operator()<1>(position(i))[0]] : 0;
        u32 count = 0;
#pragma unroll
        for (u32 i = 0; i < ROUNDS; i++) count += __popc(votes[i] = __ballot_sync(ALL_LANES, flags[i] != 0));
        return count;
    }
};

__global__ void __launch_bounds__(THREADS) count_trues(const __grid_constant__ Trues p) {
    u32 votes[ROUNDS];
    const u32 of_warp = p.read(votes), count = block_reduce(lane() == 0 ? of_warp : 0, Add{}, THREADS);
    if (threadIdx.x == 0) p.tiles.sizes[blockIdx.x] = count;
}

__global__ void __launch_bounds__(MAX_THREADS) place_trues(const __grid_constant__ Trues p) {
    if (!p.tiles.place()) return;
    p.reporter.mailbox->total = p.tiles.total();
    if (p.reports_shortage && p.tiles.total() > p.room) p.reporter.report(SOURCE_TOO_SHORT, 0, p.room, p.tiles.total());
}

// `LIST` writes the offsets of the masked elements, and the others move them.
template <Action ACTION, class Element> __global__ void __launch_bounds__(THREADS) visit_trues(const __grid_constant__ Trues p) {
    u32 votes[ROUNDS];
    const u32 of_warp = p.read(votes), before = block_scan(lane() == 0 ? of_warp : 0, Add{}).before;
    u64 next = p.tiles.starts[blockIdx.x] + __shfl_sync(ALL_LANES, before, 0);
    Element *dense = p.dense.elements<Element>(), *masked = p.masked.elements<Element>();
#pragma unroll
    for (u32 i = 0; i < ROUNDS; i++) {
        const u64 rank = next + __popc(votes[i] & ((1u << lane()) - 1));
        next += __popc(votes[i]);
        if ((votes[i] >> lane() & 1) == 0 || rank >= p.room) continue;
        const u64 offset = p.loops(p.position(i))[1];
        if constexpr (ACTION == LIST) dense[rank] = offset;
        else if constexpr (ACTION == SELECT) dense[rank] = masked[offset];
        else masked[offset] = dense[rank];
    }
}
