// Aligned packs of float16, bfloat16 or float32, moved as one word.
#pragma once
#include "types/intrinsics.cuh"

// The elements in 16 bytes.
template <class Element> constexpr u32 FULL_LANES = 16 / sizeof(Element);

// A pack stays in whole registers until it is used, so that a load waits for nothing.
template <class Element, u32 LANES> struct Packed {
    using Bits = Word<sizeof(Element) * LANES>;

    Bits bits;

    static Packed load(const Element* first) { return {*reinterpret_cast<const Bits*>(first)}; }

    static Packed load_or_zeros(const Element* first, bool exists) { return exists ? load(first) : Packed{}; }

    float operator[](u32 lane) const {
        Element elements[LANES];
        memcpy(elements, &bits, sizeof(bits));
        return widen(elements[lane]);
    }
};

template <class Element, u32 LANES> void store_pack(Element* first, const float (&values)[LANES]) {
    if constexpr (LANES == 1) {
        *first = narrow<Element>(values[0]);
    } else {
        u32 words[LANES * sizeof(Element) / 4];
#pragma unroll
        for (u32 i = 0; i < sizeof(words) / 4; i++) {
            if constexpr (IS_SAME<Element, float>) words[i] = __float_as_uint(values[i]);
            else words[i] = narrow_pair<Element>(values[2 * i], values[2 * i + 1]);
        }
        Word<sizeof(words)> bits;
        memcpy(&bits, words, sizeof(bits));
        *reinterpret_cast<decltype(bits)*>(first) = bits;
    }
}
