// sm_90's copy engine, which one thread asks for a whole tile, and the barriers that it reports to.
#pragma once
#include "gemm/instructions.cuh"

// The driver's description of a tensor and of the tiles to be copied from it.
struct alignas(64) TensorMap {
    u64 words[16];
};

inline void prefetch_map(const TensorMap& map) { asm volatile("prefetch.tensormap [%0];" ::"l"(&map)); }

inline void prefetch_tile(const TensorMap& map, u32 column, u32 row) {
    asm volatile("cp.async.bulk.prefetch.tensor.2d.L2.global [%0, {%1, %2}];" ::"l"(&map), "r"(column), "r"(row));
}

// Picks one lane of a whole warp, in a way that lets the compiler see that it is only one.
inline bool is_elected() {
    u32 is_chosen;
    asm volatile("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.u32 %0, 1, 0, p; }" : "=r"(is_chosen));
    return is_chosen;
}

// In shared memory. A phase ends when the threads have all arrived, and so have the bytes that they said to expect.
struct CopyBarrier {
    u64 state;

    // `publish` and a barrier of the whole block must follow.
    void initialize(u32 threads) {
        asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(shared_address(this)), "r"(threads) : "memory");
    }

    static void publish() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

    void arrive() { asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(shared_address(this)) : "memory"); }

    void arrive_expecting(u32 bytes) {
        asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(this)), "r"(bytes) : "memory");
    }

    void await(u32 phase) const {
        asm volatile(
            "{ .reg .pred done;\n"
            "again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;\n"
            "@!done bra again; }" ::"r"(shared_address(this)), "r"(phase % 2)
            : "memory");
    }

    // Starts copying a tile of a matrix. What lies outside the matrix becomes zeros.
    void copy_tile(char* to, const TensorMap& map, u32 column, u32 row) {
        asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%3, %4}], [%2];"
                     ::"r"(shared_address(to)), "l"(&map), "r"(shared_address(this)), "r"(column), "r"(row)
                     : "memory");
    }

    // The same for one tap of successive windows of an image. `x` and `y` are where the first window starts.
    void copy_taps(char* to, const TensorMap& map, u32 channel, u32 x, u32 y, u32 image, u16 tap_x, u16 tap_y) {
        asm volatile("cp.async.bulk.tensor.4d.shared::cluster.global.im2col.mbarrier::complete_tx::bytes"
                     " [%0], [%1, {%3, %4, %5, %6}], [%2], {%7, %8};"
                     ::"r"(shared_address(to)), "l"(&map), "r"(shared_address(this)), "r"(channel), "r"(x), "r"(y), "r"(image),
                     "h"(tap_x), "h"(tap_y)
                     : "memory");
    }
};
