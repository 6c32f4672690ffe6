//! `mode`

use crate::internal::prelude::*;
use crate::ops::wrap_dim;
use crate::tensor::Walk;
use crate::{DType, Error, Result, Tensor, TensorMut};

pub struct Mode<'a> {
    pub input: &'a Tensor<'a>,
    /// The elements in each slice, at least 1.
    pub len: usize,
    /// The distance in `input` between a slice's elements.
    pub stride: usize,
    /// Where each slice starts in `input`, in the memory order of `values`.
    pub slices: Walk,
    /// Where each slice's result goes in `indices`, in the same order. Dense unless the outputs' layouts differ.
    pub index_slots: Walk,
}

pub fn mode_values<'a>(
    input: &'a Tensor<'a>,
    dim: i64,
    keepdim: bool,
    values: &mut TensorMut<'_>,
    indices: &mut TensorMut<'_>,
) -> Result<Mode<'a>> {
    let dim = wrap_dim("dim", dim, input.rank())?;
    let len = input.size(dim);
    if len == 0 {
        return Err(Error::invalid("self", "is empty along dim {}, so it has no mode").with(dim));
    }
    let shape = if keepdim { input.sizes().replaced(dim, 1) } else { input.sizes().removed(dim) };
    values.prepare(input.dtype(), &shape)?;
    indices.prepare(DType::I64, &shape)?;

    let out_dims = || values.dim_order().iter().copied().map(usize::from);
    let input_dims = out_dims().map(|each| each + usize::from(!keepdim && each >= dim)).filter(|&each| each != dim);
    let (slices, index_slots) = (Walk::over(input, input_dims), Walk::over(indices, out_dims()));
    Ok(Mode { input, len, stride: input.stride(dim), slices, index_slots })
}
