//! The trigonometric functions and their inverses.

use core::f32::consts::{FRAC_1_PI, FRAC_PI_2, PI};

use super::{ROUNDER, polynomial};
use crate::simd::{Isa, sqrt};

/// The sine of `x - turns * pi`, which is at most a quarter turn, negated if the lowest bit of `parity` is set.
#[inline(always)]
fn reduced_sine(isa: impl Isa, x: f32, turns: f32, parity: u32) -> f32 {
    // The first three parts have 11 bits, so their products with `turns` are exact up to this limit.
    const PARTS_OF_PI: [f32; 4] = [3.140625, 0.0009675026, 1.5099067e-7, 5.126688e-12];
    const LIMIT: f32 = 8192.0;
    let r = isa.mul_add(turns, -PARTS_OF_PI[1], isa.mul_add(turns, -PARTS_OF_PI[0], x));
    let r = isa.mul_add(turns, -PARTS_OF_PI[3], isa.mul_add(turns, -PARTS_OF_PI[2], r));
    let square = r * r;
    let tail = polynomial(isa, square, [-0.1666666, 0.008333068, -0.00019809669, 2.605799e-6]);
    // Rounding must not carry the result past 1.
    let size = super::min(isa.mul_add(square * r, tail, r).abs(), 1.0);
    if x.abs() <= LIMIT { f32::from_bits(size.copysign(r).to_bits() ^ parity << 31) } else { f32::NAN }
}

/// Within 3 ulp. Partial: it takes arguments up to 8192.
#[inline(always)]
pub(crate) fn sin(isa: impl Isa, x: f32) -> f32 {
    let shifted = isa.mul_add(x, FRAC_1_PI, ROUNDER);
    reduced_sine(isa, x, shifted - ROUNDER, shifted.to_bits())
}

/// Within 3 ulp. Partial, like [`sin`].
#[inline(always)]
pub(crate) fn cos(isa: impl Isa, x: f32) -> f32 {
    let shifted = isa.mul_add(x, FRAC_1_PI, 0.5) + ROUNDER;
    let result = reduced_sine(isa, x, shifted - ROUNDER - 0.5, shifted.to_bits());
    if x.abs() < 2e-4 { 1.0 } else { result }
}

/// Within 5 ulp. Partial, like [`sin`].
#[inline(always)]
pub(crate) fn tan(isa: impl Isa, x: f32) -> f32 {
    sin(isa, x) / cos(isa, x)
}

/// The angle of the point `(x, y)`, where neither is negative.
#[inline(always)]
fn first_quadrant(isa: impl Isa, y: f32, x: f32) -> f32 {
    let (lesser, greater) = if y > x { (x, y) } else { (y, x) };
    let ratio = lesser / greater;
    let square = ratio * ratio;
    let coefficients =
        [-0.33333153, 0.19993769, -0.14211024, 0.10665893, -0.075519934, 0.043209426, -0.01636652, 0.0029203598];
    let angle = isa.mul_add(square * ratio, polynomial(isa, square, coefficients), ratio);
    if y > x { FRAC_PI_2 - angle } else { angle }
}

/// Within 2.5 ulp.
#[inline(always)]
pub(crate) fn atan(isa: impl Isa, x: f32) -> f32 {
    first_quadrant(isa, x.abs(), 1.0).copysign(x)
}

/// Within 3 ulp. Partial: it leaves two zeros and two infinities.
#[inline(always)]
pub(crate) fn atan2(isa: impl Isa, y: f32, x: f32) -> f32 {
    let angle = first_quadrant(isa, y.abs(), x.abs());
    (if x < 0.0 { PI - angle } else { angle }).copysign(y)
}

/// `asin(size)` up to 0.5, and past that half of `acos(size)`.
#[inline(always)]
fn folded_asin(isa: impl Isa, size: f32) -> f32 {
    let square = if size > 0.5 { isa.mul_add(size, -0.5, 0.5) } else { size * size };
    let root = sqrt(square);
    let sine = if size > 0.5 { root } else { size };
    isa.mul_add(
        square * sine,
        polynomial(isa, square, [0.16666754, 0.07495252, 0.04547604, 0.024152093, 0.042211797]),
        sine,
    )
}

/// Within 3 ulp.
#[inline(always)]
pub(crate) fn asin(isa: impl Isa, x: f32) -> f32 {
    let angle = folded_asin(isa, x.abs());
    (if x.abs() > 0.5 { isa.mul_add(angle, -2.0, FRAC_PI_2) } else { angle }).copysign(x)
}

/// Within 2 ulp.
#[inline(always)]
pub(crate) fn acos(isa: impl Isa, x: f32) -> f32 {
    let angle = folded_asin(isa, x.abs()).copysign(x);
    let outer = isa.mul_add(angle, 2.0, if x < 0.0 { PI } else { 0.0 });
    if x.abs() > 0.5 { outer } else { FRAC_PI_2 - angle }
}
