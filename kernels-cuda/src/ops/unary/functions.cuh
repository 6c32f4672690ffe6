// The functions of one element.
#include "elementwise/map.cuh"

#define FUNCTION(Name, result) \
    struct Name { template <class T> auto operator()(T x) const { return result; } }

FUNCTION(Acos, acos(x));
FUNCTION(Acosh, acosh(x));
FUNCTION(Asin, asin(x));
FUNCTION(Asinh, asinh(x));
FUNCTION(Atan, atan(x));
FUNCTION(Atanh, atanh(x));
FUNCTION(Cos, cos(x));
FUNCTION(Cosh, cosh(x));
FUNCTION(Erf, erf(x));
FUNCTION(Erfc, erfc(x));
FUNCTION(Erfinv, erfinv(x));
FUNCTION(Exp2, exp2(x));
FUNCTION(Expm1, expm1(x));
FUNCTION(Lgamma, lgamma(x));
FUNCTION(Log, log(x));
FUNCTION(Log10, log10(x));
FUNCTION(Log1p, log1p(x));
FUNCTION(Log2, log2(x));
FUNCTION(Reciprocal, 1 / x);
FUNCTION(Rsqrt, 1 / sqrt(x));
FUNCTION(Sigmoid, 1 / (1 + exp(-x)));
FUNCTION(Sin, sin(x));
FUNCTION(Sinh, sinh(x));
FUNCTION(Sqrt, sqrt(x));
FUNCTION(Tan, tan(x));
FUNCTION(Tanh, tanh(x));

FUNCTION(Square, x * x);
FUNCTION(Cube, x * x * x);
FUNCTION(InverseSquare, 1 / (x * x));

FUNCTION(Ceil, ceil(x));
FUNCTION(Floor, floor(x));
FUNCTION(Nearest, rint(x));
FUNCTION(Trunc, trunc(x));

FUNCTION(Neg, negated(x));
FUNCTION(Sign, T(int(x > T(0)) - int(x < T(0))));
FUNCTION(Relu, greater(x, T(0)));
FUNCTION(IsNan, x != x);
FUNCTION(IsInf, IS_FLOAT<T> && bool(isinf(Choose<IS_FLOAT<T>, T, float>(x))));
FUNCTION(Conjugate, (T{x.re, -x.im}));

// `erfc` has no cancellation in the tail, but is too slow for float32 to keep up with memory.
FUNCTION(Gelu, (IS_SAME<T, float> ? 1 + erf(x * T(0.70710678118654752)) : erfc(x * T(-0.70710678118654752))) * (x / 2));
// `(1 + tanh(u)) / 2` is the sigmoid of `2u`.
FUNCTION(TanhGelu, x / (1 + exp(x * (x * x * T(-0.071354816272600249) - T(1.5957691216057307)))));

struct Abs {
    template <class T> auto operator()(T x) const {
        if constexpr (IS_COMPLEX<T>) return hypot(x.re, x.im);
        else if constexpr (IS_FLOAT<T>) return fabs(x);
        else return x < 0 ? negated(x) : x;
    }
};

struct Exp {
    template <class T> T operator()(T x) const { return exp(x); }

    template <class P> Complex<P> operator()(Complex<P> z) const {
        const P size = exp(z.re);
        if (z.im == 0) return {size, z.im};
        if (size == 0 && isinf(z.re) && !isfinite(z.im)) return {0, 0};
        if (isinf(z.re) && !isfinite(z.im)) return {size, not_a_number<P>()};
        // The parts may be finite where the size is not.
        if (isinf(size)) return {exp(z.re / 2) * cos(z.im) * exp(z.re / 2), exp(z.re / 2) * sin(z.im) * exp(z.re / 2)};
        return {size * cos(z.im), size * sin(z.im)};
    }
};

struct Angle {
    template <class T> auto operator()(T x) const {
        if constexpr (IS_COMPLEX<T>) return atan2(x.im, x.re);
        else return x < 0 ? T(3.14159265358979324) : x != x ? x : T(0);
    }
};

struct Signbit {
    template <class T> bool operator()(T x) const {
        if constexpr (IS_FLOAT<T>) return copysign(T(1), x) < 0;
        else return i64(x) < 0;
    }
};

struct RoundDecimals {
    template <class T> T operator()(T x, T power) const { return rint(x * power) / power; }
};

struct RoundTens {
    template <class T> T operator()(T x, T power) const { return rint(x / power) * power; }
};

struct Not {
    bool operator()(bool x) const { return !x; }
    template <class T> T operator()(T x) const { return ~x; }
};

struct LeakyRelu {
    template <class T> T operator()(T x, T slope) const { return x > 0 ? x : x * slope; }
};

struct Elu {
    template <class T> T operator()(T x, T above, T below, T input_scale) const {
        return x > 0 ? x * above : expm1(x * input_scale) * below;
    }
};

struct Glu {
    template <class T> T operator()(T value, T gate) const { return value / (1 + exp(-gate)); }
};

struct Logit {
    template <class T> T operator()(T x, T eps) const {
        const T clamped = x < eps ? eps : lesser(x, 1 - eps);
        return log(clamped / (1 - clamped));
    }
};
