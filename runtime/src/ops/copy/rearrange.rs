//! Copies that reorder or repeat the elements.

use super::CopyView;
use crate::internal::prelude::*;
use crate::ops::{
    BACKWARDS, Transfer, Window, dim_set, multiply, require_broadcasts_to, require_rank, to_positive, to_size, wrap_dim,
};
use crate::tensor::Shape;
use crate::{Error, MAX_RANK, Meta, Result, Tensor, TensorMut};

pub fn permute_copy_out<'a>(input: &'a Tensor<'a>, dims: &[i64], out: &mut TensorMut<'_>) -> Result<CopyView<'a>> {
    if dims.len() != input.rank() {
        return Err(Error::invalid("dims", "has {} items, but `self` has {} dims").with(dims.len()).with(input.rank()));
    }
    dim_set("dims", dims, input.rank())?;
    let dims: Shape = dims.iter().flat_map(|&dim| wrap_dim("dims", dim, input.rank())).collect();
    CopyView::new(input, Window::of(input).permuted(&dims), out)
}

pub fn transpose_copy_int_out<'a>(
    input: &'a Tensor<'a>,
    dim0: i64,
    dim1: i64,
    out: &mut TensorMut<'_>,
) -> Result<CopyView<'a>> {
    let (dim0, dim1) = (wrap_dim("dim0", dim0, input.rank())?, wrap_dim("dim1", dim1, input.rank())?);
    let dims = (0..input.rank()).collect::<Shape>().replaced(dim0, dim1).replaced(dim1, dim0);
    CopyView::new(input, Window::of(input).permuted(&dims), out)
}

pub fn t_copy_out<'a>(input: &'a Tensor<'a>, out: &mut TensorMut<'_>) -> Result<CopyView<'a>> {
    require_rank("self", input, 0..=2)?;
    transpose_copy_int_out(input, 0, -1, out)
}

pub fn flip_out<'a>(input: &'a Tensor<'a>, dims: &[i64], out: &mut TensorMut<'_>) -> Result<CopyView<'a>> {
    let flipped = dim_set("dims", dims, input.rank())?;
    let flip = |window: Window, dim| window.sliced(dim, input.size(dim).saturating_sub(1), input.size(dim), BACKWARDS);
    CopyView::new(input, (0..input.rank()).filter(|dim| flipped >> dim & 1 != 0).fold(Window::of(input), flip), out)
}

pub fn expand_copy_out<'a>(
    input: &'a Tensor<'a>,
    size: &[i64],
    _implicit: bool,
    out: &mut TensorMut<'_>,
) -> Result<CopyView<'a>> {
    let mut shape = Shape::new();
    for (dim, &wanted) in size.iter().enumerate() {
        let own = (dim + input.rank()).checked_sub(size.len()).filter(|_| wanted == -1);
        shape.push(own.map_or_else(|| to_size("size", wanted), |own| Ok(input.size(own)))?)?;
    }
    require_broadcasts_to("self", input.shape(), &shape)?;
    CopyView::new(input, Window::broadcast(input, shape), out)
}

/// As in PyTorch, the strides address the input's memory, whatever its dim order.
pub fn as_strided_copy_out<'a>(
    input: &'a Tensor<'a>,
    size: &[i64],
    stride: &[i64],
    storage_offset: Option<i64>,
    out: &mut TensorMut<'_>,
) -> Result<CopyView<'a>> {
    if size.len() != stride.len() {
        return Err(Error::invalid("stride", "has {} items, but `size` has {}").with(stride.len()).with(size.len()));
    }
    let offset = to_size("storage_offset", storage_offset.unwrap_or(0))?;
    let mut window = Window { offset, ..Window::constant(Shape::new()) };
    let mut last = offset;
    for (&size, &stride) in size.iter().zip(stride) {
        let (size, stride) = (to_size("size", size)?, to_size("stride", stride)?);
        window = window.inserted(MAX_RANK, size, stride)?;
        last = last.saturating_add(stride.saturating_mul(size.saturating_sub(1)));
    }
    if last >= input.numel() && !window.shape.contains(&0) {
        return Err(Error::invalid("stride", "reaches element {}, but `self` has {}").with(last).with(input.numel()));
    }
    CopyView::new(input, window, out)
}

pub fn pixel_shuffle_out<'a>(input: &'a Tensor<'a>, factor: i64, out: &mut TensorMut<'_>) -> Result<CopyView<'a>> {
    let channel = first_of_three(input)?;
    let factor = to_positive("upscale_factor", factor)?;
    let scaled = |dim| multiply("upscale_factor", input.size(dim), factor);
    let channels = divided(input, channel, multiply("upscale_factor", factor, factor)?)?;
    let shape = input.sizes().replaced(channel, channels);
    out.prepare(
        input.dtype(),
        &shape.replaced(channel + 1, scaled(channel + 1)?).replaced(channel + 2, scaled(channel + 2)?),
    )?;
    let [deep, wide] = pixel_windows(input, out, factor)?;
    Ok(CopyView { input, transfer: wide.filled_from(&deep) })
}

