//! Whole quotients and what they leave.

use core::marker::PhantomData;

use rushlight_runtime::internal::ops::binary::{Binary, Div, Rounding, division_by_zero};
use rushlight_runtime::{Context, DTypeSet, Result, TensorMut};

use super::partial::{Partial, apply};
use crate::math;
use crate::number::{Float, Integer, Real};
use crate::select::has_any;
use crate::simd::Isa;
use crate::stream::{each2, map_blocks, map2};

/// A result that follows from truncated division.
pub trait Division {
    fn of_integers<T: Integer>(quotient: T, left: T, divisor: T) -> T;
    /// `left` is `fmod(dividend, divisor)`.
    fn of_floats<T: Float>(dividend: T, left: T, divisor: T) -> T;
}

pub struct Fmod;
pub struct Remainder;
pub struct FloorDivide;

/// Whether truncation rounded the quotient up.
#[inline(always)]
fn overshot<T: Real>(left: T, divisor: T) -> bool {
    (left != T::ZERO) & ((left < T::ZERO) != (divisor < T::ZERO))
}

impl Division for Fmod {
    #[inline(always)]
    fn of_integers<T: Integer>(_: T, left: T, _: T) -> T {
        left
    }
    #[inline(always)]
    fn of_floats<T: Float>(_: T, left: T, _: T) -> T {
        left
    }
}

impl Division for Remainder {
    #[inline(always)]
    fn of_integers<T: Integer>(_: T, left: T, divisor: T) -> T {
        if overshot(left, divisor) { left.plus(divisor) } else { left }
    }
    #[inline(always)]
    fn of_floats<T: Float>(_: T, left: T, divisor: T) -> T {
        if overshot(left, divisor) { left + divisor } else { left }
    }
}

impl Division for FloorDivide {
    #[inline(always)]
    fn of_integers<T: Integer>(quotient: T, left: T, divisor: T) -> T {
        if overshot(left, divisor) { quotient.plus(T::ONE.negated()) } else { quotient }
    }

    /// Python's rule. The floor of the plain quotient would be one too high where that rounds up to a whole number.
    #[inline(always)]
    fn of_floats<T: Float>(dividend: T, left: T, divisor: T) -> T {
        let plain = dividend / divisor;
        let near = (dividend - left) / divisor - if overshot(left, divisor) { T::ONE } else { T::ZERO };
        let floor = near.rounded_down();
        let whole = if near - floor > T::of(0.5) { floor + T::ONE } else { floor };
        if divisor == T::ZERO { plain } else { whole.with_sign_of(plain) }
    }
}

struct OfFloats<F>(PhantomData<F>);

impl<F: Division> Partial for OfFloats<F> {
    #[inline(always)]
    fn fast(_: impl Isa, a: f32, b: f32) -> f32 {
        F::of_floats(a, math::fmod(a, b), b)
    }
    fn single(a: f32, b: f32) -> f32 {
        F::of_floats(a, libm::fmodf(a, b), b)
    }
    fn double(a: f64, b: f64) -> f64 {
        F::of_floats(a, libm::fmod(a, b), b)
    }
}

pub fn divide<const D: u32, F: Division>(
    context: &mut Context<'_>,
    plan: &Binary<'_>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    if const { has_any(D, DTypeSet::FLOAT) } && plan.dtype.is_float() {
        return apply::<D, OfFloats<F>>(context, plan, out);
    }
    match_dtype!(D, plan.dtype, T = integer, divide_integers::<D, T>(context, plan, out, F::of_integers))
}

fn divide_integers<const D: u32, T: Integer>(
    context: &Context<'_>,
    plan: &Binary<'_>,
    out: &mut TensorMut<'_>,
    finish: impl Fn(T, T, T) -> T + Sync,
) -> Result<()> {
    map_blocks::<D, T, T, 2>(context, plan, out, |[dividends, divisors], out| {
        if has_zero(divisors) {
            return Err(division_by_zero());
        }
        each2(dividends, divisors, out, |dividend, divisor| {
            let (quotient, left) = dividend.divided(divisor);
            finish(quotient, left, divisor)
        });
        Ok(())
    })
}

#[inline(never)]
fn has_zero<T: Integer>(values: &[T]) -> bool {
    values.iter().fold(false, |found, &value| found | (value == T::ZERO))
}

pub fn div_with_mode<const D: u32>(context: &mut Context<'_>, plan: &Div<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    let Div { map, rounding } = plan;
    match rounding {
        None => super::div::<D>(context, map, out),
        Some(Rounding::Floor) => divide::<D, FloorDivide>(context, map, out),
        Some(Rounding::Trunc) if map.dtype.is_float() => {
            match_float!(D, map.dtype, T, map2::<D, T, T>(context, map, out, |a, b| (a / b).truncated()))
        }
        Some(Rounding::Trunc) => {
            match_dtype!(
                D,
                map.dtype,
                T = integer,
                divide_integers::<D, T>(context, map, out, |quotient, _, _| quotient)
            )
        }
    }
}
