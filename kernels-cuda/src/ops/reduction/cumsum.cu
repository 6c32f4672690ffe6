// `cumsum` of a dense `[outer, len, inner]` tensor, perhaps in place. A first launch sums the parts of long slices.
#include "collective/team.cuh"
#include "layout/walk.cuh"
#include "types/data.cuh"

constexpr u32 RUN = 4;

struct Cumsum {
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

template <class T, class Element> __global__ void __launch_bounds__(THREADS) cumsum(const __grid_constant__ Cumsum p) {
    using Sum = Total<T>;
    const auto add = [](Sum a, Sum b) { return plus(a, b); };
    u32 block = blockIdx.x;
    const u32 part = p.parts.split(block), member = p.teams.member(), members = p.teams.members;
    const u64 slice = p.teams.slice(block), stride = p.inner.value;
    u64 outer = slice;
    const u64 column = p.inner.split(outer), start = outer * p.len * stride + column;
    const u64 begin = part * p.part_len, end = smaller(p.len, begin + p.part_len), own_end = slice < p.slices ? end : 0;
    Sum* totals = static_cast<Sum*>(p.totals) + smaller(slice, p.slices - 1) * p.parts.value;
    await_earlier_kernels();

    Sum carry = 0;
    if (p.only_totals) {
#pragma unroll 8
        for (u64 at = begin + member; at < own_end; at += members) carry = add(carry, p.input.get<T, Element>(start + at * stride));
        carry = p.teams.merged(carry, add);
        if (member == 0 && slice < p.slices) totals[part] = carry;
        return;
    }
    for (u32 earlier = member; earlier < part; earlier += members) carry = add(carry, totals[earlier]);
    carry = p.teams.merged(carry, add);

    for (u64 tile = begin; tile < end; tile += RUN * members) {
        const u64 first = tile + RUN * member;
        Sum run[RUN];
#pragma unroll
        for (u32 i = 0; i < RUN; i++) run[i] = first + i < own_end ? p.input.get<T, Element>(start + (first + i) * stride) : 0;
#pragma unroll
        for (u32 i = 1; i < RUN; i++) run[i] = add(run[i - 1], run[i]);
        Sum before = carry, total = run[RUN - 1];
        for (u32 step = 1; step < members; step *= 2) {
            const Sum other = p.teams.partner(total, step);
            if ((member & step) != 0) before = add(before, other);
            total = add(total, other);
        }
#pragma unroll
        for (u32 i = 0; i < RUN; i++) {
            if (first + i < own_end) p.out.set<Element>(start + (first + i) * stride, add(before, run[i]));
        }
        carry = add(carry, total);
    }
}
