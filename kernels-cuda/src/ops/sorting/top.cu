// `sort` and `topk`: the steps before and after `collective/sort.cuh`.
#include "collective/sort.cuh"
#include "layout/loops.cuh"
#include "types/data.cuh"

struct Top {
    Data input;
    Data values;
    i64* indices;
    void* entries;
    u64 descending;
    u64 stride;  // along a slice of the input
    Divisor len;  // of a slice of the entries
    u64 out_stride;
    Loops<2> slices;  // the outputs, and the input
};

template <class Key> __global__ void __launch_bounds__(THREADS) rank_elements(const __grid_constant__ Top p) {
    u64 slice = thread_number();
    const u64 index = p.len.split(slice);
    await_earlier_kernels();
    if (slice >= p.slices.count) return;
    const u64 offset = p.slices(slice)[1] + index * p.stride;
    const Key key = with_element(p.input.code, [&](auto element) -> Key {
        if constexpr (IS_COMPLEX<decltype(element)>) return 0;
        else return sort_key(p.input.elements<decltype(element)>()[offset]);
    });
    static_cast<Entry<Key>*>(p.entries)[thread_number()] = {p.descending ? ~key : key, Key(index)};
}

template <class Key, u32 WIDTH> __global__ void __launch_bounds__(THREADS) take_ranked(const __grid_constant__ Top p) {
    u64 slice = thread_number();
    const u64 place = p.len.split(slice);
    await_earlier_kernels();
    if (slice >= p.slices.count) return;
    const Offsets<2> start = p.slices(slice);
    const u64 index = static_cast<const Entry<Key>*>(p.entries)[thread_number()].index, to = start[0] + place * p.out_stride;
    p.values.elements<Word<WIDTH>>()[to] = p.input.elements<Word<WIDTH>>()[start[1] + index * p.stride];
    p.indices[to] = index;
}
