// The types that kernels compute in, and PyTorch's casts between any two types.
#pragma once
#include "types/element.cuh"

template <class P> struct Complex {
    P re, im;

    Complex operator+(Complex z) const { return {re + z.re, im + z.im}; }
    Complex operator*(Complex z) const { return {re * z.re - im * z.im, re * z.im + im * z.re}; }
};

template <class T> constexpr bool IS_COMPLEX = false;
template <class P> constexpr bool IS_COMPLEX<Complex<P>> = true;
template <class T> constexpr bool IS_FLOAT = IS_SAME<T, float> || IS_SAME<T, double>;
template <class T> constexpr bool IS_INTEGER = IS_SAME<T, i32> || IS_SAME<T, i64>;

template <class T> using Unsigned = Choose<sizeof(T) == 8, u64, u32>;

// A built-in type that holds the real part exactly.
template <class T> T real_part(T value) { return value; }
inline bool real_part(Bool value) { return value.byte != 0; }
inline float real_part(Half value) { return widen(value); }
inline float real_part(BFloat value) { return widen(value); }
template <class P> auto real_part(Complex<P> value) { return real_part(value.re); }

template <class T> bool imaginary_part(T) { return false; }
template <class P> auto imaginary_part(Complex<P> value) { return real_part(value.im); }

// Integers wrap, floats truncate towards zero, and complex numbers lose their imaginary part.
template <class To, class From> To cast(From value) {
    const auto real = real_part(value);
    if constexpr (IS_SAME<To, From> && !IS_SAME<To, Bool>) {
        return value;
    } else if constexpr (IS_SAME<To, bool> || IS_SAME<To, Bool>) {
        return To{real != 0 || imaginary_part(value) != 0};
    } else if constexpr (IS_COMPLEX<To>) {
        using Part = decltype(To::re);
        return {cast<Part>(real), cast<Part>(imaginary_part(value))};
    } else if constexpr (IS_SAME<To, Half> || IS_SAME<To, BFloat>) {
        return narrow<To>(float(real));
    } else if constexpr (IS_FLOAT<To>) {
        return To(real);
    } else {
        return real != real ? To(0) : To(Choose<sizeof(To) == 8, i64, i32>(real));
    }
}

// Signed overflow is undefined in C++, and must wrap here.
template <class T> T plus(T a, T b) {
    if constexpr (IS_INTEGER<T>) return Unsigned<T>(a) + Unsigned<T>(b);
    else return a + b;
}
template <class T> T times(T a, T b) {
    if constexpr (IS_INTEGER<T>) return Unsigned<T>(a) * Unsigned<T>(b);
    else return a * b;
}
template <class T> T negated(T a) {
    if constexpr (IS_INTEGER<T>) return 0 - Unsigned<T>(a);
    else return -a;
}

// A NaN beats every number, and the first of equals wins.
template <class T> T greater(T a, T b) { return b > a || b != b ? b : a; }
template <class T> T lesser(T a, T b) { return b < a || b != b ? b : a; }

// These are never fused into a multiply-add, for results that must round as PyTorch's do.
inline float rounded_product(float a, float b) { return __fmul_rn(a, b); }
inline double rounded_product(double a, double b) { return __dmul_rn(a, b); }

template <class T> T infinity() { return __int_as_float(0x7f800000); }
template <class T> T not_a_number() { return __int_as_float(0x7fc00000); }

// What long sums of a type are kept in.
template <class T>
using Total = Choose<IS_FLOAT<T>, double, Choose<IS_COMPLEX<T>, Complex<double>, T>>;
