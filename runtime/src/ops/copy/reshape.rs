//! Copies that keep the elements in row-major order.

use super::CopyView;
use crate::internal::prelude::*;
use crate::ops::{Window, complex_of, dim_set, require_dim_order, require_memory_format, to_size, wrap_dim};
use crate::tensor::Shape;
use crate::{Error, MemoryFormat, Meta, Result, Tensor, TensorMut};

pub fn alias_copy_out<'a>(input: &'a Tensor<'a>, out: &mut TensorMut<'_>) -> Result<CopyView<'a>> {
    CopyView::new(input, Window::of(input), out)
}

pub fn clone_out<'a>(
    input: &'a Tensor<'a>,
    format: Option<MemoryFormat>,
    out: &mut TensorMut<'_>,
) -> Result<CopyView<'a>> {
    out.prepare(input.dtype(), input.shape())?;
    require_memory_format(format, out)?;
    alias_copy_out(input, out)
}

pub fn clone_dim_order_out<'a>(
    input: &'a Tensor<'a>,
    _non_blocking: bool,
    dim_order: Option<&[i64]>,
    out: &mut TensorMut<'_>,
) -> Result<CopyView<'a>> {
    out.prepare(input.dtype(), input.shape())?;
    require_dim_order(dim_order, out)?;
    alias_copy_out(input, out)
}

pub fn view_copy_out<'a>(input: &'a Tensor<'a>, size: &[i64], out: &mut TensorMut<'_>) -> Result<CopyView<'a>> {
    out.prepare(input.dtype(), &viewed_shape(input, size)?)?;
    let row_major = Window::of(&Meta::new(input.dtype(), input.shape())?);
    Ok(CopyView { input, transfer: row_major.filled_from(&Window::of(input)) })
}

/// `size`, with its -1 worked out from the elements of `input`.
pub(in crate::ops) fn viewed_shape(input: &Meta, size: &[i64]) -> Result<Shape> {
    let mut shape = Shape::new();
    let mut inferred = None;
    let mut known = 1usize;
    for (dim, &size) in size.iter().enumerate() {
        if size == -1 && inferred.replace(dim).is_some() {
            return Err(Error::invalid("size", "may have only one -1"));
        }
        let size = if size == -1 { 1 } else { to_size("size", size)? };
        shape.push(size)?;
        known = known.saturating_mul(size);
    }
    match (inferred, input.numel().checked_div(known)) {
        (None, _) if known == input.numel() => Ok(shape),
        (Some(dim), Some(rest)) if rest * known == input.numel() => Ok(shape.replaced(dim, rest)),
        _ => Err(Error::invalid("size", "has sizes that multiply to {}, which does not suit {} elements")
            .with(known)
            .with(input.numel())),
    }
}

pub fn squeeze_copy_dim_out<'a>(input: &'a Tensor<'a>, dim: i64, out: &mut TensorMut<'_>) -> Result<CopyView<'a>> {
    squeeze_copy_dims_out(input, &[dim], out)
}

pub fn squeeze_copy_dims_out<'a>(input: &'a Tensor<'a>, dims: &[i64], out: &mut TensorMut<'_>) -> Result<CopyView<'a>> {
    let squeezed = dim_set("dim", dims, input.rank())?;
    let kept: Shape = (0..input.rank()).filter(|&dim| squeezed >> dim & 1 == 0 || input.size(dim) != 1).collect();
    CopyView::new(input, Window::of(input).permuted(&kept), out)
}

pub fn unsqueeze_copy_out<'a>(input: &'a Tensor<'a>, dim: i64, out: &mut TensorMut<'_>) -> Result<CopyView<'a>> {
    CopyView::new(input, Window::of(input).inserted(wrap_dim("dim", dim, input.rank() + 1)?, 1, 1)?, out)
}

/// The transfer counts real numbers, not complex ones.
pub fn view_as_real_copy_out<'a>(input: &'a Tensor<'a>, out: &mut TensorMut<'_>) -> Result<CopyView<'a>> {
    let parts = parts_of(input)?;
    out.prepare(input.dtype().real(), &parts.shape)?;
    Ok(CopyView { input, transfer: Window::of(out).filled_from(&parts) })
}

/// The transfer counts real numbers, not complex ones.
pub fn view_as_complex_copy_out<'a>(input: &'a Tensor<'a>, out: &mut TensorMut<'_>) -> Result<CopyView<'a>> {
    let Some((2, shape)) = input.shape().split_last() else {
        return Err(Error::invalid("self", "must have a last dim of size 2"));
    };
    out.prepare(complex_of(input.dtype()), shape)?;
    Ok(CopyView { input, transfer: parts_of(out)?.filled_from(&Window::of(input)) })
}

/// A complex tensor as real numbers, with a last dim for the two parts.
fn parts_of(complex: &Meta) -> Result<Window> {
    let pairs = Window { strides: complex.strides().iter().map(|stride| stride * 2).collect(), ..Window::of(complex) };
    pairs.inserted(complex.rank(), 2, 1)
}
