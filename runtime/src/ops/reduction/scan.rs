//! Scans, which keep every partial result.

use super::total::total_dtype;
use crate::ops::wrap_dim;
use crate::{DType, DTypeSet, Result, Tensor, TensorMut};

/// The input is cast to the dtype of the first output.
pub struct Scan<'a> {
    pub input: &'a Tensor<'a>,
    pub dim: usize,
}

/// `cumsum` and `cumprod`
pub fn running_total<'a>(
    input: &'a Tensor<'a>,
    dim: i64,
    dtype: Option<DType>,
    out: &mut TensorMut<'_>,
) -> Result<Scan<'a>> {
    let dim = wrap_dim("dim", dim, input.rank())?;
    out.prepare(total_dtype(input, dtype, out, DTypeSet::INTEGER.union(DTypeSet::FLOAT))?, input.shape())?;
    Ok(Scan { input, dim })
}

pub fn logcumsumexp_out<'a>(input: &'a Tensor<'a>, dim: i64, out: &mut TensorMut<'_>) -> Result<Scan<'a>> {
    running_total(input, dim, Some(input.dtype()), out)
}

/// `cummax` and `cummin`
pub fn running_extreme<'a>(
    input: &'a Tensor<'a>,
    dim: i64,
    values: &mut TensorMut<'_>,
    indices: &mut TensorMut<'_>,
) -> Result<Scan<'a>> {
    let dim = wrap_dim("dim", dim, input.rank())?;
    values.prepare(input.dtype(), input.shape())?;
    indices.prepare(DType::I64, input.shape())?;
    Ok(Scan { input, dim })
}
