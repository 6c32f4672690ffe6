// Running totals of a dense `[outer, len, inner]` tensor, perhaps in place. A first launch totals the parts of long slices.
#include "collective/team.cuh"
#include "layout/walk.cuh"
#include "types/data.cuh"

constexpr u32 RUN = 4;

struct Sum {
    template <class T> static T identity() { return 0; }
    template <class T> static T combine(T a, T b) { return plus(a, b); }
};

struct Product {
    template <class T> static T identity() { return 1; }
    template <class T> static T combine(T a, T b) { return times(a, b); }
};

struct LogSumExp {
    template <class T> static T identity() { return -infinity<T>(); }

    static double combine(double a, double b) {
        const double most = greater(a, b), least = lesser(a, b);
        return most == least && isinf(most) ? most : most + log1p(exp(least - most));
    }
};

struct Scan {
    Data input;
    Data out;
    void* totals;
    u64 slices;
    u64 len;
    Divisor inner;
    u64 part_len;
    Divisor parts;
    u64 only_totals;
    Teams teams;
};

template <class Operation, class T, class Element>
__global__ void __launch_bounds__(THREADS) running_total(const __grid_constant__ Scan p) {
    using State = Total<T>;
    const auto combine = [](State a, State b) { return Operation::combine(a, b); };
    u32 block = blockIdx.x;
    const u32 part = p.parts.split(block), member = p.teams.member(), members = p.teams.members;
    const u64 slice = p.teams.slice(block), stride = p.inner.value;
    u64 outer = slice;
    const u64 column = p.inner.split(outer), start = outer * p.len * stride + column;
    const u64 begin = part * p.part_len, end = smaller(p.len, begin + p.part_len), own_end = slice < p.slices ? end : 0;
    State* totals = static_cast<State*>(p.totals) + smaller(slice, p.slices - 1) * p.parts.value;
    await_earlier_kernels();

    const T identity = Operation::template identity<T>();
    State carry = identity;
    if (p.only_totals) {
#pragma unroll 8
        for (u64 at = begin + member; at < own_end; at += members) carry = combine(carry, p.input.get<T, Element>(start + at * stride));
        carry = p.teams.merged(carry, combine);
        if (member == 0 && slice < p.slices) totals[part] = carry;
        return;
    }
    for (u32 earlier = member; earlier < part; earlier += members) carry = combine(carry, totals[earlier]);
    carry = p.teams.merged(carry, combine);

    for (u64 tile = begin; tile < end; tile += RUN * members) {
        const u64 first = tile + RUN * member;
        State run[RUN];
#pragma unroll
        for (u32 i = 0; i < RUN; i++) run[i] = first + i < own_end ? p.input.get<T, Element>(start + (first + i) * stride) : identity;
#pragma unroll
        for (u32 i = 1; i < RUN; i++) run[i] = combine(run[i - 1], run[i]);
        State before = carry, total = run[RUN - 1];
        for (u32 step = 1; step < members; step *= 2) {
            const State other = p.teams.partner(total, step);
            if ((member & step) != 0) before = combine(before, other);
            total = combine(total, other);
        }
#pragma unroll
        for (u32 i = 0; i < RUN; i++) {
            if (first + i < own_end) p.out.set<Element>(start + (first + i) * stride, combine(before, run[i]));
        }
        carry = combine(carry, total);
    }
}