pub fn pixel_unshuffle_out<'a>(input: &'a Tensor<'a>, factor: i64, out: &mut TensorMut<'_>) -> Result<CopyView<'a>> {
    let channel = first_of_three(input)?;
    let factor = to_positive("downscale_factor", factor)?;
    let channels = multiply("downscale_factor", input.size(channel), multiply("downscale_factor", factor, factor)?)?;
    let shape = input.sizes().replaced(channel, channels).replaced(channel + 1, divided(input, channel + 1, factor)?);
    out.prepare(input.dtype(), &shape.replaced(channel + 2, divided(input, channel + 2, factor)?))?;
    let [deep, wide] = pixel_windows(out, input, factor)?;
    Ok(CopyView { input, transfer: deep.filled_from(&wide) })
}

fn first_of_three(input: &Meta) -> Result<usize> {
    require_rank("self", input, 3..=MAX_RANK).map(|()| input.rank() - 3)
}

fn divided(input: &Meta, dim: usize, divisor: usize) -> Result<usize> {
    let size = input.size(dim);
    let error = || {
        Error::invalid("self", "has size {} in dim {}, which is no multiple of {}").with(size).with(dim).with(divisor)
    };
    size.checked_div(divisor).filter(|quotient| quotient * divisor == size).ok_or_else(error)
}

/// `[..., C·r², H, W]` and `[..., C, H·r, W·r]`, both seen as `[..., C, H, W, r, r]` less the dims of size 1.
fn pixel_windows(deep: &Meta, wide: &Meta, factor: usize) -> Result<[Window; 2]> {
    let (channel, height, width) = (deep.rank() - 3, deep.rank() - 2, deep.rank() - 1);
    let kept: Shape = (0..deep.rank()).filter(|&dim| dim >= channel || deep.size(dim) != 1).collect();
    let grow = |window: Window, strides: [usize; 2]| {
        strides.into_iter().try_fold(window.permuted(&kept), |window, stride| window.inserted(MAX_RANK, factor, stride))
    };
    let cells = Window::of(deep).sliced(channel, 0, wide.size(channel), factor * factor);
    let pixels =
        Window::of(wide).sliced(height, 0, deep.size(height), factor).sliced(width, 0, deep.size(width), factor);
    Ok([
        grow(cells, [deep.stride(channel).wrapping_mul(factor), deep.stride(channel)])?,
        grow(pixels, [wide.stride(height), wide.stride(width)])?,
    ])
}

pub struct Roll<'a> {
    pub input: &'a Tensor<'a>,
    /// Of both tensors: flat, if no dims were named.
    window: Window,
    /// For each dim, less than its size.
    shifts: Shape,
}

impl Roll<'_> {
    /// A block for each choice of the part that wraps round, or the rest, along each shifted dim.
    pub fn transfers(&self) -> impl Iterator<Item = Transfer> {
        let shifted =
            || self.shifts.iter().zip(self.window.shape.iter()).enumerate().filter(|(_, (shift, _))| **shift > 0);
        (0..1u32 << shifted().count()).map(move |choices| {
            let (mut to, mut from) = (self.window, self.window);
            for (bit, (dim, (&shift, &size))) in shifted().enumerate() {
                let (target, source, len) =
                    if choices >> bit & 1 == 0 { (shift, 0, size - shift) } else { (0, size - shift, shift) };
                (to, from) = (to.sliced(dim, target, len, 1), from.sliced(dim, source, len, 1));
            }
            to.filled_from(&from)
        })
    }
}

pub fn roll_out<'a>(input: &'a Tensor<'a>, shifts: &[i64], dims: &[i64], out: &mut TensorMut<'_>) -> Result<Roll<'a>> {
    if shifts.len() != dims.len().max(1) {
        return Err(Error::invalid("shifts", "has {} items, but needs {}").with(shifts.len()).with(dims.len().max(1)));
    }
    let window = Window::of(&if dims.is_empty() { Meta::new(input.dtype(), &[input.numel()])? } else { **input });
    let mut totals: Shape = window.shape.iter().map(|_| 0).collect();
    // PyTorch does not look at the dims of an empty tensor.
    for (&shift, &dim) in shifts.iter().zip(dims.iter().chain(&[0])).filter(|_| !input.is_empty()) {
        let dim = wrap_dim("dims", dim, window.shape.len())?;
        let (Some(total), Some(&size)) = (totals.get_mut(dim), window.shape.get(dim)) else {
            return Err(Error::invalid("dims", "must be empty for a 0-d tensor"));
        };
        *total = (*total + shift.rem_euclid(size as i64) as usize) % size;
    }
    out.prepare(input.dtype(), input.shape())?;
    Ok(Roll { input, window, shifts: totals })
}
