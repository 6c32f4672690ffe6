// Nested loops over several tensors at once. A "tensor" may also be a coordinate, with a stride in one loop only.
#pragma once
#include "layout/walk.cuh"

constexpr u32 MAX_LOOPS = 18;

template <u32 N> struct Offsets {
    u64 at[N];

    u64 operator[](u32 tensor) const { return at[tensor]; }
};

template <u32 N, u32 CAPACITY = MAX_LOOPS> struct Loops {
    u64 count;
    u64 rank;  // at least 1
    struct {
        Divisor size;
        u64 strides[N];  // these wrap, and so may be negative
    } loops[CAPACITY];   // innermost first

    // Where the first `M` tensors are at a position.
    template <u32 M = N> Offsets<M> operator()(u64 position) const {
        return count >> 31 == 0 ? offsets<M>(u32(position)) : offsets<M>(position);
    }

    // The same, unrolled, for `RANK` loops whose positions and offsets all fit in an `i32`. A `RANK` of 0 serves any.
    template <u32 M, u32 RANK> Offsets<M> of_rank(u64 position) const {
        if constexpr (RANK == 0) return operator()<M>(position);
        u32 rest = position, sums[M] = {};
#pragma unroll
        for (u32 loop = 1; loop <= RANK; loop++) {
            const u32 turns = loop == RANK ? rest : loops[loop - 1].size.split(rest);
#pragma unroll
            for (u32 tensor = 0; tensor < M; tensor++) sums[tensor] += turns * u32(loops[loop - 1].strides[tensor]);
        }
        Offsets<M> wide;
#pragma unroll
        for (u32 tensor = 0; tensor < M; tensor++) wide.at[tensor] = i64(i32(sums[tensor]));
        return wide;
    }

    template <u32 M, class Index> Offsets<M> offsets(Index position) const {
        Offsets<M> sums = {};
        const auto add = [&](u32 loop, Index turns) {
#pragma unroll
            for (u32 tensor = 0; tensor < M; tensor++) sums.at[tensor] += turns * loops[loop].strides[tensor];
        };
#pragma unroll 1
        for (u32 loop = 0; loop + 1 < u32(rank); loop++) add(loop, loops[loop].size.split(position));
        add(rank - 1, position);
        return sums;
    }
};
