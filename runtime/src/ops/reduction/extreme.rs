//! The greatest and least elements, and where they are. No slice may be empty.

use super::Reduction;
use crate::{DType, Error, Result, Tensor, TensorMut};

fn extreme<'a>(plan: Reduction<'a>, dtype: DType, out: &mut TensorMut<'_>) -> Result<Reduction<'a>> {
    if let Some(dim) = plan.reduced_dims().find(|&dim| plan.input.size(dim) == 0) {
        return Err(Error::invalid("self", "is empty along dim {}, so it has no greatest or least element").with(dim));
    }
    out.prepare(dtype, &plan.shape())?;
    Ok(plan)
}

/// `amax` and `amin`
pub fn extreme_values<'a>(
    input: &'a Tensor<'a>,
    dim: &[i64],
    keepdim: bool,
    out: &mut TensorMut<'_>,
) -> Result<Reduction<'a>> {
    extreme(Reduction::new(input, Some(dim), keepdim)?, input.dtype(), out)
}

/// `max` and `min` of a whole tensor
pub fn extreme_value<'a>(input: &'a Tensor<'a>, out: &mut TensorMut<'_>) -> Result<Reduction<'a>> {
    extreme_values(input, &[], false, out)
}

/// `argmax` and `argmin`
pub fn extreme_indices<'a>(
    input: &'a Tensor<'a>,
    dim: Option<i64>,
    keepdim: bool,
    out: &mut TensorMut<'_>,
) -> Result<Reduction<'a>> {
    extreme(Reduction::new(input, Some(dim.as_slice()), keepdim)?, DType::I64, out)
}

/// `max` and `min` along a dim
pub fn extreme_values_and_indices<'a>(
    input: &'a Tensor<'a>,
    dim: i64,
    keepdim: bool,
    values: &mut TensorMut<'_>,
    indices: &mut TensorMut<'_>,
) -> Result<Reduction<'a>> {
    let plan = extreme_values(input, &[dim], keepdim, values)?;
    indices.prepare(DType::I64, values.shape())?;
    Ok(plan)
}
