// `sort`, `topk`, `kthvalue` and `median`: the steps before and after `collective/sort.cuh`.
#include "collective/sort.cuh"
#include "layout/loops.cuh"
#include "types/data.cuh"

struct Top {
    Data input;
    Data values;
    i64* indices;  // or null, for `select_ranked`
    void* entries;
    u64 descending;
    u64 stride;  // along a slice of the input
    Divisor len;  // of a slice of the entries
    u64 out_stride;
    u64 rank;  // for `select_ranked`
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

// Takes the entry at `rank` from each slice. If more were kept, all were, and the first NaN among them goes before it.
template <class Key, u32 WIDTH> __global__ void __launch_bounds__(THREADS) select_ranked(const __grid_constant__ Top p) {
    await_earlier_kernels();
    if (thread_number() >= p.slices.count) return;
    const Offsets<2> start = p.slices(thread_number());
    const Entry<Key>* entries = static_cast<const Entry<Key>*>(p.entries) + thread_number() * p.len.value;
    const Entry<Key> last = entries[p.len.value - 1];
    u64 place = p.rank;
    if (p.len.value > p.rank + 1 && isnan(p.input.get<double, Any>(start[1] + last.index * p.stride))) {
        place = 0;
        for (u64 end = p.len.value - 1; place < end;) {
            const u64 middle = place + (end - place) / 2;
            if (entries[middle].key == last.key) end = middle;
            else place = middle + 1;
        }
    }
    const u64 index = entries[place].index;
    p.values.elements<Word<WIDTH>>()[start[0]] = p.input.elements<Word<WIDTH>>()[start[1] + index * p.stride];
    if (p.indices != nullptr) p.indices[start[0]] = index;
}
