// Each element of an output as a function of the operands' elements at the same position.
#pragma once
#include "gpu/status.cuh"
#include "layout/loops.cuh"
#include "types/data.cuh"

constexpr u32 MAX_OPERANDS = 7;

// The output is the first operand.
struct Map {
    Data operands[MAX_OPERANDS];
    u64 repeated;  // a bit for each operand that has one element for all the lanes of a pack
    Reporter reporter;
    Loops<MAX_OPERANDS> loops;  // over packs
};

// A function whose integer divisor must not be zero derives from this.
struct Divides {};

struct Same {
    template <class T> T operator()(T value) const { return value; }
};

template <u32... I> struct Sequence {};
template <u32 N, u32... I> struct UpTo : UpTo<N - 1, N, I...> {};
template <u32... I> struct UpTo<0, I...> : Sequence<I...> {};

// One operand's share of a thread's work. Loading it waits for nothing, so all of a thread's loads overlap.
template <class Element, class T, u32 LANES, u32 ROUNDS> struct Share {
    static constexpr bool IS_LOADED = !IS_SAME<Element, Any> && !IS_SAME<Element, Constant> && !IS_SAME<Element, Position>;
    using Packed = Pack<Choose<IS_LOADED, Element, u8>, LANES>;

    const Data& data;
    bool is_repeated;
    u64 offsets[ROUNDS];
    Packed packs[ROUNDS];

    template <u32 N>
    Share(const Map& p, u32 operand, const Offsets<N> (&all)[ROUNDS])
        : data(p.operands[operand]), is_repeated(LANES == 1 || (p.repeated >> operand & 1) != 0) {
#pragma unroll
        for (u32 round = 0; round < ROUNDS; round++) {
            offsets[round] = all[round][operand];
            if constexpr (IS_LOADED) {
                const Element* first = data.elements<Element>() + offsets[round];
                if (is_repeated) packs[round].at[0] = *first;
                else packs[round] = *reinterpret_cast<const Packed*>(first);
            }
        }
    }

    auto operator()(u32 round, u32 lane) const {
        if constexpr (IS_LOADED) return cast<T>(is_repeated ? packs[round].at[0] : packs[round].at[lane]);
        else if constexpr (IS_SAME<Element, Position>) return i64(data.bits + offsets[round] + (is_repeated ? 0 : lane));
        else return data.get<T, Element>(offsets[round]);
    }
};

template <class Function, class... T> auto apply(const Map& p, T... values) {
    if constexpr (__is_base_of(Divides, Function) && (IS_INTEGER<T> && ...)) {
        const i64 operands[] = {values...};
        if (operands[1] == 0) p.reporter.report(DIVISION_BY_ZERO, 0);
    }
    return Function{}(values...);
}

template <class Function, class T, u32 LANES, u32 ROUNDS, u32 RANK, class Out, class... In, u32... OPERAND>
void map_packs(const Map& p, Sequence<OPERAND...>) {
    const u64 first = u64(blockIdx.x) * THREADS * ROUNDS + threadIdx.x;
    Offsets<1 + sizeof...(In)> offsets[ROUNDS];
    // Spare rounds redo the last pack, since a branch would make each load wait for the one before.
#pragma unroll
    for (u32 round = 0; round < ROUNDS; round++) {
        offsets[round] = p.loops.of_rank<1 + sizeof...(In), RANK>(smaller(first + round * THREADS, p.loops.count - 1));
    }
    await_earlier_kernels();
    const auto finish = [&](const auto&... shares) {
#pragma unroll
        for (u32 round = 0; round < ROUNDS; round++) {
            if (first + round * THREADS >= p.loops.count) return;
            if constexpr (LANES == 1) {
                p.operands[0].set<Out>(offsets[round][0], apply<Function>(p, shares(round, 0)...));
            } else {
                Pack<Out, LANES> pack;
#pragma unroll
                for (u32 lane = 0; lane < LANES; lane++) pack.at[lane] = cast<Out>(apply<Function>(p, shares(round, lane)...));
                *reinterpret_cast<Pack<Out, LANES>*>(p.operands[0].elements<Out>() + offsets[round][0]) = pack;
            }
        }
    };
    finish(Share<In, T, LANES, ROUNDS>(p, OPERAND, offsets)...);
}

// A thread takes `ROUNDS` packs of `LANES` neighbours, and computes in `T`.
template <class Function, class T, u32 LANES, u32 ROUNDS, u32 RANK, class Out, class... In>
__global__ void __launch_bounds__(THREADS) map(const __grid_constant__ Map p) {
    map_packs<Function, T, LANES, ROUNDS, RANK, Out, In...>(p, UpTo<sizeof...(In)>{});
}
