// The instructions that feed and drive tensor cores, with stand-ins for those that sm_75 lacks.
#pragma once
#include "types/element.cuh"

// A unit of copying, and a row of an `ldmatrix`.
constexpr u32 CHUNK_BYTES = 16;

// The block's shared memory, aligned as `wgmma`'s swizzle needs.
inline char* tile_memory() {
    extern __shared__ __align__(1024) char aligned_memory[];
    return aligned_memory;
}

inline u32 shared_address(const void* pointer) { return __cvta_generic_to_shared(pointer); }

// Starts copying a chunk to shared memory, or filling it with zeros. `from` is read only if it `exists`.
inline void copy_chunk(char* to, const void* from, bool exists) {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(to)), "l"(from), "r"(exists ? 16 : 0));
#else
    *reinterpret_cast<uint4*>(to) = exists ? *static_cast<const uint4*>(from) : uint4{};
#endif
}

// An element of 2 or 4 bytes, or 0. The compiler would branch round such loads, and then they could not overlap.
template <class Element> u32 load_bits(const Element* from, bool exists) {
#define LOAD_IF(type) \
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %2, 0; @p ld.global." type " %0, [%1]; }" : "+r"(bits) : "l"(from), "r"(u32(exists)))
    u32 bits = 0;
    if constexpr (sizeof(Element) == 2) LOAD_IF("u16");
    else LOAD_IF("u32");
    return bits;
}

// Closes a group of this thread's copies.
inline void commit_copies() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

template <u32 PENDING_GROUPS> void await_copies() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_group %0;" ::"n"(PENDING_GROUPS) : "memory");
#endif
}

// Loads four matrices of 8 chunks. Lane `8 * i + j` points at row `j` of matrix `i`.
inline void load_matrices(u32 (&to)[4], const char* row) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                 : "r"(shared_address(row))
                 : "memory");
}

inline void load_transposed_matrices(u32 (&to)[4], const char* row) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                 : "r"(shared_address(row))
                 : "memory");
}

// A warp adds `A * B` to a 16 x 8 tile, over two chunks of K. Lane `4 * g + t` holds columns `2t` and `2t + 1` of rows
// `g` and `g + 8`. An `Element` of `float` means TF32, which ignores the low 13 bits of each operand.
template <class Element> void mma(float (&c)[4], const u32 (&a)[4], u32 b0, u32 b1) {
#if __CUDA_ARCH__ >= 800
#define MMA(shape, type)                                                                                            \
    asm("mma.sync.aligned." shape ".row.col.f32." type "." type ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}," \
        " {%0, %1, %2, %3};"                                                                                        \
        : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])                                                            \
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1))
    if constexpr (IS_SAME<Element, Half>) MMA("m16n8k16", "f16");
    else if constexpr (IS_SAME<Element, BFloat>) MMA("m16n8k16", "bf16");
    else MMA("m16n8k8", "tf32");
#else
    static_assert(IS_SAME<Element, Half>);
#pragma unroll
    for (u32 i = 0; i < 2; i++) {
        asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
            : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
            : "r"(a[2 * i]), "r"(a[2 * i + 1]), "r"(i == 0 ? b0 : b1));
    }
#endif
}

inline u32 round_to_tf32(u32 bits) {
    asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(__uint_as_float(bits)));
    return bits;
}

// A barrier for the block's first `COUNT` threads.
template <u32 COUNT> void sync_threads() { asm volatile("bar.sync 1, %0;" ::"n"(COUNT) : "memory"); }

// From sm_90 on, the blocks of a cluster can read each other's shared memory. All that follows needs it.
inline void cluster_arrive_unordered() { asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory"); }

// Arrives once this thread's writes to shared memory can be seen. The older form waits for global memory too.
inline void cluster_arrive() {
#if __CUDACC_VER_MAJOR__ >= 13
    asm volatile("fence.release.sync_restrict::shared::cta.cluster;" ::: "memory");
    cluster_arrive_unordered();
#else
    asm volatile("barrier.cluster.arrive;" ::: "memory");
#endif
}

inline void cluster_wait() { asm volatile("barrier.cluster.wait;" ::: "memory"); }

// What the cluster's block number `rank` has at the place of `own`.
template <class T> const T* in_block(u32 rank, const T* own) {
    const T* other;
    asm("mapa.u64 %0, %1, %2;" : "=l"(other) : "l"(own), "r"(rank));
    return other;
}
