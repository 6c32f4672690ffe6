// The dtypes that C++ lacks, and what kernels need to know of every dtype.
#pragma once
#include "types/prelude.cuh"

struct Bool { u8 byte; };
struct Half { u16 bits; };
struct BFloat { u16 bits; };

// Widens an element to the type in which it is summed. Integers wrap, so their sign plays no part.
inline float widen(Bool value) { return value.byte != 0; }  // a float count never wraps to zero
inline u32 widen(u8 value) { return value; }
inline u32 widen(u16 value) { return value; }
inline u32 widen(u32 value) { return value; }
inline u64 widen(u64 value) { return value; }
inline float widen(float value) { return value; }
inline double widen(double value) { return value; }
inline float widen(BFloat value) { return __uint_as_float(u32(value.bits) << 16); }
inline float widen(Half value) {
    float wide;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(value.bits));
    return wide;
}

template <class T> using Wide = decltype(widen(T{}));

// Rounds to the nearest element, ties to even.
template <class T> T narrow(Wide<T> value) { return T(value); }
template <> inline Bool narrow<Bool>(float value) { return {value != 0}; }
template <> inline Half narrow<Half>(float value) {
    Half half;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half.bits) : "f"(value));
    return half;
}
template <> inline BFloat narrow<BFloat>(float value) {
    const u32 bits = __float_as_uint(value);
    return {u16(value != value ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16)};
}

// All NaNs share the highest key, and both zeros share one.
template <u32 BITS, class Key> Key float_key(Key bits, Key infinity) {
    constexpr Key SIGN = Key(1) << (BITS - 1);
    const Key magnitude = smaller(bits & (SIGN - 1), infinity + 1);
    return (bits & SIGN) != 0 && magnitude <= infinity ? SIGN - magnitude : SIGN + magnitude;
}

// An unsigned number that compares as the element does when sorting.
inline u32 sort_key(Bool value) { return value.byte != 0; }
inline u32 sort_key(u8 value) { return value; }
inline u32 sort_key(i8 value) { return value + 0x80; }
inline u32 sort_key(i16 value) { return value + 0x8000; }
inline u32 sort_key(i32 value) { return u32(value) ^ 1u << 31; }
inline u64 sort_key(i64 value) { return u64(value) ^ 1ull << 63; }
inline u32 sort_key(Half value) { return float_key<16, u32>(value.bits, 0x7c00); }
inline u32 sort_key(BFloat value) { return float_key<16, u32>(value.bits, 0x7f80); }
inline u32 sort_key(float value) { return float_key<32, u32>(__float_as_uint(value), 0x7f800000); }
inline u64 sort_key(double value) { return float_key<64, u64>(__double_as_longlong(value), 0x7ffull << 52); }

template <class T> using SortKey = decltype(sort_key(T{}));
