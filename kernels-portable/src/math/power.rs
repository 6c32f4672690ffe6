//! `pow` and `fmod`, which need float64 inside, and `hypot`.

use core::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use super::polynomial;
use crate::number::Float;
use crate::simd::{Isa, sqrt};

/// Within 1 ulp. Partial: it leaves bases of zero, anything that is not finite, and fractional powers of negatives.
#[inline(always)]
pub(crate) fn pow(isa: impl Isa, base: f32, exponent: f32) -> f32 {
    let size = exp2(isa, f64::from(exponent) * log2(isa, base.abs().into())) as f32;
    let is_whole = exponent.nearest() == exponent;
    let is_even = (0.5 * exponent).nearest() == 0.5 * exponent;
    let signed = if is_even { size } else { size.copysign(base) };
    let finite = (base.abs() < f32::INFINITY) & (exponent.abs() < f32::INFINITY);
    if finite & ((base > 0.0) | (base < 0.0) & is_whole) { signed } else { f32::NAN }
}

/// To 12 digits, by the Taylor series of `atanh`.
#[inline(always)]
fn log2(isa: impl Isa, x: f64) -> f64 {
    let biased = x.to_bits().wrapping_add(1f64.to_bits() - FRAC_1_SQRT_2.to_bits()) >> 52;
    let mantissa = f64::from_bits(x.to_bits().wrapping_sub(biased << 52).wrapping_add(1f64.to_bits()));
    let n = f64::from_bits(f64::WHOLE.to_bits() | biased) - (f64::WHOLE + 1023.0);
    let s = (mantissa - 1.0) / (mantissa + 1.0);
    let series = polynomial(isa, s * s, [1.0, 1.0 / 3.0, 0.2, 1.0 / 7.0, 1.0 / 9.0, 1.0 / 11.0, 1.0 / 13.0]);
    n + 2.0 * LOG2_E * s * series
}

/// To 9 digits over the range of float32, by the Taylor series of `exp`.
#[inline(always)]
fn exp2(isa: impl Isa, x: f64) -> f64 {
    const ROUNDER: f64 = 1.5 * f64::WHOLE + 1023.0;
    let x = x.clamp(-200.0, 200.0);
    let shifted = x + ROUNDER;
    let r = (x - (shifted - ROUNDER)) * LN_2;
    let coefficients = [1.0, 1.0, 0.5, 1.0 / 6.0, 1.0 / 24.0, 1.0 / 120.0, 1.0 / 720.0, 1.0 / 5040.0, 1.0 / 40320.0];
    polynomial(isa, r, coefficients) * f64::from_bits(shifted.to_bits() << 52)
}

/// Exact. Partial: it takes finite numbers whose quotient is under 2^28, so that float64 holds the product.
#[inline(always)]
pub(crate) fn fmod(dividend: f32, divisor: f32) -> f32 {
    let (size, step) = (f64::from(dividend.abs()), f64::from(divisor.abs()));
    let quotient = size / step;
    let left = size - (quotient + f64::WHOLE - f64::WHOLE) * step;
    let left = if left < 0.0 { left + step } else { left };
    if quotient < f64::from(1 << 28) { (left as f32).copysign(dividend) } else { f32::NAN }
}

/// Within 1.5 ulp. Partial: it leaves sizes whose squares float32 does not hold.
#[inline(always)]
pub(crate) fn hypot(isa: impl Isa, a: f32, b: f32) -> f32 {
    let square = isa.mul_add(a, a, b * b);
    let is_held = (square > 1e-30) & (square < f32::INFINITY) | (a == 0.0) & (b == 0.0);
    if is_held { sqrt(square) } else { f32::NAN }
}
