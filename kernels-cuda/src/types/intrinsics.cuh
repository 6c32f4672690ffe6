// Float instructions that C++ has no name for, each with a stand-in for the cards that lack it.
#pragma once
#include "types/number.cuh"

// Within 2 ulp. Results that would be subnormal are 0.
inline float fast_exp2(float x) {
    float power;
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(x));
    return power;
}

inline float max_or_nan(float a, float b) {
#if __CUDA_ARCH__ >= 800
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
#else
    return greater(a, b);
#endif
}

inline float min_or_nan(float a, float b) {
#if __CUDA_ARCH__ >= 800
    asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
#else
    return lesser(a, b);
#endif
}

// Two floats rounded to a 16-bit dtype, the first in the low bits.
template <class Element> u32 narrow_pair(float low, float high) {
#if __CUDA_ARCH__ >= 800
    u32 pair;
    if constexpr (IS_SAME<Element, Half>) asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    else asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    return pair;
#else
    return narrow<Element>(low).bits | u32(narrow<Element>(high).bits) << 16;
#endif
}
