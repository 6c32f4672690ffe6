//! Average pooling, which is resampling with a box, and its gradient.

use super::{pair, sliding_windows, sliding_windows_3d, volume_out_size};
use crate::internal::prelude::*;
use crate::ops::sampling::{Filter, Resample, Resample3d};
use crate::ops::{Planes, Volumes, image_size, require_dtype, require_same_shape, volume_size, with_image_size};
use crate::{DType, DTypeSet, Error, Meta, Result, Tensor, TensorMut};

fn require_divisor(divisor: Option<i64>) -> Result<()> {
    if divisor == Some(0) { Err(Error::invalid("divisor_override", "must not be 0")) } else { Ok(()) }
}

pub fn avg_pool2d_out<'a>(
    input: &'a Tensor<'a>,
    kernel_size: &[i64],
    stride: &[i64],
    padding: &[i64],
    ceil_mode: bool,
    counts_padding: bool,
    divisor: Option<i64>,
    out: &mut TensorMut<'_>,
) -> Result<Resample<'a>> {
    let (windows, out_size) =
        sliding_windows(image_size("self", input)?, kernel_size, stride, padding, &[1], ceil_mode)?;
    require_divisor(divisor)?;
    let filters = windows.map(|window| Filter::Window { window, counts_padding });
    Ok(Resample { planes: Planes::prepare(input, out_size, out)?, filters, divisor })
}

pub fn adaptive_avg_pool2d_out<'a>(
    input: &'a Tensor<'a>,
    output_size: &[i64],
    out: &mut TensorMut<'_>,
) -> Result<Resample<'a>> {
    // Unlike the other pools, this one takes an image with no channels.
    let with_channels = Meta::new(DType::U8, &input.sizes().replaced(input.rank().wrapping_sub(3), 1))?;
    image_size("self", &with_channels)?;
    let out_size = pair("output_size", output_size, 0)?.map(|size| size as usize);
    Ok(Resample { planes: Planes::prepare(input, out_size, out)?, filters: [Filter::Adaptive; 2], divisor: None })
}

fn of_volumes(volumes: Volumes<'_>, [depth_filter, filters @ ..]: [Filter; 3], divisor: Option<i64>) -> Resample3d<'_> {
    Resample3d { resample: Resample { planes: volumes.planes, filters, divisor }, volumes, depth_filter }
}

pub fn avg_pool3d_out<'a>(
    input: &'a Tensor<'a>,
    kernel_size: &[i64],
    stride: &[i64],
    padding: &[i64],
    ceil_mode: bool,
    counts_padding: bool,
    divisor: Option<i64>,
    out: &mut TensorMut<'_>,
) -> Result<Resample3d<'a>> {
    let size = volume_size("self", input)?;
    let (windows, out_size) = sliding_windows_3d(size, kernel_size, stride, padding, &[1], ceil_mode)?;
    // In three dims alone, PyTorch does not let the padding make up the difference.
    if let Some(window) = windows.iter().find(|window| window.kernel > window.size) {
        let error = Error::invalid("kernel_size", "is {}, too large for an input of size {}");
        return Err(error.with(window.kernel).with(window.size));
    }
    require_divisor(divisor)?;
    let filters = windows.map(|window| Filter::Window { window, counts_padding });
    Ok(of_volumes(Volumes::prepare(input, size, out_size, out)?, filters, divisor))
}

pub fn adaptive_avg_pool3d_out<'a>(
    input: &'a Tensor<'a>,
    output_size: &[i64],
    out: &mut TensorMut<'_>,
) -> Result<Resample3d<'a>> {
    let volumes = Volumes::prepare(input, volume_size("self", input)?, volume_out_size(output_size)?, out)?;
    Ok(of_volumes(volumes, [Filter::Adaptive; 3], None))
}

/// Shares each element of `grad` among the pixels that `forward` averages for it. Both ends are contiguous.
pub struct AverageBackward<'a> {
    pub grad: &'a Tensor<'a>,
    pub forward: Resample<'a>,
}

fn backward<'a>(grad: &'a Tensor<'a>, forward: Resample<'a>, out: &mut TensorMut<'_>) -> Result<AverageBackward<'a>> {
    let input = forward.planes.input;
    require_dtype("self", input, DTypeSet::of(&[grad.dtype()]))?;
    require_same_shape("grad_output", grad.shape(), &with_image_size(input, forward.planes.out_size))?;
    out.prepare(input.dtype(), input.shape())?;
    Ok(AverageBackward { grad, forward })
}

pub fn avg_pool2d_backward_grad_input<'a>(
    grad: &'a Tensor<'a>,
    input: &'a Tensor<'a>,
    kernel_size: &[i64],
    stride: &[i64],
    padding: &[i64],
    ceil_mode: bool,
    counts_padding: bool,
    divisor: Option<i64>,
    out: &mut TensorMut<'_>,
) -> Result<AverageBackward<'a>> {
    let (windows, out_size) =
        sliding_windows(image_size("self", input)?, kernel_size, stride, padding, &[1], ceil_mode)?;
    require_divisor(divisor)?;
    let filters = windows.map(|window| Filter::Window { window, counts_padding });
    backward(grad, Resample { planes: Planes::new(input, out_size, &[]), filters, divisor }, out)
}

pub fn adaptive_avg_pool2d_backward_out<'a>(
    grad: &'a Tensor<'a>,
    input: &'a Tensor<'a>,
    out: &mut TensorMut<'_>,
) -> Result<AverageBackward<'a>> {
    image_size("self", input)?;
    let out_size = image_size("grad_output", grad)?;
    pair("grad_output", &out_size.map(|size| size as i64), 1)?;
    let planes = Planes::new(input, out_size, &[]);
    backward(grad, Resample { planes, filters: [Filter::Adaptive; 2], divisor: None }, out)
}
