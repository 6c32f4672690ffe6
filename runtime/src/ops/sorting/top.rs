//! `sort` and `topk`

use crate::internal::prelude::*;
use crate::ops::{Axis, to_size, wrap_dim};
use crate::{DType, Error, Result, Tensor, TensorMut};

/// The first `count` of each slice in sorted order. NaNs rank above every number, and equal values keep their order.
pub struct Top<'a> {
    pub input: &'a Tensor<'a>,
    /// For outputs in the default dim order.
    pub axis: Axis,
    pub count: usize,
    pub descending: bool,
}

pub fn sort_values<'a>(
    input: &'a Tensor<'a>,
    dim: i64,
    descending: bool,
    values: &mut TensorMut<'_>,
    indices: &mut TensorMut<'_>,
) -> Result<Top<'a>> {
    sort_values_stable(input, None, dim, descending, values, indices)
}

pub fn sort_values_stable<'a>(
    input: &'a Tensor<'a>,
    _stable: Option<bool>,
    dim: i64,
    descending: bool,
    values: &mut TensorMut<'_>,
    indices: &mut TensorMut<'_>,
) -> Result<Top<'a>> {
    let all = input.size(wrap_dim("dim", dim, input.rank())?);
    topk_values(input, all as i64, dim, descending, true, values, indices)
}

pub fn topk_values<'a>(
    input: &'a Tensor<'a>,
    k: i64,
    dim: i64,
    largest: bool,
    _sorted: bool,
    values: &mut TensorMut<'_>,
    indices: &mut TensorMut<'_>,
) -> Result<Top<'a>> {
    let dim = wrap_dim("dim", dim, input.rank())?;
    let k = to_size("k", k)?;
    if k > input.size(dim) {
        return Err(Error::invalid("k", "is {}, but the dim has only {}").with(k).with(input.size(dim)));
    }
    let shape = input.sizes().replaced(dim, k);
    values.prepare(input.dtype(), &shape)?;
    indices.prepare(DType::I64, &shape)?;
    let order: crate::tensor::Dims<u8> = (0..input.rank() as u8).collect();
    // A 0-d result has its one element even for a `k` of 0.
    Ok(Top { input, axis: Axis::new(input, dim, &order), count: values.size(dim), descending: largest })
}
