// A block splits into teams, each of which works on one slice of a tensor.
#pragma once
#include "types/prelude.cuh"

// Neighbouring threads read neighbouring elements, so they are teammates if those are in one slice.
struct Teams {
    u32 members;   // a power of two
    u32 distance;  // between teammates: 1, or the number of teams

    u32 member() const { return threadIdx.x >> (__ffs(distance) - 1) & (members - 1); }

    // The slice of this thread's team, in the `block`-th block.
    u64 slice(u64 block) const {
        const u32 shift = __ffs(members) - 1;
        return block * (THREADS >> shift) + (distance == 1 ? threadIdx.x >> shift : threadIdx.x & (distance - 1));
    }

    // The value of the teammate whose number differs in the bit `step`. The whole block must call it.
    template <class T> T partner(T value, u32 step) const {
        constexpr u32 WORDS = div_ceil<u32>(sizeof(T), 4);
        __shared__ u32 exchange[WORDS][THREADS];
        u32 words[WORDS] = {};
        memcpy(words, &value, sizeof(T));
        if (step * distance < WARP) {
#pragma unroll
            for (u32 i = 0; i < WORDS; i++) words[i] = __shfl_xor_sync(ALL_LANES, words[i], step * distance);
        } else {
#pragma unroll
            for (u32 i = 0; i < WORDS; i++) exchange[i][threadIdx.x] = words[i];
            __syncthreads();
#pragma unroll
            for (u32 i = 0; i < WORDS; i++) words[i] = exchange[i][threadIdx.x ^ step * distance];
            __syncthreads();
        }
        memcpy(&value, words, sizeof(T));
        return value;
    }

    // Every member gets the whole team's values, merged.
    template <class T, class Merge> T merged(T value, Merge merge) const {
#pragma unroll 1
        for (u32 step = 1; step < members; step *= 2) value = merge(value, partner(value, step));
        return value;
    }

    template <class T> T sum(T value) const {
        return merged(value, [](T a, T b) { return a + b; });
    }
};
