//! Convolutions: plain, depthwise and transposed.

use core::ops::Range;

use super::image::require_plane;
use super::numbers::offset;
use super::{Image, Output, Scale};
use crate::ops::pooling::{Sliding, pair};
use crate::ops::{require_dtype, require_same_shape};
use crate::{DType, DTypeSet, Error, Meta, Result, Tensor, TensorMut};

/// Sums of `(input + input_offset) * (weight + weight_offset)`, scaled to int8. Matrix products are 1x1 convolutions.
pub struct Convolution<'a> {
    pub input: &'a Tensor<'a>,
    pub from: Image,
    pub to: Image,
    pub weight: &'a Tensor<'a>,
    /// The step between the images' weights, which is 0 if they share them.
    pub weight_step: usize,
    pub bias: Option<&'a Tensor<'a>>,
    /// Along the height and the width.
    pub taps: [Taps; 2],
    pub groups: usize,
    pub input_offset: i32,
    pub weight_offset: i32,
    pub scales: Scales<'a>,
    pub output: Output,
}

#[derive(Clone, Copy)]
pub enum Scales<'a> {
    Shared(Scale),
    PerChannel { multipliers: &'a Tensor<'a>, shifts: &'a Tensor<'a> },
}

/// A filter's taps along one dim. The check has made sure that positions fit an `i32`.
#[derive(Clone, Copy, Debug)]
pub struct Taps {
    pub count: usize,
    stride: usize,
    pub dilation: usize,
    padding: usize,
    size: usize,
    transposed: bool,
}

impl Taps {
    /// One tap, which reads the output's own position.
    pub(super) const POINT: Self =
        Self { count: 1, stride: 1, dilation: 1, padding: 0, size: usize::MAX, transposed: false };

    pub(super) fn of(window: &Sliding) -> Self {
        Self {
            count: window.kernel as usize,
            stride: window.stride as usize,
            dilation: window.dilation as usize,
            padding: window.padding as usize,
            size: window.size as usize,
            transposed: false,
        }
    }

    /// The input position that `tap` reads for the output position `at`, unless it reads padding.
    #[inline(always)]
    pub fn source(&self, at: usize, tap: usize) -> Option<usize> {
        let position = if self.transposed {
            let spread = (at + self.padding).checked_sub(tap * self.dilation)?;
            spread.is_multiple_of(self.stride).then_some(spread.checked_div(self.stride)?)?
        } else {
            (at * self.stride + tap * self.dilation).checked_sub(self.padding)?
        };
        (position < self.size).then_some(position)
    }

    /// The taps that read the input for the output position `at`, and where the first does. Not if transposed.
    #[cfg_attr(not(target_os = "none"), inline)]
    #[cfg_attr(target_os = "none", inline(never))]
    pub fn inside(&self, at: usize) -> (Range<usize>, usize) {
        let origin = at * self.stride;
        let reaching = |position: usize| position.saturating_sub(origin).div_ceil(self.dilation.max(1));
        let taps = reaching(self.padding)..reaching(self.padding + self.size).min(self.count);
        let first = if taps.is_empty() { 0 } else { origin + taps.start * self.dilation - self.padding };
        (if taps.is_empty() { 0..0 } else { taps }, first)
    }

    /// The output's size, with `after` positions of padding at the end, or of output padding if transposed.
    fn out_size(&self, after: i64) -> Result<usize> {
        let [size, count, stride, dilation, padding] =
            [self.size, self.count, self.stride, self.dilation, self.padding].map(|each| each as i64);
        let span = dilation * (count - 1) + 1;
        let whole = if self.transposed { (size - 1) * stride + span + after } else { size + padding + after };
        let slack = whole - if self.transposed { 2 * padding + 1 } else { span };
        if slack < 0 || whole > i32::MAX.into() {
            let error = Error::invalid("weight", "spans {} positions, which does not suit a size of {} padded by {}");
            return Err(error.with(span).with(size).with(padding));
        }
        Ok(slack as usize / if self.transposed { 1 } else { self.stride.max(1) } + 1)
    }
}

#[derive(Clone, Copy)]
enum Kind<'k> {
    Plain,
    Depthwise { multiplier: i64 },
    Transposed { output_padding: &'k [i64] },
}

pub fn conv2d<'a, const NHWC: bool>(
    input: &'a Tensor<'a>,
    weight: &'a Tensor<'a>,
    bias: Option<&'a Tensor<'a>>,
    stride: &[i64],
    padding: &[i64],
    dilation: &[i64],
    input_offset: i64,
    output_offset: i64,
    multipliers: &'a Tensor<'a>,
    shifts: &'a Tensor<'a>,
    least: i64,
    most: i64,
    _scratch: &Tensor<'_>,
    out: &mut TensorMut<'_>,
) -> Result<Convolution<'a>> {
    let (tensors, steps) = ([input, weight, multipliers, shifts], [stride, padding, dilation]);
    plan(Kind::Plain, NHWC, tensors, bias, steps, [input_offset, output_offset, least, most], out)
}

