// sm_90's `wgmma`: four warps multiply 64 rows by up to 256 columns straight from shared memory, asynchronously.
#pragma once
#include "gemm/instructions.cuh"

// Describes rows of 128 bytes in the 128-byte swizzle. `start` is in the first row of an aligned group of eight.
inline u64 matrix_descriptor(const char* start) {
    constexpr u64 UNUSED_LEADING_STRIDE = 1ull << 16, EIGHT_ROWS_STRIDE = u64(1024 / 16) << 32, SWIZZLE_128 = 1ull << 62;
    return (shared_address(start) & 0x3ffff) / 16 | UNUSED_LEADING_STRIDE | EIGHT_ROWS_STRIDE | SWIZZLE_128;
}

// Lets `wgmma` see what this thread has put in shared memory. A barrier must follow.
inline void publish_to_wgmma() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

inline void begin_wgmmas() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
inline void commit_wgmmas() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }
template <u32 PENDING_GROUPS> void await_wgmmas() { asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(PENDING_GROUPS) : "memory"); }

// Keeps the compiler from moving a use of `sum` across the instructions above.
inline void pin(float& sum) { asm volatile("" : "+f"(sum)::"memory"); }

// The instruction names every accumulator. The descriptors come first, so that each width's list extends the last.
#define NAMES_32 "%2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17"
#define NAMES_64 NAMES_32 ", %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, %32, %33"
#define NAMES_96 NAMES_64 ", %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, %48, %49"
#define NAMES_128 NAMES_96 ", %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63, %64, %65"
#define NAMES_160 NAMES_128 ", %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79, %80, %81"
#define NAMES_192 NAMES_160 ", %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95, %96, %97"
#define NAMES_224 NAMES_192 ", %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, %111, %112, %113"
#define NAMES_256 NAMES_224 ", %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127, %128, %129"
#define TILE(i) "+f"(c[i][0]), "+f"(c[i][1]), "+f"(c[i][2]), "+f"(c[i][3])
#define FOUR_TILES(i) TILE(i), TILE(i + 1), TILE(i + 2), TILE(i + 3)
#define SUMS_32 FOUR_TILES(0)
#define SUMS_64 SUMS_32, FOUR_TILES(4)
#define SUMS_96 SUMS_64, FOUR_TILES(8)
#define SUMS_128 SUMS_96, FOUR_TILES(12)
#define SUMS_160 SUMS_128, FOUR_TILES(16)
#define SUMS_192 SUMS_160, FOUR_TILES(20)
#define SUMS_224 SUMS_192, FOUR_TILES(24)
#define SUMS_256 SUMS_224, FOUR_TILES(28)
#define WGMMA(n, type) \
    asm volatile("wgmma.mma_async.sync.aligned.m64n" #n "k16.f32." type "." type " {" NAMES_##n "}, %0, %1, 1, 1, 1, 0, 0;" \
                 : "+l"(a), "+l"(b), SUMS_##n)
#define WGMMA_OF_ELEMENT(n) { if constexpr (IS_SAME<Element, Half>) WGMMA(n, "f16"); else WGMMA(n, "bf16"); }

// Starts adding `A * B` over two chunks of K. Each warp has 16 rows, laid out as `N / 8` tiles of `mma`.
template <class Element, u32 N> void wgmma(float (&c)[N / 8][4], u64 a, u64 b) {
    static_assert(N % 32 == 0 && N <= 256);
    if constexpr (N == 32) WGMMA_OF_ELEMENT(32)
    else if constexpr (N == 64) WGMMA_OF_ELEMENT(64)
    else if constexpr (N == 96) WGMMA_OF_ELEMENT(96)
    else if constexpr (N == 128) WGMMA_OF_ELEMENT(128)
    else if constexpr (N == 160) WGMMA_OF_ELEMENT(160)
    else if constexpr (N == 192) WGMMA_OF_ELEMENT(192)
    else if constexpr (N == 224) WGMMA_OF_ELEMENT(224)
    else if constexpr (N == 256) WGMMA_OF_ELEMENT(256)
}
