// Index arithmetic without division instructions. `walk.rs` prepares the constants.
#pragma once
#include "types/prelude.cuh"

// Divides by multiplying and shifting. The top bit of the dividend must be clear.
struct Divisor {
    u64 value;
    u64 wide_magic;
    u32 narrow_magic;
    u32 shift;

    u32 quotient(u32 n) const { return __umulhi(2 * n, narrow_magic) >> (shift % 32); }
    u64 quotient(u64 n) const { return __umul64hi(2 * n, wide_magic) >> shift; }

    // Divides `n` in place and returns the remainder.
    template <class Index> Index split(Index& n) const {
        const Index whole = n;
        n = quotient(whole);
        return whole - n * Index(value);
    }
};

// Maps a position in a nest of loops to an offset in memory.
template <u32 CAPACITY> struct WalkOf {
    u64 rank;  // at least 1
    struct {
        Divisor size;
        u64 stride;
    } dims[CAPACITY];  // innermost first

    u64 offset(u64 position) const {
        u64 sum = 0;
#pragma unroll 1
        for (u32 d = 0; d + 1 < u32(rank); d++) sum += dims[d].size.split(position) * dims[d].stride;
        return sum + position * dims[rank - 1].stride;
    }

    // The same, unrolled and in 32 bits, for a walk of at most `RANK` dims and fewer than 2^31 positions.
    template <u32 RANK> u32 narrow_offset(u32 position) const {
        u32 sum = 0;
#pragma unroll
        for (u32 d = 0; d + 1 < RANK; d++) sum += dims[d].size.split(position) * u32(dims[d].stride);
        return sum + position * u32(dims[RANK - 1].stride);
    }
};

using Walk = WalkOf<16>;