pub fn depthwise_conv2d<'a, const NHWC: bool>(
    input: &'a Tensor<'a>,
    weight: &'a Tensor<'a>,
    bias: Option<&'a Tensor<'a>>,
    stride: &[i64],
    padding: &[i64],
    dilation: &[i64],
    multiplier: i64,
    input_offset: i64,
    output_offset: i64,
    multipliers: &'a Tensor<'a>,
    shifts: &'a Tensor<'a>,
    least: i64,
    most: i64,
    _scratch: &Tensor<'_>,
    out: &mut TensorMut<'_>,
) -> Result<Convolution<'a>> {
    let (tensors, steps) = ([input, weight, multipliers, shifts], [stride, padding, dilation]);
    plan(Kind::Depthwise { multiplier }, NHWC, tensors, bias, steps, [input_offset, output_offset, least, most], out)
}

pub fn transpose_conv2d<'a, const NHWC: bool>(
    input: &'a Tensor<'a>,
    weight: &'a Tensor<'a>,
    bias: Option<&'a Tensor<'a>>,
    stride: &[i64],
    padding: &[i64],
    output_padding: &[i64],
    dilation: &[i64],
    input_offset: i64,
    output_offset: i64,
    multipliers: &'a Tensor<'a>,
    shifts: &'a Tensor<'a>,
    least: i64,
    most: i64,
    _scratch: &Tensor<'_>,
    _output_scratch: &Tensor<'_>,
    out: &mut TensorMut<'_>,
) -> Result<Convolution<'a>> {
    let (tensors, steps) = ([input, weight, multipliers, shifts], [stride, padding, dilation]);
    let numbers = [input_offset, output_offset, least, most];
    plan(Kind::Transposed { output_padding }, NHWC, tensors, bias, steps, numbers, out)
}

fn plan<'a>(
    kind: Kind<'_>,
    nhwc: bool,
    [input, weight, multipliers, shifts]: [&'a Tensor<'a>; 4],
    bias: Option<&'a Tensor<'a>>,
    [stride, padding, dilation]: [&[i64]; 3],
    [input_offset, output_offset, least, most]: [i64; 4],
    out: &mut TensorMut<'_>,
) -> Result<Convolution<'a>> {
    let from = Image::of_input(input, nhwc)?;
    let (channels, groups) = channels_and_groups(kind, from.channels(), weight)?;
    require_per_channel("bias", bias, channels)?;
    require_per_channel("requantize_multipliers", Some(multipliers), channels)?;
    require_per_channel("requantize_shifts", Some(shifts), channels)?;

    // Four items of padding are the top, the left, the bottom and the right.
    let (before, after) = match (kind, padding.split_at_checked(2)) {
        (Kind::Transposed { output_padding }, _) => (padding, pair("output_padding", output_padding, 0)?),
        (_, Some((before, after @ [_, _]))) => (before, pair("padding", after, 0)?),
        _ => (padding, pair("padding", padding, 0)?),
    };
    let (stride, before) = (pair("stride", stride, 1)?, pair("padding", before, 0)?);
    let dilation = pair("dilation", dilation, 1)?;
    let along = |dim: usize| Taps {
        count: weight.size(1 + dim),
        stride: stride[dim] as usize,
        dilation: dilation[dim] as usize,
        padding: before[dim] as usize,
        size: from.sizes[1 + dim],
        transposed: matches!(kind, Kind::Transposed { .. }),
    };
    let taps = [along(0), along(1)];
    let sizes = [from.sizes[0], taps[0].out_size(after[0])?, taps[1].out_size(after[1])?, channels];
    Ok(Convolution {
        input_offset: offset("input_offset", input_offset)?,
        output: Output::new("output_offset", output_offset, least, most)?,
        to: Image::prepare(out, sizes, nhwc)?,
        scales: Scales::PerChannel { multipliers, shifts },
        weight_step: 0,
        weight_offset: 0,
        input,
        from,
        weight,
        bias,
        taps,
        groups,
    })
}

/// Weights are `[out, height, width, in]`, or `[1, height, width, out]` if depthwise.
fn channels_and_groups(kind: Kind<'_>, inputs: usize, weight: &Meta) -> Result<(usize, usize)> {
    require_dtype("weight", weight, const { DTypeSet::of(&[DType::I8]) })?;
    require_plane("weight", weight, true)?;
    let (first, last) = (weight.size(0), weight.size(3));
    let groups = inputs.checked_div(last).unwrap_or(0);
    let (channels, groups, fits) = match kind {
        Kind::Plain => (first, groups, groups * last == inputs && first.is_multiple_of(groups)),
        Kind::Depthwise { multiplier } => {
            (last, inputs, first == 1 && (inputs as i64).checked_mul(multiplier) == Some(last as i64))
        }
        Kind::Transposed { .. } => (first, 1, last == inputs),
    };
    if !fits || weight.is_empty() {
        let error = Error::invalid("weight", "has outer sizes {} and {}, which do not suit {} input channels");
        return Err(error.with(first).with(last).with(inputs));
    }
    Ok((channels, groups))
}

pub(super) fn require_per_channel(name: &'static str, tensor: Option<&Tensor<'_>>, channels: usize) -> Result<()> {
    let Some(tensor) = tensor else { return Ok(()) };
    require_dtype(name, tensor, const { DTypeSet::of(&[DType::I32]) })?;
    require_same_shape(name, &[tensor.numel()], &[channels])
}
