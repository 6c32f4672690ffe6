//! `avg_pool2d` and `_adaptive_avg_pool2d`, which are resampling with a box.

use super::{pair, sliding_windows};
use crate::ops::sampling::{Filter, Resample};
use crate::ops::{Planes, image_size};
use crate::{DType, Error, Meta, Result, Tensor, TensorMut};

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
    if divisor == Some(0) {
        return Err(Error::invalid("divisor_override", "must not be 0"));
    }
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
