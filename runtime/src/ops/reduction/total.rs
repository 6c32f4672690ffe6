//! `sum`, `prod`, `mean` and `any`, which have a result even for an empty slice.

use super::Reduction;
use crate::internal::prelude::*;
use crate::ops::{NUMERIC_DTYPES, require_dtype};
use crate::{DType, DTypeSet, Error, Result, Tensor, TensorMut};

/// The dtype of a sum or product: `dtype`, or that of `out`, or the input's with integers widened to int64.
pub(super) fn total_dtype(
    input: &Tensor<'_>,
    dtype: Option<DType>,
    out: &TensorMut<'_>,
    allowed: DTypeSet,
) -> Result<DType> {
    let widened = if input.dtype().real().is_float() { input.dtype() } else { DType::I64 };
    let chosen = dtype.unwrap_or(out.dtype_or(widened));
    if !allowed.contains(chosen) {
        let name = if dtype.is_some() { "dtype" } else { out.name() };
        return Err(Error::invalid(name, "is {dtype}, but must be {dtypes}").with(chosen).with(allowed));
    }
    Ok(chosen)
}

fn total<'a>(
    plan: Reduction<'a>,
    dtype: Option<DType>,
    out: &mut TensorMut<'_>,
    allowed: DTypeSet,
) -> Result<Reduction<'a>> {
    let dtype = total_dtype(plan.input, dtype, out, allowed)?;
    out.prepare(dtype, &plan.shape())?;
    Ok(plan.cast_to(dtype))
}

pub fn sum_intlist_out<'a>(
    input: &'a Tensor<'a>,
    dim: Option<&[i64]>,
    keepdim: bool,
    dtype: Option<DType>,
    out: &mut TensorMut<'_>,
) -> Result<Reduction<'a>> {
    total(Reduction::new(input, dim, keepdim)?, dtype, out, NUMERIC_DTYPES)
}

pub fn prod_out<'a>(input: &'a Tensor<'a>, dtype: Option<DType>, out: &mut TensorMut<'_>) -> Result<Reduction<'a>> {
    total(Reduction::whole(input, false), dtype, out, DTypeSet::REAL)
}

pub fn prod_int_out<'a>(
    input: &'a Tensor<'a>,
    dim: i64,
    keepdim: bool,
    dtype: Option<DType>,
    out: &mut TensorMut<'_>,
) -> Result<Reduction<'a>> {
    total(Reduction::listed(input, &[dim], keepdim)?, dtype, out, DTypeSet::REAL)
}

pub fn mean_out<'a>(
    input: &'a Tensor<'a>,
    dim: Option<&[i64]>,
    keepdim: bool,
    dtype: Option<DType>,
    out: &mut TensorMut<'_>,
) -> Result<Reduction<'a>> {
    let fractional = DTypeSet::FLOAT.union(DTypeSet::COMPLEX);
    if dtype.is_none() {
        require_dtype("self", input, fractional)?;
    }
    total(Reduction::new(input, dim, keepdim)?, dtype, out, fractional)
}

pub fn mean_dtype_out<'a>(
    input: &'a Tensor<'a>,
    dtype: Option<DType>,
    out: &mut TensorMut<'_>,
) -> Result<Reduction<'a>> {
    mean_out(input, None, false, dtype, out)
}

/// For old programs' sake, the result for uint8 is uint8.
fn any<'a>(plan: Reduction<'a>, out: &mut TensorMut<'_>) -> Result<Reduction<'a>> {
    let dtype = out.dtype_or(if plan.dtype == DType::U8 { DType::U8 } else { DType::Bool });
    out.prepare(if dtype == DType::U8 { dtype } else { DType::Bool }, &plan.shape())?;
    Ok(plan.cast_to(DType::Bool))
}

pub fn any_all_out<'a>(input: &'a Tensor<'a>, out: &mut TensorMut<'_>) -> Result<Reduction<'a>> {
    any(Reduction::whole(input, false), out)
}

pub fn any_out<'a>(input: &'a Tensor<'a>, dim: i64, keepdim: bool, out: &mut TensorMut<'_>) -> Result<Reduction<'a>> {
    any(Reduction::listed(input, &[dim], keepdim)?, out)
}

/// Here alone, an empty list of dims reduces nothing.
pub fn any_dims_out<'a>(
    input: &'a Tensor<'a>,
    dim: Option<&[i64]>,
    keepdim: bool,
    out: &mut TensorMut<'_>,
) -> Result<Reduction<'a>> {
    any(dim.map_or(Ok(Reduction::whole(input, keepdim)), |dims| Reduction::listed(input, dims, keepdim))?, out)
}
