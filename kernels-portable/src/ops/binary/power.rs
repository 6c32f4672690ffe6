//! `pow` and `atan2`

use rushlight_runtime::internal::dtype_bits;
use rushlight_runtime::internal::ops::Operand;
use rushlight_runtime::internal::ops::binary::Binary;
use rushlight_runtime::internal::ops::unary::Unary;
use rushlight_runtime::{Context, DTypeSet, Result, TensorMut};

use super::partial::{Partial, apply};
use crate::cast::Cast;
use crate::math;
use crate::ops::unary::{Reciprocal, Rsqrt, Sqrt, complex_power, function};
use crate::select::has_any;
use crate::simd::Isa;
use crate::stream::{map1, map2};

struct Pow;

impl Partial for Pow {
    #[inline(always)]
    fn fast(isa: impl Isa, base: f32, exponent: f32) -> f32 {
        math::pow(isa, base, exponent)
    }
    fn single(base: f32, exponent: f32) -> f32 {
        libm::powf(base, exponent)
    }
    fn double(base: f64, exponent: f64) -> f64 {
        libm::pow(base, exponent)
    }
}

pub fn pow<const D: u32>(context: &mut Context<'_>, plan: &Binary<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    if const { has_any(D, DTypeSet::FLOAT) } && plan.dtype.is_float() {
        return apply::<D, Pow>(context, plan, out);
    }
    match_real!(D & !dtype_bits(DTypeSet::FLOAT), plan.dtype, T, {
        map2::<D, T, T>(context, plan, out, |base, exponent| T::of(integer_power(base.to_i64(), exponent.to_i64())))
    })
}

/// The common exponents become products and roots, as in PyTorch, which shows at -0.0 and minus infinity.
pub fn pow_by_scalar<const D: u32>(
    context: &mut Context<'_>,
    plan: &Binary<'_>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    if const { has_any(D, DTypeSet::COMPLEX) }
        && let ([base, Operand::Scalar(exponent)], true) = (plan.operands, plan.dtype.is_complex())
    {
        return complex_power::<D>(context, &Unary { operands: [base], dtype: plan.dtype }, exponent.to_f64(), out);
    }
    let ([base, Operand::Scalar(exponent)], true) = (plan.operands, plan.dtype.is_float()) else {
        return pow::<D>(context, plan, out);
    };
    let base = &Unary { operands: [base], dtype: plan.dtype };
    match exponent.to_f64() {
        2.0 => match_float!(D, plan.dtype, T, map1::<D, T, T>(context, base, out, |x| x * x)),
        3.0 => match_float!(D, plan.dtype, T, map1::<D, T, T>(context, base, out, |x| x * x * x)),
        -2.0 => match_float!(D, plan.dtype, T, map1::<D, T, T>(context, base, out, |x| 1.0 / (x * x))),
        0.5 => function::<D, Sqrt>(context, base, out),
        -0.5 => function::<D, Rsqrt>(context, base, out),
        -1.0 => function::<D, Reciprocal>(context, base, out),
        _ => pow::<D>(context, plan, out),
    }
}

/// Wraps. A negative power is truncated, so it is 0 unless the base is 1 or -1.
#[inline(never)]
fn integer_power(mut base: i64, exponent: i64) -> i64 {
    if exponent < 0 && base.unsigned_abs() != 1 {
        return 0;
    }
    let mut power = 1i64;
    let mut bits = exponent.unsigned_abs();
    while bits > 0 {
        power = power.wrapping_mul(if bits & 1 != 0 { base } else { 1 });
        (base, bits) = (base.wrapping_mul(base), bits >> 1);
    }
    power
}

struct Atan2;

impl Partial for Atan2 {
    #[inline(always)]
    fn fast(isa: impl Isa, y: f32, x: f32) -> f32 {
        math::atan2(isa, y, x)
    }
    fn single(y: f32, x: f32) -> f32 {
        libm::atan2f(y, x)
    }
    fn double(y: f64, x: f64) -> f64 {
        libm::atan2(y, x)
    }
}

pub fn atan2<const D: u32>(context: &mut Context<'_>, plan: &Binary<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    apply::<D, Atan2>(context, plan, out)
}
