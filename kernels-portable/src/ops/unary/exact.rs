//! The functions that need no approximation: signs, rounding, bits and classes.

use rushlight_runtime::internal::ops::unary::{RoundDecimals, Unary};
use rushlight_runtime::{Bool, Complex, Context, DType, DTypeSet, Result, TensorMut};

use crate::cast::Cast;
use crate::number::{Float, Real};
use crate::ops::binary::{Hypot, of_parts};
use crate::select::has_any;
use crate::stream::{broadcast_raw, map1};

pub fn abs<const D: u32>(context: &mut Context<'_>, plan: &Unary<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    if const { has_any(D, DTypeSet::COMPLEX) } && plan.dtype.is_complex() {
        return of_parts::<D, Hypot>(context, plan, out);
    }
    match_real!(D, plan.dtype, T, map1::<D, T, T>(context, plan, out, T::magnitude))
}

pub fn neg<const D: u32>(context: &mut Context<'_>, plan: &Unary<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    match_real!(D, plan.dtype, T, map1::<D, T, T>(context, plan, out, T::negated))
}

pub fn sign<const D: u32>(context: &mut Context<'_>, plan: &Unary<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    fn sign_of<T: Real>(x: T) -> T {
        let unless_positive = if x < T::ZERO { T::ONE.negated() } else { T::ZERO };
        if x > T::ZERO { T::ONE } else { unless_positive }
    }
    match_real!(D, plan.dtype, T, map1::<D, T, T>(context, plan, out, sign_of))
}

pub fn conj<const D: u32>(context: &mut Context<'_>, plan: &Unary<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    if !plan.dtype.is_complex() {
        return unchanged::<D>(context, plan, out);
    }
    match_complex!(D, plan.dtype, P, map1::<D, Complex<P>, Complex<P>>(context, plan, out, |z| z.conj()))
}

pub trait Rounding {
    fn round<T: Float>(x: T) -> T;
}

pub struct Ceil;
pub struct Floor;
pub struct Nearest;
pub struct Trunc;

impl Rounding for Ceil {
    #[inline(always)]
    fn round<T: Float>(x: T) -> T {
        -(-x).rounded_down()
    }
}

impl Rounding for Floor {
    #[inline(always)]
    fn round<T: Float>(x: T) -> T {
        x.rounded_down()
    }
}

impl Rounding for Nearest {
    #[inline(always)]
    fn round<T: Float>(x: T) -> T {
        x.nearest()
    }
}

impl Rounding for Trunc {
    #[inline(always)]
    fn round<T: Float>(x: T) -> T {
        x.truncated()
    }
}

pub fn round<const D: u32, R: Rounding>(
    context: &mut Context<'_>,
    plan: &Unary<'_>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    if const { has_any(D, DTypeSet::INTEGER) } && plan.dtype.is_integer() {
        return unchanged::<D>(context, plan, out);
    }
    match_float!(D, plan.dtype, T, map1::<D, T, T>(context, plan, out, R::round))
}

pub fn round_decimals<const D: u32>(
    context: &mut Context<'_>,
    plan: &RoundDecimals<'_>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    match_float!(D, plan.map.dtype, T, {
        let power = T::of(plan.power);
        match plan.divides {
            true => map1::<D, T, T>(context, &plan.map, out, move |x| (x / power).nearest() * power),
            false => map1::<D, T, T>(context, &plan.map, out, move |x| (x * power).nearest() / power),
        }
    })
}

fn unchanged<const D: u32>(context: &mut Context<'_>, plan: &Unary<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    broadcast_raw::<D, 1>(context, plan, [plan.dtype], out, &|[input, ..], out| {
        out.copy_from_slice(input);
        Ok(())
    })
}

pub fn bitwise_not<const D: u32>(context: &mut Context<'_>, plan: &Unary<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    if const { D & 1 << DType::Bool as u32 != 0 } && plan.dtype == DType::Bool {
        return logical_not::<D>(context, plan, out);
    }
    match_dtype!(D, plan.dtype, T = integer, map1::<D, T, T>(context, plan, out, |x| !x))
}

pub fn logical_not<const D: u32>(context: &mut Context<'_>, plan: &Unary<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    map1::<D, Bool, Bool>(context, plan, out, |x| Bool::from(!x.get()))
}

pub fn isnan<const D: u32>(context: &mut Context<'_>, plan: &Unary<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    if !plan.dtype.is_float() {
        return never(out);
    }
    match_float!(D, plan.dtype, T, map1::<D, T, Bool>(context, plan, out, |x| x.is_nan().into()))
}

pub fn isinf<const D: u32>(context: &mut Context<'_>, plan: &Unary<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    if !plan.dtype.is_float() {
        return never(out);
    }
    match_float!(D, plan.dtype, T, map1::<D, T, Bool>(context, plan, out, |x| (x.abs() == T::MOST).into()))
}

pub fn signbit<const D: u32>(context: &mut Context<'_>, plan: &Unary<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    if plan.dtype.is_float() {
        return match_float!(D, plan.dtype, T, map1::<D, T, Bool>(context, plan, out, |x| x.is_sign_negative().into()));
    }
    match_dtype!(D, plan.dtype, T = { Bool | U8 | I8 | I16 | I32 => i32, I64 => i64 }, {
        map1::<D, T, Bool>(context, plan, out, |x| (x < 0).into())
    })
}

fn never(out: &mut TensorMut<'_>) -> Result<()> {
    out.bytes_mut().fill(0);
    Ok(())
}
