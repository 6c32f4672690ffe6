// Ways for a warp to multiply its `M` rows of a tile of A by its `N` rows of a tile of B. All keep float32 sums, laid
// out as `mma` has them.
#pragma once
#include "gemm/load.cuh"
#include "gemm/wgmma.cuh"

enum class Math {
    Fma,     // on the ordinary cores
    Mma,     // float32 operands are rounded to TF32
    Tf32x3,  // each float32 operand is the sum of two TF32 numbers, and three of the four products count
    Wgmma,
};

template <class Element, u32 M, u32 N> struct WarpTile {
    static constexpr u32 ROW_TILES = M / 16, COLUMN_TILES = N / 8;

    float sums[ROW_TILES][COLUMN_TILES][4] = {};

    template <class Visit> static void for_each_tile(Visit visit) {
#pragma unroll
        for (u32 i = 0; i < ROW_TILES; i++) {
#pragma unroll
            for (u32 j = 0; j < COLUMN_TILES; j++) visit(i, j);
        }
    }

    void finish() {}
};

// The operands of `mma` for two chunks of K. One load of B serves two tiles.
template <u32 M, u32 N> struct Fragments {
    u32 a[M / 16][4], b[N / 16][4];

    Fragments(const char* a_rows, const char* b_rows, u32 chunk) {
        const char* a_row = a_rows + swizzled(lane() % 16, chunk + lane() / 16);
        const char* b_row = b_rows + swizzled(lane() / 16 * 8 + lane() % 8, chunk + lane() / 8 % 2);
#pragma unroll
        for (u32 i = 0; i < M / 16; i++) load_matrices(a[i], a_row + 16 * i * ROW_BYTES);
#pragma unroll
        for (u32 j = 0; j < N / 16; j++) load_matrices(b[j], b_row + 16 * j * ROW_BYTES);
    }

    template <class Change> Fragments map(Change change) const {
        Fragments changed = *this;
#pragma unroll
        for (u32 i = 0; i < M / 4; i++) changed.a[i / 4][i % 4] = change(a[i / 4][i % 4]);
#pragma unroll
        for (u32 j = 0; j < N / 4; j++) changed.b[j / 4][j % 4] = change(b[j / 4][j % 4]);
        return changed;
    }

    // Adds this one's A times the other's B to tile `(i, j)`.
    template <class Element> void multiply(float (&c)[4], u32 i, const Fragments& other, u32 j) const {
        mma<Element>(c, a[i], other.b[j / 2][j % 2 * 2], other.b[j / 2][j % 2 * 2 + 1]);
    }
};

template <Math MATH, class Element, u32 M, u32 N> struct Multiplier;

template <class Element, u32 M, u32 N> struct Multiplier<Math::Fma, Element, M, N> : WarpTile<Element, M, N> {
    void multiply(const char* a_rows, const char* b_rows) {
        using Chunk = Packed<Element, FULL_LANES<Element>>;
        const auto read = [](const char* at) { return Chunk::load(reinterpret_cast<const Element*>(at)); };
#pragma unroll 4
        for (u32 chunk = 0; chunk < ROW_CHUNKS; chunk++) {
            Chunk a[M / 8], b[N / 4];
#pragma unroll
            for (u32 i = 0; i < M / 8; i++) a[i] = read(a_rows + swizzled(lane() / 4, chunk) + 8 * i * ROW_BYTES);
#pragma unroll
            for (u32 j = 0; j < N / 4; j++) b[j] = read(b_rows + swizzled(lane() % 4 * 2 + j % 2, chunk) + j / 2 * 8 * ROW_BYTES);
#pragma unroll
            for (u32 k = 0; k < FULL_LANES<Element>; k++) {
                this->for_each_tile([&](u32 i, u32 j) {
#pragma unroll
                    for (u32 at = 0; at < 4; at++) this->sums[i][j][at] += a[2 * i + at / 2][k] * b[2 * j + at % 2][k];
                });
            }
        }
    }
};

template <class Element, u32 M, u32 N> struct Multiplier<Math::Mma, Element, M, N> : WarpTile<Element, M, N> {
    void multiply(const char* a_rows, const char* b_rows) {
#pragma unroll
        for (u32 chunk = 0; chunk < ROW_CHUNKS; chunk += 2) {
            Fragments<M, N> operands(a_rows, b_rows, chunk);
            if constexpr (IS_SAME<Element, float>) operands = operands.map([](u32 bits) { return round_to_tf32(bits); });
            this->for_each_tile([&](u32 i, u32 j) { operands.template multiply<Element>(this->sums[i][j], i, operands, j); });
        }
    }
};

// A sum that meets an infinity comes out as NaN, and the epilogue works it out again.
template <u32 M, u32 N> struct Multiplier<Math::Tf32x3, float, M, N> : WarpTile<float, M, N> {
    float corrections[M / 16][N / 8][4] = {};

    void multiply(const char* a_rows, const char* b_rows) {
        const auto rounded = [](u32 bits) { return (bits + 0x1000) & 0xffffe000; };
        const auto rest = [&](u32 bits) { return __float_as_uint(__uint_as_float(bits) - __uint_as_float(rounded(bits))); };
        // Tensor cores round their sums towards zero, so long ones are left to the ordinary adders.
        float recent[M / 16][N / 8][4] = {};
#pragma unroll
        for (u32 chunk = 0; chunk < ROW_CHUNKS; chunk += 2) {
            const Fragments<M, N> operands(a_rows, b_rows, chunk);
            const Fragments<M, N> high = operands.map(rounded), low = operands.map(rest);
            this->for_each_tile([&](u32 i, u32 j) { high.template multiply<float>(corrections[i][j], i, low, j); });
            this->for_each_tile([&](u32 i, u32 j) { high.template multiply<float>(recent[i][j], i, high, j); });
            this->for_each_tile([&](u32 i, u32 j) { low.template multiply<float>(corrections[i][j], i, high, j); });
        }
        add(recent);
    }

    void finish() { add(corrections); }

    void add(const float (&terms)[M / 16][N / 8][4]) {
        this->for_each_tile([&](u32 i, u32 j) {
#pragma unroll
            for (u32 at = 0; at < 4; at++) this->sums[i][j][at] += terms[i][j][at];
        });
    }
};

template <class Element, u32 N> struct Multiplier<Math::Wgmma, Element, 16, N> : WarpTile<Element, 16, N> {
    // Only starts the work. `a_rows` are those of the whole warpgroup.
    void multiply(const char* a_rows, const char* b_rows) {
        const u64 a = matrix_descriptor(a_rows), b = matrix_descriptor(b_rows);
        pin_sums();
        begin_wgmmas();
#pragma unroll
        for (u32 chunk = 0; chunk < ROW_CHUNKS; chunk += 2) wgmma<Element, N>(this->sums[0], a + chunk, b + chunk);
        commit_wgmmas();
    }

    void finish() {
        await_wgmmas<0>();
        pin_sums();
    }

    void pin_sums() {
#pragma unroll
        for (u32 i = 0; i < N / 2; i++) pin(this->sums[0][i / 4][i % 4]);
    }
};
