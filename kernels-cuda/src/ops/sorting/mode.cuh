// What the kernels of `mode` share: where each slice and its two results are.
#pragma once
#include "collective/block.cuh"
#include "layout/walk.cuh"
#include "types/element.cuh"

template <class T> T canonical(T value) { return value; }
inline Bool canonical(Bool value) { return {value.byte != 0}; }

struct Mode {
    const void* input;
    void* values;
    i64* indices;
    u64 slices;
    u64 len;
    u64 stride;
    Walk input_walk, indices_walk;

    template <class T> const T* slice(u64 s) const { return static_cast<const T*>(input) + input_walk.offset(s); }
    i64& index(u64 s) const { return indices[indices_walk.offset(s)]; }

    // The value is the element itself, not its key, so a zero keeps its sign and a NaN its payload.
    template <class T> void write(u64 s, const T* slice, u64 position) const {
        static_cast<T*>(values)[s] = canonical(slice[position * stride]);
        index(s) = position;
    }
};

template <class Key, class Count> bool beats(Count count, Key key, Count best_count, Key best_key) {
    return count > best_count || (count == best_count && key < best_key);
}
