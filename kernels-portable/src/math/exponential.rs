//! `exp` and the functions that are built on it.

use core::f32::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, LOG2_E};

use super::{ROUNDER, max, min, polynomial};
use crate::number::Float;
use crate::simd::Isa;

/// ln 2 in two parts, the first so short that its multiples are exact.
pub(super) const LN_2: [f32; 2] = [2839.0 / 4096.0, 3.1946183e-5];

/// `(exp(r) - 1 - r) / r^2`, for `r` within half of ln 2.
pub(super) const EXP_TAIL: [f32; 5] = [0.49999997, 0.16666546, 0.041667435, 0.008366259, 0.0013870646];

/// `-ln(erfc(x)) / x`, for `x` from 0 to 4.
pub(super) const ERFC_EXPONENT: [f32; 8] =
    [FRAC_2_SQRT_PI, 0.63661516, 0.10282924, -0.01937993, 0.00030921208, 0.0011614667, -0.0003435215, 3.482126e-5];

/// The factors of `x` and `x^3` in `2u`, where GELU is approximated by `x * (1 + tanh(u)) / 2`.
pub(super) const TANH_GELU_GATE: [f64; 2] = {
    let linear = core::f64::consts::SQRT_2 * core::f64::consts::FRAC_2_SQRT_PI;
    [linear, 0.044715 * linear]
};

/// `(n, q)` such that `exp(x)` is `2^n * (1 + q)`.
#[inline(always)]
fn split(isa: impl Isa, x: f32) -> (i32, f32) {
    let shifted = isa.mul_add(x, LOG2_E, ROUNDER);
    let n = shifted - ROUNDER;
    let r = isa.mul_add(n, -LN_2[1], isa.mul_add(n, -LN_2[0], x));
    let tail = polynomial(isa, r, EXP_TAIL);
    (shifted.to_bits().wrapping_sub(ROUNDER.to_bits()) as i32, isa.mul_add(r * r, tail, r))
}

#[inline(always)]
fn two_to_the(n: i32) -> f32 {
    f32::from_bits((n.wrapping_add(127) as u32) << 23)
}

/// Within 1.5 ulp.
#[inline(always)]
pub(crate) fn exp(isa: impl Isa, x: f32) -> f32 {
    let (n, q) = split(isa, min(x, 89.0));
    // Two factors reach both the subnormals and infinity. Below those, `split` gives nonsense.
    let first = two_to_the(n >> 1);
    let result = isa.mul_add(q, first, first) * two_to_the(n.wrapping_sub(n >> 1));
    if x < -104.0 { 0.0 } else { result }
}

/// Within 1.5 ulp, and exact for whole numbers.
#[inline(always)]
pub(crate) fn exp2(isa: impl Isa, x: f32) -> f32 {
    let x = max(min(x, 129.0), -152.0);
    let shifted = x + ROUNDER;
    let n = shifted.to_bits().wrapping_sub(ROUNDER.to_bits()) as i32;
    let r = (x - (shifted - ROUNDER)) * core::f32::consts::LN_2;
    let first = two_to_the(n >> 1);
    isa.mul_add(isa.mul_add(r * r, polynomial(isa, r, EXP_TAIL), r), first, first) * two_to_the(n.wrapping_sub(n >> 1))
}

/// [`exp`] for float64, by the Taylor series. Within 1.5 ulp.
#[inline(always)]
pub(crate) fn exp_f64(isa: impl Isa, x: f64) -> f64 {
    const LN_2: [f64; 2] = [2977044471.0 / 4294967296.0, 1.9082149292705877e-10];
    // The low bits of a sum with this are an exponent field.
    const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64 + 1023.0;
    const TAIL: [f64; 12] = {
        let mut coefficients = [0.5; 12];
        let mut i = 1;
        while i < 12 {
            coefficients[i] = coefficients[i - 1] / (i + 2) as f64;
            i += 1;
        }
        coefficients
    };
    let x = x.clamp(-750.0, 710.0);
    let n = x * core::f64::consts::LOG2_E + ROUNDER - ROUNDER;
    let r = x - n * LN_2[0] - n * LN_2[1];
    let first = 0.5 * n + ROUNDER;
    let second = n - (first - ROUNDER) + ROUNDER;
    let mantissa = 1.0 + (r + r * r * polynomial(isa, r, TAIL));
    mantissa * f64::from_bits(first.to_bits() << 52) * f64::from_bits(second.to_bits() << 52)
}

