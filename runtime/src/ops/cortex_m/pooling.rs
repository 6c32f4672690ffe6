//! Average and maximum pooling.

use super::numbers::offset;
use super::{Image, Output, Scale, Taps};
use crate::ops::pooling::sliding_windows;
use crate::{Error, Result, Tensor, TensorMut};

pub struct Pooling<'a> {
    pub input: &'a Tensor<'a>,
    pub from: Image,
    pub to: Image,
    pub taps: [Taps; 2],
    pub output: Output,
}

/// Padding does not count towards the mean.
pub struct AveragePool<'a> {
    pub pool: Pooling<'a>,
    pub scale: f32,
}

pub fn avg_pool2d<'a, const NHWC: bool>(
    input: &'a Tensor<'a>,
    kernel: &[i64],
    stride: &[i64],
    padding: &[i64],
    ceil_mode: bool,
    zero_point: i64,
    multiplier: i64,
    shift: i64,
    _scratch: &Tensor<'_>,
    out: &mut TensorMut<'_>,
) -> Result<AveragePool<'a>> {
    let scale = Scale::positive(["multiplier", "shift"], multiplier, shift)?;
    let output = Output::new("zero_point", zero_point, -128, 127)?;
    Ok(AveragePool { pool: plan(input, NHWC, [kernel, stride, padding, &[1]], ceil_mode, output, out)?, scale })
}

pub fn max_pool2d<'a, const NHWC: bool>(
    input: &'a Tensor<'a>,
    kernel: &[i64],
    stride: &[i64],
    padding: &[i64],
    dilation: &[i64],
    ceil_mode: bool,
    input_zero_point: i64,
    zero_point: i64,
    least: i64,
    most: i64,
    out: &mut TensorMut<'_>,
) -> Result<Pooling<'a>> {
    offset("input_zero_point", input_zero_point)?;
    if zero_point != input_zero_point {
        let error = Error::invalid("output_zero_point", "is {}, but must equal the input's {}");
        return Err(error.with(zero_point).with(input_zero_point));
    }
    let output = Output::new("output_zero_point", 0, least, most)?;
    plan(input, NHWC, [kernel, stride, padding, dilation], ceil_mode, output, out)
}

fn plan<'a>(
    input: &'a Tensor<'a>,
    nhwc: bool,
    [kernel, stride, padding, dilation]: [&[i64]; 4],
    ceil_mode: bool,
    output: Output,
    out: &mut TensorMut<'_>,
) -> Result<Pooling<'a>> {
    let from = Image::of_input(input, nhwc)?;
    let [batch, height, width, channels] = from.sizes;
    let (windows, [height, width]) = sliding_windows([height, width], kernel, stride, padding, dilation, ceil_mode)?;
    let to = Image::prepare(out, [batch, height, width, channels], nhwc)?;
    Ok(Pooling { input, from, to, taps: [Taps::of(&windows[0]), Taps::of(&windows[1])], output })
}
