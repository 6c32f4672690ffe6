// The functions of two or three elements.
#include "elementwise/map.cuh"

#define FUNCTION(Name, result) \
    struct Name { template <class T> T operator()(T a, T b) const { return result; } }

FUNCTION(Sum, plus(a, b));
FUNCTION(Mul, times(a, b));
FUNCTION(Maximum, greater(a, b));
FUNCTION(Minimum, lesser(a, b));
FUNCTION(Atan2, atan2(a, b));
FUNCTION(Fmax, b > a || a != a ? b : a);
FUNCTION(Fmin, b < a || a != a ? b : a);
FUNCTION(Copysign, copysign(a, b));
FUNCTION(Hypot, hypot(a, b));
FUNCTION(And, a & b);
FUNCTION(Or, a | b);
FUNCTION(Xor, a ^ b);

// A count that is negative or past the width shifts every bit out.
FUNCTION(ShiftLeft, Unsigned<T>(b) < 8 * sizeof(T) ? T(Unsigned<T>(a) << b) : 0);
FUNCTION(ShiftRight, a >> smaller<Unsigned<T>>(b, 8 * sizeof(T) - 1));

struct ScaledSum {
    template <class T> T operator()(T a, T b, T alpha) const { return plus(a, times(b, alpha)); }
};

struct Pair {
    template <class P> Complex<P> operator()(P re, P im) const { return {re, im}; }
};

struct Polar {
    template <class P> Complex<P> operator()(P size, P angle) const { return {size * cos(angle), size * sin(angle)}; }
};

struct Div {
    template <class T> T operator()(T a, T b) const { return a / b; }

    // Smith's method, which squares nothing and so overflows only if the quotient does.
    template <class P> Complex<P> operator()(Complex<P> a, Complex<P> b) const {
        if (b.re == 0 && b.im == 0) return {a.re / fabs(b.re), a.im / fabs(b.re)};
        if (!(fabs(b.re) >= fabs(b.im))) a = {a.im, -a.re}, b = {b.im, -b.re};
        const P ratio = b.im / b.re, scale = b.re + b.im * ratio;
        return {(a.re + a.im * ratio) / scale, (a.im - a.re * ratio) / scale};
    }
};

struct TruncDivide : Divides {
    template <class T> T operator()(T a, T b) const {
        if constexpr (IS_FLOAT<T>) return trunc(a / b);
        else return b == 0 ? 0 : b == -1 ? negated(a) : a / b;
    }
};

struct Fmod : Divides {
    template <class T> T operator()(T a, T b) const {
        if constexpr (IS_FLOAT<T>) return fmod(a, b);
        else return b == 0 || b == -1 ? 0 : a % b;
    }
};

// Whether truncation rounded the quotient up.
template <class T> bool overshot(T left, T divisor) { return left != 0 && (left < 0) != (divisor < 0); }

struct Remainder : Divides {
    template <class T> T operator()(T a, T b) const {
        const T left = Fmod{}(a, b);
        return overshot(left, b) ? left + b : left;
    }
};

struct FloorDivide : Divides {
    template <class T> T operator()(T a, T b) const {
        const T left = Fmod{}(a, b);
        if constexpr (IS_FLOAT<T>) {
            // Python's rule. The floor of the plain quotient is one too high where that rounds up to a whole number.
            const T near = (a - left) / b - overshot(left, b), below = floor(near);
            return b == 0 ? a / b : copysign(near - below > T(0.5) ? below + 1 : below, a / b);
        } else {
            return TruncDivide{}(a, b) - overshot(left, b);
        }
    }
};

struct Pow {
    template <class T> T operator()(T base, T exponent) const {
        if constexpr (IS_FLOAT<T>) {
            return pow(base, exponent);
        } else {
            // A negative power is truncated, so it is 0 unless the base is 1 or -1.
            if (i64(exponent) < 0 && i64(base) != 1 && i64(base) != -1) return 0;
            T power = 1;
            for (u64 bits = exponent; bits != 0; bits /= 2, base = times(base, base)) {
                if (bits % 2 != 0) power = times(power, base);
            }
            return power;
        }
    }

    // The exponent is real.
    template <class P> Complex<P> operator()(Complex<P> base, Complex<P> exponent) const {
        const Complex<P> one{1, 0};
        if (exponent.re == 0) return one;
        if (exponent.re == 1) return base;
        if (exponent.re == -1 || exponent.re == -2) return Div{}(one, exponent.re == -1 ? base : base * base);
        return Polar{}(P(pow(hypot(base.re, base.im), exponent.re)), P(exponent.re * atan2(base.im, base.re)));
    }
};

// Where the bounds cross, the upper one wins.
struct Clamp {
    template <class T> T operator()(T x, T least, T most) const { return lesser(greater(x, least), most); }
};

struct Select {
    template <class T> T operator()(T condition, T chosen, T other) const { return cast<bool>(condition) ? chosen : other; }
};
