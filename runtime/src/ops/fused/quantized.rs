//! The layers that read and write int8: `fused::quantized_linear`, `quantized_convolution` and `quantized_avg_pool2d`.

use super::{Weight, is_channels_last};
use crate::internal::prelude::*;
use crate::ops::convolution::{Convolution, Slide};
use crate::ops::pooling::{Sliding, sliding_windows};
use crate::ops::{Planes, image_size, require_dtype, require_rank, require_same_shape};
use crate::tensor::Shape;
use crate::{DType, DTypeSet, Error, Meta, Result, Tensor, TensorMut};

/// The most terms in a sum. Each is at most 255 x 128 in size, so this many fit in an int32.
pub const MAX_TERMS: usize = 1 << 16;

/// The quantization of a layer's input and output, but for their scales.
#[derive(Clone, Copy)]
pub struct ZeroPoints {
    pub input: i8,
    pub out: i8,
    /// The least and the greatest output. A ReLU shows here.
    pub bounds: [i8; 2],
}

impl ZeroPoints {
    fn new(input: i64, out: i64, out_min: i64, out_max: i64) -> Result<Self> {
        if out_min > out_max {
            return Err(Error::invalid("out_min", "is {}, more than the `out_max` of {}").with(out_min).with(out_max));
        }
        Ok(Self {
            input: to_int8("input_zero_point", input)?,
            out: to_int8("out_zero_point", out)?,
            bounds: [to_int8("out_min", out_min)?, to_int8("out_max", out_max)?],
        })
    }
}

fn to_int8(name: &'static str, value: i64) -> Result<i8> {
    i8::try_from(value).map_err(|_| Error::invalid(name, "is {}, but must be from -128 to 127").with(value))
}

/// `clamp(round(sum * scale + bias + zero_point))`, where `sum` is that of `(input - zero_point) * weight`.
#[derive(Clone, Copy)]
pub struct Requantization<'a> {
    /// One float32 for each output channel, in both.
    pub scales: &'a Tensor<'a>,
    pub bias: &'a Tensor<'a>,
    pub zero_points: ZeroPoints,
}

impl Requantization<'_> {
    fn require_channels(&self, channels: usize) -> Result<()> {
        require_floats("scales", self.scales, &[channels])?;
        require_floats("bias", self.bias, &[channels])
    }
}

pub(super) fn require_floats(name: &'static str, tensor: &Meta, shape: &[usize]) -> Result<()> {
    require_dtype(name, tensor, DTypeSet::of(&[DType::F32]))?;
    require_same_shape(name, tensor.shape(), shape)
}

/// Requires a weight that is not empty, and whose sums fit in an int32.
pub(super) fn require_terms(weight: &Weight<'_>) -> Result<()> {
    let terms = weight.shape.iter().skip(1).fold(1, |terms: usize, &size| terms.saturating_mul(size));
    if weight.shape.contains(&0) {
        return Err(Error::invalid("weight", "must not be empty"));
    }
    if terms > MAX_TERMS {
        return Err(Error::invalid("weight", "has {} terms in a sum, more than {}").with(terms).with(MAX_TERMS));
    }
    Ok(())
}

/// A contiguous `[m, k]` input times the transpose of an `[n, k]` weight, into a contiguous `[m, n]` output.
pub struct QuantizedLinear<'a> {
    pub input: &'a Tensor<'a>,
    pub weight: Weight<'a>,
    pub m: usize,
    pub n: usize,
    pub k: usize,
    pub requantization: Requantization<'a>,
}

pub fn fused_quantized_linear_out<'a>(
    input: &'a Tensor<'a>,
    weight: &'a Tensor<'a>,
    weight_size: &[i64],
    packing: i64,
    scales: &'a Tensor<'a>,
    bias: &'a Tensor<'a>,
    input_zero_point: i64,
    out_zero_point: i64,
    out_min: i64,
    out_max: i64,
    out: &mut TensorMut<'_>,
) -> Result<QuantizedLinear<'a>> {
    let weight = Weight::new(weight, weight_size, packing, input)?;
    let [n, k] = weight.matrix_for(input)?;
    require_terms(&weight)?;
    let zero_points = ZeroPoints::new(input_zero_point, out_zero_point, out_min, out_max)?;
    let requantization = Requantization { scales, bias, zero_points };
    requantization.require_channels(n)?;
    out.prepare(DType::I8, &input.sizes().replaced(input.rank() - 1, n))?;
    Ok(QuantizedLinear { input, weight, m: input.numel() / k, n, k, requantization })
}

