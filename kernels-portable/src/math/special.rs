//! `erfc`, `erfinv` and `lgamma`

use core::f32::consts::{FRAC_1_PI, PI};

use super::{exp, log, max, min, polynomial, sin};
use crate::number::Float;
use crate::simd::{Isa, sqrt};

/// Within 8 ulp.
#[inline(always)]
pub(crate) fn erfc(isa: impl Isa, x: f32) -> f32 {
    /// `erfc(x) * exp(x^2) * (x + 2)`, by `(x - 2) / (x + 2)`.
    const SCALED: [f32; 10] = [
        1.0215827,
        -0.6871609,
        0.27947152,
        -0.036435902,
        -0.021502815,
        0.006435212,
        0.0030429212,
        -0.00072635576,
        -0.000529155,
        -4.6805657e-5,
    ];
    let size = min(x.abs(), 10.1);
    let scaled = polynomial(isa, (size - 2.0) / (size + 2.0), SCALED) / (size + 2.0);
    // The exponential would magnify the square's rounding. The square of the upper 12 bits has none.
    let square = size * size;
    let upper = f32::from_bits(size.to_bits() & !0xfff);
    let lost = isa.mul_add(size - upper, size + upper, upper * upper - square);
    let tail = isa.mul_add(scaled, -lost, scaled) * exp(isa, -square);
    if x < 0.0 { 2.0 - tail } else { tail }
}

/// Within 4 ulp.
#[inline(always)]
pub(crate) fn erfinv(isa: impl Isa, x: f32) -> f32 {
    /// `erfinv(x) / x` by `w - 2.5` up to a `w` of 5, and from there by `sqrt(w) - 3`.
    const CENTRE: [f32; 10] = [
        1.5014094,
        0.24664028,
        -0.004177387,
        -0.0012527419,
        0.00021834444,
        -4.9633477e-6,
        -3.4627049e-6,
        4.6617066e-7,
        2.3232644e-8,
        -8.791057e-9,
    ];
    const TAIL: [f32; 9] = [
        2.8329768,
        1.001674,
        0.009439356,
        -0.007621414,
        0.0057364753,
        -0.003677002,
        0.0013558925,
        0.00010431093,
        -0.00020497582,
    ];
    let w = -log(isa, (1.0 - x) * (1.0 + x));
    let (centre, tail) = (polynomial(isa, w - 2.5, CENTRE), polynomial(isa, sqrt(w) - 3.0, TAIL));
    let ratio = if w < 5.0 { centre } else { tail };
    x * if w == f32::INFINITY { w } else { ratio }
}

/// [`erfinv`] for float64: Winitzki's approximation, which is within 0.2%, and then Halley's method.
pub(crate) fn erfinv_f64(x: f64) -> f64 {
    use core::f64::consts::{FRAC_2_PI, FRAC_2_SQRT_PI};
    const A: f64 = 0.147;
    let size = x.abs();
    if size >= 1.0 {
        return if size == 1.0 { x * f64::INFINITY } else { f64::NAN };
    }
    let w = libm::log((1.0 - size) * (1.0 + size));
    let middle = FRAC_2_PI / A + 0.5 * w;
    let mut root =
        if size < 1e-4 { size / FRAC_2_SQRT_PI } else { libm::sqrt(libm::sqrt(middle * middle - w / A) - middle) };
    for _ in 0..3 {
        let excess = if size < 0.5 { libm::erf(root) - size } else { (1.0 - size) - libm::erfc(root) };
        root -= excess / (FRAC_2_SQRT_PI * libm::exp(-root * root) + root * excess);
    }
    root.copysign(x)
}

/// For a positive `x`.
#[inline(always)]
fn lgamma_of_positive(isa: impl Isa, x: f32) -> f32 {
    /// `lgamma(2 + t) / (t * (t + 1))`, for `t` from -1 to 1. Both zeros are in the divisor.
    const BETWEEN_ZEROS: [f32; 12] = [
        0.42278433,
        -0.10031727,
        0.032965627,
        -0.012384976,
        0.004991547,
        -0.0021020523,
        0.0009443359,
        -0.0004255955,
        0.00013058732,
        -5.2392916e-5,
        7.819375e-5,
        -3.8744558e-5,
    ];
    const STIRLING: [f32; 5] = [1.0 / 12.0, -1.0 / 360.0, 1.0 / 1260.0, -1.0 / 1680.0, 1.0 / 1188.0];
    /// `(ln(2 pi) - 1) / 2`
    const STIRLING_OFFSET: f32 = 0.41893852;
    let ln = log(isa, x);
    // Under 1 it is `lgamma(x + 1) - ln x`.
    let (t, next, addend) = if x < 1.0 { (x - 1.0, x, -ln) } else { (x - 2.0, x - 1.0, 0.0) };
    let small = isa.mul_add(t * next, polynomial(isa, t, BETWEEN_ZEROS), addend);
    let inverse = 1.0 / min(x, 1e9);
    let series = isa.mul_add(inverse, polynomial(isa, inverse * inverse, STIRLING), STIRLING_OFFSET);
    if x < 3.0 { small } else { isa.mul_add(x - 0.5, ln - 1.0, series) }
}

/// Within 12 ulp. Partial: it leaves the negative arguments that are poles, tiny, or near a zero.
#[inline(always)]
pub(crate) fn lgamma(isa: impl Isa, x: f32) -> f32 {
    let size = x.abs();
    let mirrored = lgamma_of_positive(isa, size);
    // Euler's reflection formula.
    let product = (size * FRAC_1_PI * sin(isa, PI * (size - size.nearest()))).abs();
    let reflected = -log(isa, product) - mirrored;
    let is_accurate = (product >= f32::MIN_POSITIVE) & (reflected.abs() >= 0.5 * max(mirrored, 1.0));
    let negative = if is_accurate { reflected } else { f32::NAN };
    if x < 0.0 { negative } else { mirrored }
}
