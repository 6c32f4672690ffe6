//! Max pooling, and its gradient.

use super::{Sliding, pair, sliding_windows, sliding_windows_3d, volume_out_size};
use crate::ops::indexing::{Accumulate, Picks};
use crate::ops::{
    Planes, Volumes, Window, image_size, require_dtype, require_same_shape, volume_size, with_image_size,
};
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

/// A [`MaxPool`] whose indices count through a whole volume.
pub struct MaxPool3d<'a> {
    pub volumes: Volumes<'a>,
    pub windows: [Sliding; 3],
}

pub fn max_pool3d_with_indices_out<'a>(
    input: &'a Tensor<'a>,
    kernel_size: &[i64],
    stride: &[i64],
    padding: &[i64],
    dilation: &[i64],
    ceil_mode: bool,
    out: &mut TensorMut<'_>,
    indices: &mut TensorMut<'_>,
) -> Result<MaxPool3d<'a>> {
    let size = volume_size("self", input)?;
    let (windows, out_size) = sliding_windows_3d(size, kernel_size, stride, padding, dilation, ceil_mode)?;
    let volumes = Volumes::prepare(input, size, out_size, out)?;
    indices.prepare(DType::I64, out.shape())?;
    Ok(MaxPool3d { volumes, windows })
}

pub fn adaptive_max_pool2d_out<'a>(
    input: &'a Tensor<'a>,
    output_size: &[i64],
    out: &mut TensorMut<'_>,
    indices: &mut TensorMut<'_>,
) -> Result<Volumes<'a>> {
    let [height, width] = image_size("self", input)?;
    let out_size = pair("output_size", output_size, 0)?.map(|size| size as usize);
    out.prepare(input.dtype(), &with_image_size(input, out_size))?;
    indices.prepare(DType::I64, out.shape())?;
    Ok(Volumes::new(input, [1, height, width], [1, out_size[0], out_size[1]]))
}

pub fn adaptive_max_pool3d_out<'a>(
    input: &'a Tensor<'a>,
    output_size: &[i64],
    out: &mut TensorMut<'_>,
    indices: &mut TensorMut<'_>,
) -> Result<Volumes<'a>> {
    let volumes = Volumes::prepare(input, volume_size("self", input)?, volume_out_size(output_size)?, out)?;
    indices.prepare(DType::I64, out.shape())?;
    Ok(volumes)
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
