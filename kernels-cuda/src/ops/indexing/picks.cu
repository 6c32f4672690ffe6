// Moving elements between a plain tensor and the places in another that an index names.
#include "collective/sort.cuh"
#include "gpu/status.cuh"
#include "layout/loops.cuh"
#include "types/data.cuh"

constexpr u64 NOWHERE = ~0ull;

struct Picks {
    Data plain;
    Data index;
    Data indexed;
    u64 size;  // and stride, of the indexed dim
    u64 stride;
    u64 wraps;  // whether a negative index counts from the end
    u64 adds;  // for `add_offsets`: whether there are offsets to add to
    Data alpha;
    void* entries;
    Reporter reporter;
    Loops<3> picks;  // the plain tensor, the index, and the indexed tensor at position 0 of its dim
    Loops<3> run;  // for puts: the loops along which the index stays the same

    // The offset along the indexed dim that the index names, or `NOWHERE`.
    u64 named(u64 index_offset) const {
        const i64 given = index.integer(index_offset);
        const u64 position = u64(given) + (wraps && given < 0 ? size : 0);
        if (position < size) return position * stride;
        reporter.report(INDEX_OUT_OF_RANGE, index_offset, given, size);
        return NOWHERE;
    }
};

template <u32 WIDTH> __global__ void __launch_bounds__(THREADS) take(const __grid_constant__ Picks p) {
    const Offsets<3> at = p.picks(smaller(thread_number(), p.picks.count - 1));
    await_earlier_kernels();
    if (thread_number() >= p.picks.count) return;
    const u64 offset = p.named(at[1]);
    p.plain.elements<Word<WIDTH>>()[at[0]] = offset == NOWHERE ? 0 : p.indexed.elements<Word<WIDTH>>()[at[2] + offset];
}

// Sums several indices into one of offsets, the plain tensor. A bad index counts as 0.
__global__ void __launch_bounds__(THREADS) add_offsets(const __grid_constant__ Picks p) {
    await_earlier_kernels();
    if (thread_number() >= p.picks.count) return;
    const u64 offset = p.named(p.picks(thread_number())[1]);
    u64& sum = p.plain.elements<u64>()[thread_number()];
    sum = (p.adds ? sum : 0) + (offset == NOWHERE ? 0 : offset);
}

// Puts are sorted by their target, so that those to one place happen in the index's order, with no atomics.
template <class Key> __global__ void __launch_bounds__(THREADS) list_targets(const __grid_constant__ Picks p) {
    await_earlier_kernels();
    if (thread_number() >= p.picks.count) return;
    const Offsets<3> at = p.picks(thread_number());
    const u64 offset = p.named(at[1]);
    static_cast<Entry<Key>*>(p.entries)[thread_number()] = {Key(offset == NOWHERE ? NOWHERE : at[2] + offset), Key(thread_number())};
}

// Calls `visit(entries, entry, key, offsets along the run)` for each element of each put to a good index.
template <class Key, class Visit> void each_put(const Picks& p, Divisor run_len, Visit visit) {
    const Entry<Key>* entries = static_cast<const Entry<Key>*>(p.entries);
    u64 entry = thread_number();
    const Offsets<3> along = p.run(run_len.split(entry));
    await_earlier_kernels();
    if (entry < p.picks.count && entries[entry].key != Key(NOWHERE)) visit(entries, entry, entries[entry].key, along);
}

struct Puts {
    Picks picks;
    Divisor run_len;
};

// The last put to a place wins.
template <class Key, class T, class Element> __global__ void __launch_bounds__(THREADS) put(const __grid_constant__ Puts puts) {
    const Picks& p = puts.picks;
    each_put<Key>(p, puts.run_len, [&](const Entry<Key>* entries, u64 entry, Key key, Offsets<3> along) {
        if (entry + 1 < p.picks.count && entries[entry + 1].key == key) return;
        p.indexed.set<Element>(key + along[2], p.plain.get<T, Element>(p.picks(entries[entry].index)[0] + along[0]));
    });
}

// The first put to a place makes the whole sum.
template <class Key, class T, class Element> __global__ void __launch_bounds__(THREADS) accumulate(const __grid_constant__ Puts puts) {
    const Picks& p = puts.picks;
    each_put<Key>(p, puts.run_len, [&](const Entry<Key>* entries, u64 entry, Key key, Offsets<3> along) {
        if (entry != 0 && entries[entry - 1].key == key) return;
        const T alpha = p.alpha.get<T, Constant>();
        T sum = p.indexed.get<T, Element>(key + along[2]);
        for (; entry < p.picks.count && entries[entry].key == key; entry++) {
            sum = plus(sum, times(alpha, p.plain.get<T, Element>(p.picks(entries[entry].index)[0] + along[0])));
        }
        p.indexed.set<Element>(key + along[2], sum);
    });
}

enum Reduce : u64 { SUM, PRODUCT, MEAN, MAX, MIN };

struct Reductions {
    Puts puts;
    Reduce reduce;
    u64 includes_self;

    template <class T> T combine(T a, T b) const {
        return reduce == PRODUCT ? times(a, b) : reduce == MAX ? greater(a, b) : reduce == MIN ? lesser(a, b) : plus(a, b);
    }
};

// `scatter_reduce`. The first put to a place reduces them all.
template <class Key, class T, class Element> __global__ void __launch_bounds__(THREADS) reduce_puts(const __grid_constant__ Reductions r) {
    const Picks& p = r.puts.picks;
    each_put<Key>(p, r.puts.run_len, [&](const Entry<Key>* entries, u64 first, Key key, Offsets<3> along) {
        if (first != 0 && entries[first - 1].key == key) return;
        const auto value = [&](u64 entry) { return p.plain.get<T, Element>(p.picks(entries[entry].index)[0] + along[0]); };
        const u64 place = key + along[2];
        T total = r.includes_self ? r.combine(p.indexed.get<T, Element>(place), value(first)) : value(first);
        u64 end = first + 1;
        for (; end < p.picks.count && entries[end].key == key; end++) total = r.combine(total, value(end));
        const i64 count = r.reduce == MEAN ? end - first + r.includes_self : 1;
        if constexpr (IS_FLOAT<T>) {
            total = total / double(count);
        } else if constexpr (IS_INTEGER<T>) {
            // The sum wraps in the tensor's own dtype, and its mean is rounded down.
            p.indexed.set<Element>(place, total);
            const i64 sum = p.indexed.get<T, Element>(place);
            total = sum / count - (sum % count < 0);
        }
        p.indexed.set<Element>(place, total);
    });
}
