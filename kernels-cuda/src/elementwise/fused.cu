// An expression of tensors that broadcast, in any dim orders.
#include "elementwise/expression.cuh"
#include "layout/loops.cuh"
#include "types/pack.cuh"

constexpr u32 MAX_INPUTS = 8;
constexpr u32 ROUNDS = 2;

struct FusedMap {
    void* out;
    const void* inputs[MAX_INPUTS];  // one may be the output
    u64 lane_strides[MAX_INPUTS];
    Constants constants;
    Loops<1 + MAX_INPUTS> loops;  // over packs: the output, then the inputs
};

// A thread takes `ROUNDS` packs of `LANES` neighbours. `PACKED` has a bit for each input whose lanes are one aligned
// word, and `REPEATED` for each that has one element for them all. The others are read by their `lane_strides`.
template <class Element, u32 LANES, u32 RANK, u32 INPUTS, u32 PACKED, u32 REPEATED, class... Steps>
__global__ void __launch_bounds__(THREADS) fused_map(const __grid_constant__ FusedMap p) {
    const u64 first = u64(blockIdx.x) * THREADS * ROUNDS + threadIdx.x;
    Offsets<1 + INPUTS> offsets[ROUNDS];
    // Spare rounds redo the last pack, since a branch would make each load wait for the one before.
#pragma unroll
    for (u32 round = 0; round < ROUNDS; round++) {
        offsets[round] = p.loops.of_rank<1 + INPUTS, RANK>(smaller(first + round * THREADS, p.loops.count - 1));
    }
    await_earlier_kernels();

    float values[ROUNDS][LANES][INPUTS];
#pragma unroll
    for (u32 i = 0; i < ROUNDS * INPUTS; i++) {
        const u32 round = i / INPUTS, input = i % INPUTS;
        const bool is_packed = PACKED >> input & 1;
        const u64 stride = REPEATED >> input & 1 ? 0 : p.lane_strides[input];
        const Element* elements = static_cast<const Element*>(p.inputs[input]) + offsets[round][1 + input];
        const auto pack = Packed<Element, LANES>::load_or_zeros(elements, is_packed);
#pragma unroll
        for (u32 lane = 0; lane < LANES; lane++) values[round][lane][input] = is_packed ? pack[lane] : widen(elements[lane * stride]);
    }
#pragma unroll
    for (u32 round = 0; round < ROUNDS; round++) {
        float results[LANES];
#pragma unroll
        for (u32 lane = 0; lane < LANES; lane++) results[lane] = evaluate<Element, Steps...>(values[round][lane], p.constants);
        if (first + round * THREADS < p.loops.count) store_pack(static_cast<Element*>(p.out) + offsets[round][0], results);
    }
}
