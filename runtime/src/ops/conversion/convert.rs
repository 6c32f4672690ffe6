//! `_to_copy`, `_to_dim_order_copy`, `copy` and `copy_`

use crate::ops::{broadcast_walk, require_broadcasts_to, require_dim_order, require_memory_format};
use crate::tensor::Walk;
use crate::{MemoryFormat, Result, Tensor, TensorMut};

/// Casts `input` to the dtype of `out`.
pub struct Convert<'a> {
    pub input: &'a Tensor<'a>,
    /// Over `input`, in the memory order of `out`.
    pub walk: Walk,
}

impl<'a> Convert<'a> {
    pub(in crate::ops) fn new(input: &'a Tensor<'a>, out: &TensorMut<'_>) -> Self {
        Self { input, walk: broadcast_walk(input, out) }
    }
}

pub fn to_copy_out<'a>(
    input: &'a Tensor<'a>,
    _non_blocking: bool,
    memory_format: Option<MemoryFormat>,
    out: &mut TensorMut<'_>,
) -> Result<Convert<'a>> {
    out.prepare(out.dtype_or(input.dtype()), input.shape())?;
    require_memory_format(memory_format, out)?;
    Ok(Convert::new(input, out))
}

pub fn to_dim_order_copy_out<'a>(
    input: &'a Tensor<'a>,
    _non_blocking: bool,
    dim_order: Option<&[i64]>,
    out: &mut TensorMut<'_>,
) -> Result<Convert<'a>> {
    out.prepare(out.dtype_or(input.dtype()), input.shape())?;
    require_dim_order(dim_order, out)?;
    Ok(Convert::new(input, out))
}

pub fn copy_out<'a>(
    like: &'a Tensor<'a>,
    src: &'a Tensor<'a>,
    _non_blocking: bool,
    out: &mut TensorMut<'_>,
) -> Result<Convert<'a>> {
    require_broadcasts_to("src", src.shape(), like.shape())?;
    out.prepare(like.dtype(), like.shape())?;
    Ok(Convert::new(src, out))
}

pub fn copy_in_place<'a>(target: &mut TensorMut<'_>, src: &'a Tensor<'a>, _non_blocking: bool) -> Result<Convert<'a>> {
    // The exporter fills the carry of a `scan` this way, and never gives it a size.
    if target.is_unsized && target.rank() == src.rank() {
        target.resize(src.shape())?;
    }
    require_broadcasts_to("src", src.shape(), target.shape())?;
    Ok(Convert::new(src, target))
}
