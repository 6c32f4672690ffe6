// From a tile's sums to the output. They pass through shared memory, so that stores are wide and contiguous, and so
// that the blocks of a split-K cluster can each add up a share of the tile, always in the same order.
#pragma once
#include "gemm/load.cuh"

constexpr u32 MAX_SPLITS = 8;
// Spare floats in each staged row, which spread a warp's stores over the banks.
constexpr u32 STAGING_PAD = 8;

// One sum, in plain float32.
template <bool SPREADS> __noinline__ float plain_sum(const Convolution& p, u32 group, u32 m, u32 n) {
    const Pixels<float, SPREADS> a = {p, group};
    const Filters<float> b = {p, group};
    float sum = 0;
#pragma unroll 1
    for (u32 k = 0; k < p.k && sum == sum; k++) {
        u32 a_offset, b_offset;
        const bool exists = a.locate(a.row(m), a.column(k), a_offset);
        b.locate(b.row(n), b.column(k), b_offset);
        sum += (exists ? a.elements()[a_offset] : 0) * b.elements()[b_offset];
    }
    return sum;
}

// A thread finishes packs of `LANES` neighbouring filters. With more than one lane, the output and the residual are
// channels-last and aligned.
template <class Element, u32 M, u32 N, u32 BLOCK, u32 LANES, bool SPLITS> struct Epilogue {
    static constexpr u32 PITCH = N + STAGING_PAD, PACKS = M * N / LANES;
    static constexpr u32 BATCH = smaller(div_ceil(PACKS, BLOCK), SPLITS ? 1u : 4u);
    static_assert(N <= BLOCK);
    using Floats = Pack<float, smaller(LANES, 4u)>;

    struct Slot {
        u32 row, column;
        bool exists;
    };

    const Convolution& p;
    u32 group, first_m, first_n, splits;
    u32 next_pack, end_pack;
    Element bias;
    Packed<Element, LANES> residuals[BATCH];

    // Starts loading the bias and the first residuals, which then arrive during the main loop.
    Epilogue(const Convolution& p, u32 group, u32 first_m, u32 first_n, u32 split, u32 splits)
        : p(p), group(group), first_m(first_m), first_n(first_n), splits(splits) {
        const u32 share = SPLITS ? div_ceil(PACKS, splits) : PACKS;
        next_pack = split * share + threadIdx.x;
        end_pack = smaller(PACKS, (split + 1) * share);
        const bool has_bias = p.bias != nullptr && threadIdx.x < N && first_n + threadIdx.x < p.n;
        bias = has_bias ? static_cast<const Element*>(p.bias)[group * p.n + first_n + threadIdx.x] : Element{};
        load_residuals(next_pack);
    }

    Slot slot(u32 pack) const {
        const bool is_by_columns = LANES == 1 && p.out.channel != 1;
        const u32 row = is_by_columns ? pack % M : pack / (N / LANES);
        const u32 column = is_by_columns ? pack / M : pack % (N / LANES) * LANES;
        return {row, column, pack < end_pack && first_m + row < p.m && first_n + column < p.n};
    }

    Element* address(const Image& image, Slot at) const {
        const u32 m = first_m + at.row, channel = group * p.n + first_n + at.column;
        return image.elements<Element>() + (LANES > 1 ? m * image.x + channel : image.offset(p.window.pixel(m), channel));
    }

    void load_residuals(u32 first_pack) {
#pragma unroll
        for (u32 i = 0; i < BATCH; i++) {
            const Slot at = slot(first_pack + i * BLOCK);
            residuals[i] = Packed<Element, LANES>::load_or_zeros(address(p.residual, at), p.residual.data != nullptr && at.exists);
        }
    }

    // The bias follows the tile, as one more row.
    template <class Tile> void stage(float* staged, const Tile& tile, u32 warp_row, u32 warp_column) const {
        float* first = staged + (warp_row + lane() / 4) * PITCH + warp_column + lane() % 4 * 2;
        tile.for_each_tile([&](u32 i, u32 j) {
            const float(&sums)[4] = tile.sums[i][j];
            *reinterpret_cast<Pack<float, 2>*>(first + 16 * i * PITCH + 8 * j) = {sums[0], sums[1]};
            *reinterpret_cast<Pack<float, 2>*>(first + (16 * i + 8) * PITCH + 8 * j) = {sums[2], sums[3]};
        });
        if (threadIdx.x < N) staged[M * PITCH + threadIdx.x] = widen(bias);
    }

    static Pack<float, LANES> read(const float* first) {
        Pack<float, LANES> values;
#pragma unroll
        for (u32 i = 0; i < sizeof(values) / sizeof(Floats); i++) {
            const Floats part = reinterpret_cast<const Floats*>(first)[i];
            memcpy(values.at + 4 * i, &part, sizeof(part));
        }
        return values;
    }

    Pack<float, LANES> total(const float* own) const {
        if constexpr (!SPLITS) {
            return read(own);
        } else {
            Pack<float, LANES> parts[MAX_SPLITS] = {};
#pragma unroll
            for (u32 rank = 0; rank < MAX_SPLITS; rank++) {
                if (rank < splits) parts[rank] = read(in_block(rank, own));
            }
#pragma unroll
            for (u32 i = LANES; i < MAX_SPLITS * LANES; i++) parts[0].at[i % LANES] += parts[i / LANES].at[i % LANES];
            return parts[0];
        }
    }

    // `mend(sum, m, n)` sees each sum first.
    template <class... Steps, class Mend> void store(const float* staged, Mend mend) {
#pragma unroll 1
        for (; next_pack < end_pack; next_pack += BATCH * BLOCK) {
            Packed<Element, LANES> current[BATCH];
#pragma unroll
            for (u32 i = 0; i < BATCH; i++) current[i] = residuals[i];
            load_residuals(next_pack + BATCH * BLOCK);
#pragma unroll
            for (u32 i = 0; i < BATCH; i++) {
                const Slot at = slot(next_pack + i * BLOCK);
                if (!at.exists) continue;
                const Pack<float, LANES> sums = total(staged + at.row * PITCH + at.column);
                const Pack<float, LANES> biases = read(staged + M * PITCH + at.column);
                float results[LANES];
#pragma unroll
                for (u32 lane = 0; lane < LANES; lane++) {
                    const float sum = mend(sums.at[lane], first_m + at.row, first_n + at.column + lane);
                    const float input = sum + biases.at[lane] + current[i][lane];
                    results[lane] = evaluate<Element, Steps...>(&input, p.constants);
                }
                store_pack(address(p.out, at), results);
            }
        }
    }
};