pub struct QuantizedConvolution<'a> {
    /// `[N, C, H, W]` or `[N, C, W]`.
    pub input: &'a Tensor<'a>,
    pub weight: Weight<'a>,
    /// By height and width. The padding is that at the start of each dim. That at the far end shows only in `out_shape`.
    pub slides: [Slide; 2],
    pub groups: usize,
    pub out_shape: Shape,
    /// The output's dim order, for sizing scratch.
    pub out_is_channels_last: bool,
    pub requantization: Requantization<'a>,
}

pub fn fused_quantized_convolution_out<'a>(
    input: &'a Tensor<'a>,
    weight: &'a Tensor<'a>,
    weight_size: &[i64],
    packing: i64,
    scales: &'a Tensor<'a>,
    bias: &'a Tensor<'a>,
    input_zero_point: i64,
    out_zero_point: i64,
    out_min: i64,
    out_max: i64,
    stride: &[i64],
    padding: &[i64],
    padding_after: &[i64],
    dilation: &[i64],
    groups: i64,
    out: &mut TensorMut<'_>,
) -> Result<QuantizedConvolution<'a>> {
    require_rank("input", input, 3..=4)?;
    let weight = Weight::new(weight, weight_size, packing, input)?;
    let unpacked = Tensor::placeholder(Meta::new(input.dtype(), &weight.shape)?);
    let padding_after = if padding_after.is_empty() { padding } else { padding_after };
    let lists = [stride, padding, padding_after, dilation, &[]];
    let Convolution { slides: [_, y, x], groups, out_shape, .. } =
        Convolution::new(input, &unpacked, lists, false, groups)?;
    require_terms(&weight)?;

    let zero_points = ZeroPoints::new(input_zero_point, out_zero_point, out_min, out_max)?;
    let requantization = Requantization { scales, bias, zero_points };
    requantization.require_channels(out_shape[1])?;
    out.prepare(DType::I8, &out_shape)?;
    let out_is_channels_last = is_channels_last(out);
    Ok(QuantizedConvolution { input, weight, slides: [y, x], groups, out_shape, out_is_channels_last, requantization })
}

/// `clamp(round(mean * scale + zero_point))`, where `mean` is that of `input - zero_point` in a window.
pub struct QuantizedAvgPool<'a> {
    pub planes: Planes<'a>,
    pub windows: [Sliding; 2],
    pub counts_padding: bool,
    pub scale: f32,
    pub zero_points: ZeroPoints,
}

pub fn fused_quantized_avg_pool2d_out<'a>(
    input: &'a Tensor<'a>,
    kernel_size: &[i64],
    stride: &[i64],
    padding: &[i64],
    count_include_pad: bool,
    scale: f64,
    input_zero_point: i64,
    out_zero_point: i64,
    out_min: i64,
    out_max: i64,
    out: &mut TensorMut<'_>,
) -> Result<QuantizedAvgPool<'a>> {
    let (windows, out_size) = sliding_windows(image_size("self", input)?, kernel_size, stride, padding, &[1], false)?;
    let terms = windows[0].kernel * windows[1].kernel;
    if terms > MAX_TERMS as i64 {
        return Err(Error::invalid("kernel_size", "has {} terms in a sum, more than {}").with(terms).with(MAX_TERMS));
    }
    let zero_points = ZeroPoints::new(input_zero_point, out_zero_point, out_min, out_max)?;
    let planes = Planes::prepare(input, out_size, out)?;
    Ok(QuantizedAvgPool { planes, windows, counts_padding: count_include_pad, scale: scale as f32, zero_points })
}
