// `index_select`: a block checks its piece of the index once, then uses it for every row of its box.
#include "copy/gather.cuh"
#include "gpu/status.cuh"
#include "types/integers.cuh"

struct IndexSelect {
    Integers index;
    u64 piece_len;
    Reporter reporter;
    Gather gather;

    // Copies the box's piece of the index to `table`, with 0 for each bad entry, and returns its length.
    template <class Entry> u32 load_piece(const Box& box, Entry* table) const {
        const u64 first = box.piece * piece_len;
        const u32 count = smaller(piece_len, index.len - first);
        u32 first_bad = count;
#pragma unroll 4
        for (u32 j = threadIdx.x; j < count; j += THREADS) {
            const u64 slice = index[first + j];
            table[j] = slice < gather.in_len ? slice : 0;
            if (slice >= gather.in_len) first_bad = smaller(first_bad, j);
        }
        if (first_bad < count) {
            reporter.report(INDEX_OUT_OF_RANGE, first + first_bad, index[first + first_bad], gather.in_len);
        }
        return count;
    }
};

template <u32 WIDTH, Access ACCESS>
__global__ void __launch_bounds__(THREADS) index_select(const __grid_constant__ IndexSelect p) {
    u64* table = launch_shared<u64>();
    const Box box = p.gather.box();
    const u32 count = p.load_piece(box, table);
    __syncthreads();
    const auto* slabs = p.gather.slabs<Word<WIDTH>>(box);
    p.gather.fill<ACCESS>(box, slabs, box.piece * p.piece_len, count, 0, [&](u32 j) { return table[j]; });
}

// Copies `words` words to within 16 bytes of `stage`, keeping their alignment, and returns where they start.
template <class W> const W* stage_words(uint4* stage, const W* input, u32 words) {
    W* staged = reinterpret_cast<W*>(stage) + u64(input) % 16 / sizeof(W);
    const u32 head = smaller<u32>(words, (0 - u64(input)) % 16 / sizeof(W));
    const u32 vectors = (words - head) * sizeof(W) / 16;
#pragma unroll 8
    for (u32 v = threadIdx.x; v < vectors; v += THREADS) {
        reinterpret_cast<uint4*>(staged + head)[v] = __ldg(reinterpret_cast<const uint4*>(input + head) + v);
    }
    const u32 loose = threadIdx.x < head ? threadIdx.x : threadIdx.x + vectors * (16 / sizeof(W));
    if (loose < words) staged[loose] = input[loose];
    return staged;
}

// For narrow slices of short dims. Scattered reads cost far less in shared memory than in the cache.
template <u32 WIDTH, Access ACCESS>
__global__ void __launch_bounds__(THREADS) index_select_staged(const __grid_constant__ IndexSelect p) {
    u16* table = launch_shared<u16>();
    uint4* stage = launch_shared<uint4>() + div_ceil<u32>(p.piece_len * sizeof(u16), 16);
    const Box box = p.gather.box();
    const u32 words = box.outers * p.gather.in_len * p.gather.inner.value;
    const auto* slabs = stage_words(stage, p.gather.slabs<Word<WIDTH>>(box), words);
    const u32 count = p.load_piece(box, table);
    __syncthreads();
    p.gather.fill<ACCESS>(box, slabs, box.piece * p.piece_len, count, 0, [&](u32 j) { return table[j]; });
}
