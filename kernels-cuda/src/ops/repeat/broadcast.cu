// Copies a strided view into a dense output. Repeating is a dim of stride zero.
#include "copy/span.cuh"
#include "layout/walk.cuh"

struct Broadcast {
    const void* input;
    void* out;
    u64 words;
    u64 block_words;
    WalkOf<33> walk;
};

// A `RANK` of 0 serves any rank and size, in 64-bit arithmetic.
template <u32 WIDTH, u32 RANK, bool LONG_ROWS>
__global__ void __launch_bounds__(THREADS) broadcast(const __grid_constant__ Broadcast p) {
    using W = Word<WIDTH>;
    using Index = Choose<RANK == 0, u64, u32>;
    const Index first = blockIdx.x * p.block_words;
    const u32 words = smaller(p.block_words, p.words - first);
    W* out = static_cast<W*>(p.out) + first;
    const auto address_of = [&](u32 k) {
        if constexpr (RANK == 0) {
            return static_cast<const W*>(p.input) + p.walk.offset(first + k);
        } else {
            return static_cast<const W*>(p.input) + p.walk.narrow_offset<RANK>(first + k);
        }
    };
    if constexpr (LONG_ROWS) {
        const Divisor& row = p.walk.dims[0].size;
        write_long_rows(out, words, address_of, [&](u32 k) {
            Index position = first + k;
            return Index(row.value) - row.split(position);
        });
    } else {
        write_words(out, words, [&](u32 k) { return __ldg(address_of(k)); });
    }
}
