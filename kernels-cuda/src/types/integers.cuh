// Indices and counts, of either width.
#pragma once
#include "types/prelude.cuh"

// A tensor of int32 or int64: indices or counts.
struct Integers {
    const void* data;
    u64 len;
    u64 width;

    i64 operator[](u64 i) const {
        return width == 8 ? __ldg(static_cast<const i64*>(data) + i) : __ldg(static_cast<const i32*>(data) + i);
    }
};
