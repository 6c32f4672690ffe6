// Softmax and layer norm of slices that fit in a team's registers, in a dense `[outer, len, inner]` tensor.
#include "collective/team.cuh"
#include "layout/walk.cuh"
#include "types/data.cuh"

struct Held {
    Data input;  // may be the output
    Data out;
    u64 slices;
    u64 len;
    Divisor inner;
    Teams teams;
    u64 is_aligned;  // for packs
    // For layer norm.
    Data weight, bias, mean, rstd;
    double eps;
};

// One thread's part of a slice: `PACKS` packs of `LANES` neighbours.
template <class T, class Element, u32 LANES, u32 PACKS> struct Part {
    using Packed = Pack<Element, LANES>;

    const Held& p;
    u64 slice, start;
    u32 len;
    T values[PACKS * LANES];

    explicit Part(const Held& p) : p(p), slice(p.teams.slice(blockIdx.x)), len(slice < p.slices ? p.len : 0) {
        u64 outer = slice;
        start = p.inner.split(outer);
        start += outer * p.len * p.inner.value;
        await_earlier_kernels();
        Packed packs[PACKS];
#pragma unroll
        for (u32 i = 0; i < PACKS; i++) {
            if (position(i * LANES) < len) packs[i] = load_pack<LANES>(pack(p.input, i), p.is_aligned);
        }
#pragma unroll
        for (u32 i = 0; i < PACKS * LANES; i++) values[i] = position(i) < len ? cast<T>(packs[i / LANES].at[i % LANES]) : 0;
    }

    u32 position(u32 i) const { return (i / LANES * p.teams.members + p.teams.member()) * LANES + i % LANES; }

    Element* pack(const Data& data, u32 i) const { return data.elements<Element>() + start + position(i * LANES) * p.inner.value; }

    // Merges `term(i)` over every thread's `values[i]` that is in the slice.
    template <class Term, class Merge> T merged(T identity, Term term, Merge merge) const {
#pragma unroll
        for (u32 i = 0; i < PACKS * LANES; i++) {
            if (position(i / LANES * LANES) < len) identity = merge(identity, term(i));
        }
        return p.teams.merged(identity, merge);
    }

    template <class Term> T sum(Term term) const {
        return merged(0, term, [](T a, T b) { return a + b; });
    }

    template <class Result> void store(Result result) const {
#pragma unroll
        for (u32 i = 0; i < PACKS; i++) {
            if (position(i * LANES) >= len) return;
            Packed packed;
#pragma unroll
            for (u32 lane = 0; lane < LANES; lane++) packed.at[lane] = cast<Element>(result(i * LANES + lane));
            if (p.is_aligned) *reinterpret_cast<Packed*>(pack(p.out, i)) = packed;
#pragma unroll
            for (u32 lane = 0; lane < LANES && !p.is_aligned; lane++) pack(p.out, i)[lane] = packed.at[lane];
        }
    }
};

// A NaN may be passed over in the search for the peak, since it reaches every result through the sum.
template <class T, class Element, u32 LANES, u32 PACKS, bool LOGARITHM>
__global__ void __launch_bounds__(THREADS) softmax(const __grid_constant__ Held p) {
    Part<T, Element, LANES, PACKS> part(p);
    T* const x = part.values;
    const T peak = part.merged(-infinity<T>(), [&](u32 i) { return x[i]; }, [](T a, T b) { return fmax(a, b); });
    if constexpr (LOGARITHM) {
        const T shift = log(part.sum([&](u32 i) { return exp(x[i] - peak); }));
        part.store([&](u32 i) { return x[i] - peak - shift; });
    } else {
        const T scale = 1 / part.sum([&](u32 i) { return x[i] = exp(x[i] - peak); });
        part.store([&](u32 i) { return x[i] * scale; });
    }
}

// `Parameter` is the element type of the weight, the bias and the statistics.
template <class T, class Element, u32 LANES, u32 PACKS, class Parameter>
__global__ void __launch_bounds__(THREADS) layer_norm(const __grid_constant__ Held p) {
    Part<T, Element, LANES, PACKS> part(p);
    T* const x = part.values;
    const T share = T(1) / p.len, centre = part.sum([&](u32 i) { return x[i] * share; });
    // The deviations' own mean makes up for a rounded centre.
    const T error = part.sum([&](u32 i) { return x[i] -= centre; }) * share;
    const T rstd = 1 / sqrt(part.sum([&](u32 i) { return x[i] -= error, x[i] * x[i]; }) * share + T(p.eps));
    const auto parameter = [&](const Data& data, u32 i, T otherwise) {
        return data.code == ABSENT ? otherwise : data.get<T, Parameter>(part.position(i));
    };
    // All are loaded before any result is stored, so that the loads overlap.
#pragma unroll
    for (u32 i = 0; i < PACKS * LANES; i++) {
        if (part.position(i / LANES * LANES) < part.len) x[i] = x[i] * rstd * parameter(p.weight, i, 1) + parameter(p.bias, i, 0);
    }
    part.store([&](u32 i) { return x[i]; });
    if (p.teams.member() == 0 && part.slice < p.slices) {
        p.mean.set<Parameter>(part.slice, p.len == 0 ? 0 : centre + error);
        p.rstd.set<Parameter>(part.slice, rstd);
    }
}
