// How kernels tell the host about bad data and data-dependent sizes. `status.rs` is the other end.
#pragma once
#include "types/prelude.cuh"

enum Fault : u32 {
    INDEX_OUT_OF_RANGE = 1,
    NEGATIVE_COUNT,
    TOTAL_OVERFLOWS,
    TOTAL_DIFFERS,
    DIVISION_BY_ZERO,
    SOURCE_TOO_SHORT,
};

// In device memory, one for each stream. All zero while no fault is pending.
struct Status {
    u64 call;        // the first call that found a fault
    u64 precedence;  // the inverted position of that call's earliest fault
    i64 numbers[2];
    u32 fault;
    u32 lock;
    u64 maximum;  // across the blocks of one launch, for the next launch to take and clear
};

// In host memory that the device can write, so that the host learns both without a copy.
struct Mailbox {
    u64 faulted;
    u64 total;
};

// The position of a fault that concerns a whole tensor: any fault in one of its elements comes first.
constexpr u64 AFTER_ALL_ELEMENTS = ~1ull;

struct Reporter {
    Status* status;
    Mailbox* mailbox;
    u64 call;

    // Keeps the fault at the lowest position, so that the message does not depend on which thread came first.
    void report(Fault fault, u64 position, i64 first = 0, i64 second = 0) const {
        volatile Status* record = status;
        if (record->precedence >= ~position) return;
        const u64 owner = atomicCAS(&status->call, 0ull, call);
        if ((owner != 0 && owner != call) || atomicMax(&status->precedence, ~position) >= ~position) return;
        while (atomicCAS(&status->lock, 0u, 1u) != 0) {
            if (record->precedence != ~position) return;
        }
        __threadfence();
        if (record->precedence == ~position) {
            record->fault = fault;
            record->numbers[0] = first;
            record->numbers[1] = second;
            mailbox->faulted = 1;
        }
        __threadfence();
        atomicExch(&status->lock, 0u);
    }
};
