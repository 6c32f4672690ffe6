// A fused elementwise expression. Its steps are template arguments, so each expression compiles to straight-line code.
#pragma once
#include "types/intrinsics.cuh"

constexpr u32 MAX_CONSTANTS = 48;
// An operand is an input, a constant or an earlier step, by the range that its code is in.
constexpr u32 FIRST_CONSTANT = 1000;
constexpr u32 FIRST_STEP = 2000;

enum class Op { Add, Sub, Mul, Div, Max, Min, LeakyRelu, Sigmoid, Tanh, Gelu, GeluTanh, Erf, Exp, Sqrt, Rsqrt, Abs };

struct Constants {
    float values[MAX_CONSTANTS];
};

// The activations have cheaper forms for results that are about to be rounded to 16 bits. Those keep up with a GEMM.
template <bool IS_COARSE> float times_sigmoid(float factor, float x) {
    if constexpr (IS_COARSE) return __fdividef(factor, 1 + __expf(-x));
    else return factor / (1 + exp(-x));
}

template <bool IS_COARSE> float gelu(float x) {
    if constexpr (IS_COARSE) {
        // A minimax fit of the logarithm of the normal distribution's tail, which falls all the way to minus infinity.
        // The result is off by at most 8e-6, and by 1.4e-4 of itself from -4 up.
        const float a = fabs(x);
        const float tail = fast_exp2(((((-3.70047689e-4f * a + 6.34244219e-3f) * a - 5.01011121e-2f) * a - 0.461396742f) * a - 1.15054889f) * a - 1);
        return x * (x > 0 ? 1 - tail : tail);
    } else {
        return (1 + erf(x * 0.70710678f)) * (x / 2);
    }
}

template <Op OP, u32 A, u32 B> struct Step {
    template <u32 CODE> static float operand(const float* inputs, const Constants& constants, const float* results) {
        if constexpr (CODE >= FIRST_STEP) return results[CODE - FIRST_STEP];
        else if constexpr (CODE >= FIRST_CONSTANT) return constants.values[CODE - FIRST_CONSTANT];
        else return inputs[CODE];
    }

    template <bool IS_COARSE> static float result(const float* inputs, const Constants& constants, const float* results) {
        const float a = operand<A>(inputs, constants, results);
        const float b = operand<B>(inputs, constants, results);
        if constexpr (OP == Op::Add) return a + b;
        else if constexpr (OP == Op::Sub) return a - b;
        // A multiply-add would hide the product's overflow.
        else if constexpr (OP == Op::Mul) return rounded_product(a, b);
        else if constexpr (OP == Op::Div) return a / b;
        else if constexpr (OP == Op::Max) return max_or_nan(a, b);
        else if constexpr (OP == Op::Min) return min_or_nan(a, b);
        else if constexpr (OP == Op::LeakyRelu) return a > 0 ? a : a * b;
        else if constexpr (OP == Op::Sigmoid) return times_sigmoid<IS_COARSE>(1, a);
        else if constexpr (OP == Op::Tanh) return tanh(a);
        else if constexpr (OP == Op::Gelu) return gelu<IS_COARSE>(a);
        // `(1 + tanh(u)) / 2` is the sigmoid of `2u`.
        else if constexpr (OP == Op::GeluTanh) return times_sigmoid<IS_COARSE>(a, a * (a * a * 0.071354816f + 1.5957691f));
        else if constexpr (OP == Op::Erf) return erf(a);
        else if constexpr (OP == Op::Exp) return exp(a);
        else if constexpr (OP == Op::Sqrt) return sqrt(a);
        else if constexpr (OP == Op::Rsqrt) return 1 / sqrt(a);
        else return fabs(a);
    }
};

// The last step's result, or input 0 if there are no steps.
template <class Element, class... Steps> float evaluate(const float* inputs, const Constants& constants) {
    constexpr bool IS_COARSE = IS_SAME<Element, Half> || IS_SAME<Element, BFloat>;
    float results[sizeof...(Steps) + 1];
    float last = inputs[0];
    [[maybe_unused]] u32 count = 0;
    ((last = Steps::template result<IS_COARSE>(inputs, constants, results), results[count++] = last), ...);
    return last;
}
