//! `kthvalue` and `median`

use super::Top;
use crate::internal::prelude::*;
use crate::ops::{Axis, wrap_dim};
use crate::tensor::{Dims, Step, Walk};
use crate::{DType, Error, Result, Tensor, TensorMut};

/// The element of each slice that a stable sort would put at `rank`.
pub struct Select<'a> {
    /// The slices, with a `count` of 1.
    pub top: Top<'a>,
    pub rank: usize,
    /// Whether a slice with a NaN gives its first one instead.
    pub prefers_nan: bool,
}

pub fn kthvalue_values<'a>(
    input: &'a Tensor<'a>,
    k: i64,
    dim: i64,
    keepdim: bool,
    values: &mut TensorMut<'_>,
    indices: &mut TensorMut<'_>,
) -> Result<Select<'a>> {
    let dim = wrap_dim("dim", dim, input.rank())?;
    let len = input.size(dim);
    if len == 0 {
        return Err(Error::invalid("self", "is empty along dim {}, so it has no element to select").with(dim));
    }
    if !(1..=len as i64).contains(&k) {
        return Err(Error::invalid("k", "is {}, but must be from 1 to {}").with(k).with(len));
    }
    let shape = if keepdim { input.sizes().replaced(dim, 1) } else { input.sizes().removed(dim) };
    values.prepare(input.dtype(), &shape)?;
    indices.prepare(DType::I64, &shape)?;
    let order: Dims<u8> = (0..input.rank() as u8).collect();
    let top = Top { input, axis: Axis::new(input, dim, &order), count: 1, descending: false };
    Ok(Select { top, rank: k as usize - 1, prefers_nan: false })
}

/// Of two middle elements, the median is the lesser.
pub fn median_dim_values<'a>(
    input: &'a Tensor<'a>,
    dim: i64,
    keepdim: bool,
    values: &mut TensorMut<'_>,
    indices: &mut TensorMut<'_>,
) -> Result<Select<'a>> {
    let middle = input.size(wrap_dim("dim", dim, input.rank())?).div_ceil(2);
    Ok(Select { prefers_nan: true, ..kthvalue_values(input, middle as i64, dim, keepdim, values, indices)? })
}

/// The median of no floats is NaN.
pub fn median_out<'a>(input: &'a Tensor<'a>, out: &mut TensorMut<'_>) -> Result<Select<'a>> {
    if input.is_empty() && !input.dtype().is_float() {
        return Err(Error::invalid("self", "is empty, so it has no median"));
    }
    out.prepare(input.dtype(), &[])?;
    let axis = Axis { along: Walk::new([Step { size: input.numel(), stride: 1 }]), ..Axis::default() };
    let top = Top { input, axis, count: 1, descending: false };
    Ok(Select { top, rank: input.numel().saturating_sub(1) / 2, prefers_nan: true })
}
