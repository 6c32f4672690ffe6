//! `log` and the functions that are built on it.

use core::f32::consts::{FRAC_1_SQRT_2, LOG2_E, LOG10_E};

use super::exponential::LN_2;
use super::polynomial;
use crate::simd::{Isa, sqrt};

/// `(n, f, rest)` such that `ln x` is `n ln 2 + f + rest`, for a positive and finite `x`.
#[inline(always)]
fn split(isa: impl Isa, x: f32) -> (f32, f32, f32) {
    let (normal, bias) = if x < f32::MIN_POSITIVE { (x * (1 << 23) as f32, 23) } else { (x, 0) };
    // Counting from the bits of 1/sqrt(2) leaves a mantissa that is as near to 1 as can be.
    let n = normal.to_bits().wrapping_sub(FRAC_1_SQRT_2.to_bits()) as i32 >> 23;
    let f = f32::from_bits(normal.to_bits().wrapping_sub((n as u32) << 23)) - 1.0;
    let coefficients =
        [-0.4999999, 0.3333395, -0.25001794, 0.19962054, -0.16569693, 0.14917445, -0.14312837, 0.087425716];
    ((n - bias) as f32, f, f * f * polynomial(isa, f, coefficients))
}

/// `result` for a positive and finite `x`, and for any other what every logarithm gives.
#[inline(always)]
fn or_special(x: f32, result: f32) -> f32 {
    let special = if x == 0.0 { f32::NEG_INFINITY } else { f32::NAN };
    let result = if x == f32::INFINITY { x } else { result };
    if x > 0.0 { result } else { special }
}

/// Within 1.5 ulp.
#[inline(always)]
pub(crate) fn log(isa: impl Isa, x: f32) -> f32 {
    let (n, f, rest) = split(isa, x);
    or_special(x, isa.mul_add(n, LN_2[0], f + isa.mul_add(n, LN_2[1], rest)))
}

/// Within 2.5 ulp, and exact for powers of two.
#[inline(always)]
pub(crate) fn log2(isa: impl Isa, x: f32) -> f32 {
    let (n, f, rest) = split(isa, x);
    or_special(x, isa.mul_add(f, LOG2_E, rest * LOG2_E) + n)
}

/// Within 2.5 ulp, and exact for powers of ten.
#[inline(always)]
pub(crate) fn log10(isa: impl Isa, x: f32) -> f32 {
    const LOG10_2: [f32; 2] = [1233.0 / 4096.0, 4.605039e-6];
    let (n, f, rest) = split(isa, x);
    or_special(x, isa.mul_add(n, LOG10_2[0], isa.mul_add(f, LOG10_E, isa.mul_add(rest, LOG10_E, n * LOG10_2[1]))))
}

/// Within 2 ulp.
#[inline(always)]
pub(crate) fn log1p(isa: impl Isa, x: f32) -> f32 {
    let sum = 1.0 + x;
    let (n, f, rest) = split(isa, sum);
    // What the sum rounded away, times the logarithm's slope there.
    let lost = (x - (sum - 1.0)) / sum;
    or_special(sum, isa.mul_add(n, LN_2[0], f + isa.mul_add(n, LN_2[1], rest + lost)).copysign(x))
}

/// Past this, `asinh` and `acosh` are `ln 2x`, and a square might overflow.
const HUGE: f32 = 1e9;

/// Within 3 ulp.
#[inline(always)]
pub(crate) fn asinh(isa: impl Isa, x: f32) -> f32 {
    let size = x.abs();
    let square = x * x;
    let moderate = size + square / (1.0 + sqrt(square + 1.0));
    let (argument, addend) = if size > HUGE { (size, core::f32::consts::LN_2) } else { (moderate, 0.0) };
    (log1p(isa, argument) + addend).copysign(x)
}

/// Within 3 ulp.
#[inline(always)]
pub(crate) fn acosh(isa: impl Isa, x: f32) -> f32 {
    let excess = x - 1.0;
    let moderate = excess + sqrt(isa.mul_add(excess, excess, 2.0 * excess));
    let (argument, addend) = if x > HUGE { (x, core::f32::consts::LN_2) } else { (moderate, 0.0) };
    let result = log1p(isa, argument) + addend;
    if x < 1.0 { f32::NAN } else { result }
}

/// Within 3 ulp.
#[inline(always)]
pub(crate) fn atanh(isa: impl Isa, x: f32) -> f32 {
    let size = x.abs();
    (0.5 * log1p(isa, 2.0 * (size / (1.0 - size)))).copysign(x)
}
