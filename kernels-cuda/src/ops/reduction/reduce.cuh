// The driver of every reduction. Long slices are cut into parts, whose states a second launch merges.
#pragma once
#include "collective/team.cuh"
#include "layout/loops.cuh"
#include "types/data.cuh"

constexpr u32 STATE_BYTES = 16;

struct Reduce {
    Data input;
    Data outs[2];
    double divisor;
    void* states;
    u64 part_len;
    Divisor parts;
    u32 merges;  // whether this is the second launch
    u32 is_aligned;  // for packs
    double len;  // the elements of a slice
    Teams teams;
    Loops<2> slices;  // the first output, and the input
    Loops<2> second;  // both outputs
    Loops<1> slice;  // over packs
};

// A `Reducer<T>` is made from its slice's first element. It has a `State`, `identity()`, a commutative `merge(state, state)`,
// `next(state, element, position)` for rising positions, and `finish(p, state, offsets)`, which writes the outputs.
template <template <class> class Reducer, class T, class Element, u32 LANES, u32 RANK>
__global__ void __launch_bounds__(THREADS) reduce(const __grid_constant__ Reduce p) {
    using State = typename Reducer<T>::State;
    static_assert(sizeof(State) <= STATE_BYTES);
    u32 block = blockIdx.x;
    const u32 part = p.merges ? 0 : p.parts.split(block), member = p.teams.member(), members = p.teams.members;
    const u64 slice = smaller(p.teams.slice(block), p.slices.count - 1), start = p.slices(slice)[1];
    State* states = static_cast<State*>(p.states) + slice * p.parts.value;
    await_earlier_kernels();

    const Reducer<T> reducer(p.slice.count == 0 ? T{} : p.input.get<T, Element>(start));
    const auto merge = [&](State a, State b) { return reducer.merge(a, b); };
    State state = reducer.identity();
    const u64 end = smaller(p.slice.count, (part + 1) * p.part_len);
    u64 at = part * p.part_len + member;
    const auto offset = [&](u64 pack) { return start + p.slice.of_rank<1, RANK>(pack)[0]; };
    if (p.merges) {
#pragma unroll 4
        for (u32 each = member; each < p.parts.value; each += members) state = merge(state, states[each]);
    } else if constexpr (IS_SAME<Element, Any>) {
#pragma unroll 1
        for (; at < end; at += members) state = reducer.next(state, p.input.get<T>(offset(at)), at);
    } else {
        constexpr u32 BATCH = LANES == 1 ? 8 : 4;
        const auto load = [&](u64 pack) { return load_pack<LANES>(p.input.elements<Element>() + offset(pack), p.is_aligned); };
        const auto add = [&](const Pack<Element, LANES>& values, u64 pack) {
#pragma unroll
            for (u32 lane = 0; lane < LANES; lane++) state = reducer.next(state, cast<T>(values.at[lane]), pack * LANES + lane);
        };
        // A batch has no branch, so that its loads overlap.
        for (; at + (BATCH - 1) * members < end; at += BATCH * members) {
            Pack<Element, LANES> batch[BATCH];
#pragma unroll
            for (u32 i = 0; i < BATCH; i++) batch[i] = load(at + i * members);
#pragma unroll
            for (u32 i = 0; i < BATCH; i++) add(batch[i], at + i * members);
        }
#pragma unroll 2
        for (; at < end; at += members) add(load(at), at);
    }
    state = p.teams.merged(state, merge);

    if (member != 0 || p.teams.slice(block) != slice) return;
    if (p.merges || p.parts.value == 1) reducer.finish(p, state, p.second(slice));
    else states[part] = state;
}
