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

/// `isnan` and `isinf`
pub fn predicate<'a>(input: &'a Tensor<'a>, out: &mut TensorMut<'_>) -> Result<Unary<'a>> {
    plan(input, input.dtype(), out, DType::Bool)
}

pub fn abs_out<'a>(input: &'a Tensor<'a>, out: &mut TensorMut<'_>) -> Result<Unary<'a>> {
    let dtype = input.dtype();
    plan(input, dtype, out, if dtype.is_complex() { cast_target(out, dtype.real())? } else { dtype })
}

pub fn logical_not_out<'a>(input: &'a Tensor<'a>, out: &mut TensorMut<'_>) -> Result<Unary<'a>> {
    plan(input, DType::Bool, out, out.dtype_or(DType::Bool))
}
