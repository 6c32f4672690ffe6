// A block writes a contiguous span of the output, in aligned packs, wherever each word comes from.
#pragma once
#include "types/prelude.cuh"

// `pack_at(k)` gives the pack that starts at word `k`, and `word_at(k)` serves the unaligned ends.
template <class W, class WordAt, class PackAt> void write_packs(W* out, u32 words, WordAt word_at, PackAt pack_at) {
    using Packed = decltype(pack_at(0));
    constexpr u32 PER_PACK = sizeof(Packed) / sizeof(W);
    constexpr u32 IN_FLIGHT = 4;

    const u32 head = smaller<u32>(words, (0 - u64(out)) % CACHE_LINE / sizeof(W));
    const u32 packs = (words - head) / PER_PACK;
    Packed* packed = reinterpret_cast<Packed*>(out + head);
    const u32 loose = threadIdx.x < head ? threadIdx.x : threadIdx.x + packs * PER_PACK;
    const W loose_word = loose < words ? word_at(loose) : W{};
#pragma unroll 1
    for (u32 first = threadIdx.x; first < packs; first += IN_FLIGHT * THREADS) {
        Packed loaded[IN_FLIGHT];
        // Spare turns reload the first pack, since a branch here would make each load wait for the one before.
        if (first + THREADS < packs) {
#pragma unroll
            for (u32 i = 0; i < IN_FLIGHT; i++) {
                loaded[i] = pack_at(head + (first + i * THREADS < packs ? first + i * THREADS : 0) * PER_PACK);
            }
        } else {
            loaded[0] = pack_at(head + first * PER_PACK);
        }
#pragma unroll
        for (u32 i = 0; i < IN_FLIGHT; i++) {
            if (first + i * THREADS < packs) stream_store(packed + first + i * THREADS, loaded[i]);
        }
    }
    if (loose < words) out[loose] = loose_word;
}

// Builds each pack in registers, a word at a time.
template <class W, class WordAt> void write_words(W* out, u32 words, WordAt word_at) {
    constexpr u32 PER_PACK = smaller<u32>(4, 16 / sizeof(W));
    write_packs(out, words, word_at, [&](u32 k) {
        Pack<W, PER_PACK> pack;
#pragma unroll
        for (u32 i = 0; i < PER_PACK; i++) pack.at[i] = word_at(k + i);
        return pack;
    });
}

// Loads 16 bytes from any address. It touches only the aligned 4-byte words that hold them.
inline uint4 load_unaligned(const void* address) {
    const u32 shift = u64(address) % 4 * 8;
    const u32* words = reinterpret_cast<const u32*>(u64(address) & ~3ull);
    u32 word[5];
#pragma unroll
    for (u32 i = 0; i < 4; i++) word[i] = __ldg(words + i);
    word[4] = __ldg(words + (shift == 0 ? 3 : 4));
    return {__funnelshift_r(word[0], word[1], shift), __funnelshift_r(word[1], word[2], shift),
            __funnelshift_r(word[2], word[3], shift), __funnelshift_r(word[3], word[4], shift)};
}

// For words of one or two bytes in contiguous rows of at least 16 bytes, so that a pack spans two rows at most.
// `address_of(k)` locates word `k`, and `left_in_row(k)` counts it and the words after it in its row.
template <class W, class AddressOf, class LeftInRow>
void write_long_rows(W* out, u32 words, AddressOf address_of, LeftInRow left_in_row) {
    constexpr u32 PER_PACK = 16 / sizeof(W), PER_U32 = PER_PACK / 4;
    const auto word_at = [&](u32 k) { return __ldg(address_of(k)); };
    write_packs(out, words, word_at, [&](u32 k) {
        const W* row = address_of(k);
        const u32 left = smaller<u64>(left_in_row(k), PER_PACK);
        if (left == PER_PACK) return load_unaligned(row);
        const W* next_row = address_of(k + left) - left;
        u32 part[4] = {};
#pragma unroll
        for (u32 i = 0; i < PER_PACK; i++) {
            part[i / PER_U32] |= u32(__ldg((i < left ? row : next_row) + i)) << (i % PER_U32 * 8 * sizeof(W));
        }
        return uint4{part[0], part[1], part[2], part[3]};
    });
}
