//! `max_pool2d_with_indices` and its gradient.

use super::{Sliding, sliding_windows};
use crate::ops::indexing::{Accumulate, Picks};
use crate::ops::{Planes, Window, image_size, require_dtype, require_same_shape, with_image_size};
use crate::{DType, DTypeSet, Meta, Result, Tensor, TensorMut};

/// The first greatest element of each window, or its last NaN, and that element's row-major index in its plane.
pub struct MaxPool<'a> {
    pub planes: Planes<'a>,
    pub windows: [Sliding; 2],
}

pub fn max_pool2d_with_indices_out<'a>(
    input: &'a Tensor<'a>,
    kernel_size: &[i64],
    stride: &[i64],
    padding: &[i64],
    dilation: &[i64],
    ceil_mode: bool,
    out: &mut TensorMut<'_>,
    indices: &mut TensorMut<'_>,
) -> Result<MaxPool<'a>> {
    let (windows, out_size) =
        sliding_windows(image_size("self", input)?, kernel_size, stride, padding, dilation, ceil_mode)?;
    out.prepare(input.dtype(), &with_image_size(input, out_size))?;
    indices.prepare(DType::I64, out.shape())?;
    Ok(MaxPool { planes: Planes::new(input, out_size, &[out, indices]), windows })
}

pub fn max_pool2d_with_indices_backward_grad_input<'a>(
    grad: &'a Tensor<'a>,
    input: &'a Tensor<'a>,
    kernel_size: &[i64],
    stride: &[i64],
    padding: &[i64],
    dilation: &[i64],
    ceil_mode: bool,
    indices: &'a Tensor<'a>,
    out: &mut TensorMut<'_>,
) -> Result<Accumulate<'a>> {
    let size @ [height, width] = image_size("self", input)?;
    let (_, out_size) = sliding_windows(size, kernel_size, stride, padding, dilation, ceil_mode)?;
    require_dtype("self", input, DTypeSet::of(&[grad.dtype()]))?;
    require_dtype("indices", indices, DTypeSet::of(&[DType::I64]))?;
    require_same_shape("grad_output", grad.shape(), &with_image_size(input, out_size))?;
    require_same_shape("indices", indices.shape(), grad.shape())?;
    out.prepare(input.dtype(), input.shape())?;

    // An index counts through a whole plane, wherever in the plane it stands.
    let flat = Meta::new(input.dtype(), &with_image_size(input, [1, height * width]))?;
    let starts = Window::of(&flat).sliced(input.rank() - 2, 0, 1, 0);
    let picks = Picks::new(indices, Window::of(indices), Window::of(grad), starts, input.rank() - 1)?;
    Ok(Accumulate { source: grad, picks, numel: input.numel() })
}
