//! Copying part of a tensor, and overwriting part of a copy.

use super::{CopyView, alias_copy_out};
use crate::ops::{Window, require_rank, require_same_shape, to_positive, to_size, wrap_dim};
use crate::{Error, MAX_RANK, Meta, Result, Tensor, TensorMut};

pub fn slice_copy_tensor_out<'a>(
    input: &'a Tensor<'a>,
    dim: i64,
    start: Option<i64>,
    end: Option<i64>,
    step: i64,
    out: &mut TensorMut<'_>,
) -> Result<CopyView<'a>> {
    CopyView::new(input, slice(input, dim, start, end, step)?, out)
}

pub fn select_copy_int_out<'a>(
    input: &'a Tensor<'a>,
    dim: i64,
    index: i64,
    out: &mut TensorMut<'_>,
) -> Result<CopyView<'a>> {
    CopyView::new(input, select(input, dim, index)?, out)
}

pub fn narrow_copy_out<'a>(
    input: &'a Tensor<'a>,
    dim: i64,
    start: i64,
    length: i64,
    out: &mut TensorMut<'_>,
) -> Result<CopyView<'a>> {
    let (dim, size) = existing_dim(input, dim)?;
    let first = if start < 0 { start + size } else { start };
    if !(0..=size).contains(&first) || !(0..=size - first).contains(&length) {
        let error = Error::invalid("length", "is {} from {} on, which does not fit in a dim of size {}");
        return Err(error.with(length).with(start).with(size));
    }
    CopyView::new(input, Window::of(input).sliced(dim, first as usize, length as usize, 1), out)
}

pub fn diagonal_copy_out<'a>(
    input: &'a Tensor<'a>,
    offset: i64,
    dim1: i64,
    dim2: i64,
    out: &mut TensorMut<'_>,
) -> Result<CopyView<'a>> {
    let (rows, columns) = (wrap_dim("dim1", dim1, input.rank())?, wrap_dim("dim2", dim2, input.rank())?);
    if rows == columns {
        return Err(Error::invalid("dim2", "is dim {}, the same as `dim1`").with(rows));
    }
    let skip = |dim, count: i64| (count.clamp(0, input.size(dim) as i64)) as usize;
    let (first_row, first_column) = (skip(rows, offset.saturating_neg()), skip(columns, offset));
    let len = (input.size(rows) - first_row).min(input.size(columns) - first_column);
    let whole = Window::of(input);
    let corner = whole.sliced(rows, first_row, 1, 1).sliced(columns, first_column, 1, 1);
    let others = corner.selected(rows.max(columns), 0).selected(rows.min(columns), 0);
    CopyView::new(input, others.inserted(MAX_RANK, len, whole.stride(rows).wrapping_add(whole.stride(columns)))?, out)
}

pub fn unfold_copy_out<'a>(
    input: &'a Tensor<'a>,
    dimension: i64,
    size: i64,
    step: i64,
    out: &mut TensorMut<'_>,
) -> Result<CopyView<'a>> {
    let dim = wrap_dim("dimension", dimension, input.rank())?;
    let size = to_size("size", size)?;
    let step = to_positive("step", step)?;
    let whole = Window::of(input);
    let Some(slack) = input.size(dim).checked_sub(size) else {
        return Err(Error::invalid("size", "is {}, but the dim has only {}").with(size).with(input.size(dim)));
    };
    CopyView::new(input, whole.sliced(dim, 0, slack / step + 1, step).inserted(MAX_RANK, size, whole.stride(dim))?, out)
}

/// A copy of one tensor, with a window of it then overwritten by another, which may need a cast.
pub struct Overlay<'a> {
    pub base: CopyView<'a>,
    pub patch: CopyView<'a>,
}

pub fn slice_scatter_out<'a>(
    input: &'a Tensor<'a>,
    src: &'a Tensor<'a>,
    dim: i64,
    start: Option<i64>,
    end: Option<i64>,
    step: i64,
    out: &mut TensorMut<'_>,
) -> Result<Overlay<'a>> {
    let base = alias_copy_out(input, out)?;
    Ok(Overlay { base, patch: slice_scatter_in_place(out, src, dim, start, end, step)? })
}

pub fn slice_scatter_in_place<'a>(
    target: &mut TensorMut<'_>,
    src: &'a Tensor<'a>,
    dim: i64,
    start: Option<i64>,
    end: Option<i64>,
    step: i64,
) -> Result<CopyView<'a>> {
    patch(src, slice(target, dim, start, end, step)?)
}

pub fn select_scatter_out<'a>(
    input: &'a Tensor<'a>,
    src: &'a Tensor<'a>,
    dim: i64,
    index: i64,
    out: &mut TensorMut<'_>,
) -> Result<Overlay<'a>> {
    let base = alias_copy_out(input, out)?;
    Ok(Overlay { base, patch: select_scatter_in_place(out, src, dim, index)? })
}

pub fn select_scatter_in_place<'a>(
    target: &mut TensorMut<'_>,
    src: &'a Tensor<'a>,
    dim: i64,
    index: i64,
) -> Result<CopyView<'a>> {
    patch(src, select(target, dim, index)?)
}

fn patch<'a>(src: &'a Tensor<'a>, window: Window) -> Result<CopyView<'a>> {
    require_same_shape("src", src.shape(), &window.shape)?;
    Ok(CopyView { input: src, transfer: window.filled_from(&Window::of(src)) })
}

/// `dim`, which a 0-d tensor does not have, and its size.
pub(super) fn existing_dim(tensor: &Meta, dim: i64) -> Result<(usize, i64)> {
    require_rank("self", tensor, 1..=MAX_RANK)?;
    wrap_dim("dim", dim, tensor.rank()).map(|dim| (dim, tensor.size(dim) as i64))
}

fn slice(tensor: &Meta, dim: i64, start: Option<i64>, end: Option<i64>, step: i64) -> Result<Window> {
    let (dim, size) = existing_dim(tensor, dim)?;
    let step = to_positive("step", step.min(isize::MAX as i64))?;
    let clamp = |bound: i64| if bound < 0 { (bound + size).max(0) } else { bound.min(size) } as usize;
    let (start, end) = (clamp(start.unwrap_or(0)), clamp(end.unwrap_or(size)));
    Ok(Window::of(tensor).sliced(dim, start, end.saturating_sub(start).div_ceil(step), step))
}

fn select(tensor: &Meta, dim: i64, index: i64) -> Result<Window> {
    let (dim, size) = existing_dim(tensor, dim)?;
    if !(-size..size).contains(&index) {
        return Err(Error::invalid("index", "is {}, out of range for a dim of size {}").with(index).with(size));
    }
    Ok(Window::of(tensor).selected(dim, if index < 0 { index + size } else { index } as usize))
}