/// A quarter of `exp(x) - 1`, which is finite for as long as `sinh` is. `x` must be from -80 to 89.6.
#[inline(always)]
fn quarter_expm1(isa: impl Isa, x: f32) -> f32 {
    let (n, q) = split(isa, x);
    let scale = two_to_the(n.wrapping_sub(2));
    isa.mul_add(q, scale, scale - 0.25)
}

/// Under this, a function whose slope at 0 is 1 equals its argument.
const TINY: f32 = 1e-10;

/// Within 2.5 ulp.
#[inline(always)]
pub(crate) fn expm1(isa: impl Isa, x: f32) -> f32 {
    let result = 4.0 * quarter_expm1(isa, max(min(x, 89.0), -20.0));
    if x.abs() < TINY { x } else { result }
}

/// Within 3 ulp.
#[inline(always)]
pub(crate) fn sinh(isa: impl Isa, x: f32) -> f32 {
    let quarter = quarter_expm1(isa, min(x.abs(), 89.5));
    let result = isa.mul_add(0.5, quarter / (quarter + 0.25), 2.0 * quarter).copysign(x);
    if x.abs() < TINY { x } else { result }
}

/// Within 2.5 ulp.
#[inline(always)]
pub(crate) fn cosh(isa: impl Isa, x: f32) -> f32 {
    let quarter = quarter_expm1(isa, min(x.abs(), 89.5)) + 0.25;
    isa.mul_add(2.0, quarter, 0.125 / quarter)
}

/// Within 3 ulp.
#[inline(always)]
pub(crate) fn tanh(isa: impl Isa, x: f32) -> f32 {
    let (n, q) = split(isa, min(2.0 * x.abs(), 20.0));
    let scale = two_to_the(n);
    let grown = isa.mul_add(q, scale, scale - 1.0);
    (grown / (grown + 2.0)).copysign(x)
}

/// Within 3 ulp, except that it is 0 below -88.7, as PyTorch's is.
#[inline(always)]
pub(crate) fn sigmoid(isa: impl Isa, x: f32) -> f32 {
    1.0 / (1.0 + exp(isa, -x))
}

/// `(2^n, q)` such that `erfc(x)` is `2^n * (1 + q)`, for `x` from 0 to 4. Past that, `erf` rounds to 1.
#[inline(always)]
fn split_erfc(isa: impl Isa, x: f32) -> (f32, f32) {
    let (n, q) = split(isa, -x * polynomial(isa, x, ERFC_EXPONENT));
    (two_to_the(n), q)
}

/// Within 3.5 ulp.
#[inline(always)]
pub(crate) fn erf(isa: impl Isa, x: f32) -> f32 {
    let (scale, q) = split_erfc(isa, min(x.abs(), 4.0));
    isa.mul_add(q, scale, scale - 1.0).copysign(x)
}

/// Within `2e-7 * |x|`.
#[inline(always)]
pub(crate) fn gelu(isa: impl Isa, x: f32) -> f32 {
    let size = x.abs() * FRAC_1_SQRT_2;
    let (scale, q) = split_erfc(isa, min(size, 4.0));
    let tail = if size > 4.0 { 0.0 } else { 0.5 * isa.mul_add(q, scale, scale) };
    x * if x < 0.0 { tail } else { 1.0 - tail }
}

/// GELU's approximation by `tanh`, within `2e-7 * |x|` of that.
#[inline(always)]
pub(crate) fn tanh_gelu<T: Float>(isa: impl Isa, x: T) -> T {
    // `(1 + tanh(u)) / 2` is the sigmoid of `2u`, which has no cancellation in the tail.
    let [linear, cubic] = TANH_GELU_GATE;
    gated(isa, x, x * (x * x).times_plus(isa, T::of(cubic), T::of(linear)))
}

/// `value * sigmoid(gate)`
#[inline(always)]
pub(crate) fn gated<T: Float>(isa: impl Isa, value: T, gate: T) -> T {
    value / (T::ONE + (-gate).exponential(isa))
}
