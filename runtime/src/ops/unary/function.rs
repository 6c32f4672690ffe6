//! The functions without parameters, which differ only in the dtype that they give.

use crate::ops::{Elementwise, at_least_float, cast_target};
use crate::{DType, Result, Tensor, TensorMut};

pub type Unary<'a> = Elementwise<'a, 1>;

fn plan<'a>(input: &'a Tensor<'a>, dtype: DType, out: &mut TensorMut<'_>, out_dtype: DType) -> Result<Unary<'a>> {
    out.prepare(out_dtype, input.shape())?;
    Ok(Unary { operands: [input.into()], dtype })
}

/// A function like `exp`, which takes bool and the integers as float32.
pub fn floating<'a>(input: &'a Tensor<'a>, out: &mut TensorMut<'_>) -> Result<Unary<'a>> {
    let dtype = at_least_float(input.dtype());
    plan(input, dtype, out, cast_target(out, dtype)?)
}

/// A function like `neg`, whose result has the input's dtype.
pub fn same_dtype<'a>(input: &'a Tensor<'a>, out: &mut TensorMut<'_>) -> Result<Unary<'a>> {
    plan(input, input.dtype(), out, input.dtype())
}

/// `isnan`, `isinf` and `signbit`
pub fn predicate<'a>(input: &'a Tensor<'a>, out: &mut TensorMut<'_>) -> Result<Unary<'a>> {
    plan(input, input.dtype(), out, DType::Bool)
}

pub fn abs_out<'a>(input: &'a Tensor<'a>, out: &mut TensorMut<'_>) -> Result<Unary<'a>> {
    let dtype = input.dtype();
    plan(input, dtype, out, if dtype.is_complex() { cast_target(out, dtype.real())? } else { dtype })
}

pub fn angle_out<'a>(input: &'a Tensor<'a>, out: &mut TensorMut<'_>) -> Result<Unary<'a>> {
    let dtype = at_least_float(input.dtype());
    plan(input, dtype, out, cast_target(out, dtype.real())?)
}

pub struct RoundDecimals<'a> {
    pub map: Unary<'a>,
    /// The power of ten that the input is scaled by while it is rounded.
    pub power: f64,
    /// Whether it is divided by that, as for negative `decimals`, or multiplied.
    pub divides: bool,
}

pub fn round_decimals_out<'a>(
    input: &'a Tensor<'a>,
    decimals: i64,
    out: &mut TensorMut<'_>,
) -> Result<RoundDecimals<'a>> {
    let power = libm::pow(10.0, decimals.unsigned_abs() as f64);
    Ok(RoundDecimals { map: same_dtype(input, out)?, power, divides: decimals < 0 })
}

pub fn logical_not_out<'a>(input: &'a Tensor<'a>, out: &mut TensorMut<'_>) -> Result<Unary<'a>> {
    plan(input, DType::Bool, out, out.dtype_or(DType::Bool))
}
