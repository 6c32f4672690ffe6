//! Quantizing and dequantizing: per tensor, per channel and per token.

use super::QUANTIZED_DTYPES;
use crate::internal::prelude::*;
use crate::ops::{Nest, Window, require_dtype, require_fits, require_rank, wrap_dim};
use crate::{DType, DTypeSet, Error, MAX_RANK, Meta, Result, Tensor, TensorMut};

/// A scale or a zero point.
#[derive(Clone, Copy)]
pub enum Parameter<'a> {
    Fixed(f64),
    Stored(&'a Tensor<'a>),
}

/// The least and the greatest quantized value.
pub type Bounds = [f64; 2];

pub struct Affine<'a> {
    pub input: &'a Tensor<'a>,
    pub scale: Parameter<'a>,
    pub zero_point: Parameter<'a>,
    /// Over the output, the input and the stored parameters, in the output's memory order.
    pub nest: Nest<3>,
    /// Whether PyTorch's definition computes in float64, which decides how ties round.
    pub in_float64: bool,
    pub direction: Direction,
}

#[derive(Clone, Copy)]
pub enum Direction {
    /// `shifts_first`: whether the zero point is added before rounding, as per token, or after.
    Quantize {
        bounds: Bounds,
        shifts_first: bool,
    },
    Dequantize,
}

/// The parameters, and their strides over the input's dims.
struct Parameters<'a> {
    scale: Parameter<'a>,
    zero_point: Parameter<'a>,
    spread: Window,
    in_float64: bool,
}

impl<'a> Parameters<'a> {
    fn fixed(input: &Meta, scale: f64, zero_point: i64) -> Self {
        let (scale, zero_point) = (Parameter::Fixed(scale), Parameter::Fixed(zero_point as f64));
        Self { scale, zero_point, spread: Window::constant(input.sizes()), in_float64: false }
    }

    fn single(input: &Meta, scale: &'a Tensor<'a>, zero_point: &'a Tensor<'a>) -> Result<Self> {
        let stored =
            Self::stored(["scale", "zero_point"], scale, Some(zero_point), 1, Window::constant(input.sizes()))?;
        Ok(Self { in_float64: false, ..stored })
    }

    fn per_channel(
        input: &Meta,
        scales: &'a Tensor<'a>,
        zero_points: Option<&'a Tensor<'a>>,
        axis: i64,
    ) -> Result<Self> {
        require_rank("input", input, 1..=MAX_RANK)?;
        let axis = wrap_dim("axis", axis, input.rank())?;
        let everywhere = Window::constant(input.sizes());
        let spread = Window { strides: everywhere.strides.replaced(axis, 1), ..everywhere };
        Self::stored(["scales", "zero_points"], scales, zero_points, input.size(axis), spread)
    }

    fn per_token(input: &Meta, scales: &'a Tensor<'a>, zero_points: &'a Tensor<'a>) -> Result<Self> {
        let tokens = Meta::new(DType::U8, &input.sizes().replaced(input.rank().wrapping_sub(1), 1))?;
        Self::stored(
            ["scales", "zero_points"],
            scales,
            Some(zero_points),
            tokens.numel(),
            Window::broadcast(&tokens, input.sizes()),
        )
    }

    fn stored(
        names: [&'static str; 2],
        scales: &'a Tensor<'a>,
        zero_points: Option<&'a Tensor<'a>>,
        count: usize,
        spread: Window,
    ) -> Result<Self> {
        require_dtype(names[0], scales, DTypeSet::FLOAT)?;
        for (name, tensor) in names.into_iter().zip([scales].into_iter().chain(zero_points)) {
            require_dtype(name, tensor, DTypeSet::REAL)?;
            if tensor.numel() != count {
                return Err(Error::invalid(name, "has {} elements, but needs {}").with(tensor.numel()).with(count));
            }
        }
        let zero_point = zero_points.map_or(Parameter::Fixed(0.0), Parameter::Stored);
        Ok(Self { scale: Parameter::Stored(scales), zero_point, spread, in_float64: scales.dtype() == DType::F64 })
    }

    fn quantize(
        self,
        input: &'a Tensor<'a>,
        range: [i64; 2],
        dtype: DType,
        out: &mut TensorMut<'_>,
    ) -> Result<Affine<'a>> {
        let direction = Direction::Quantize { bounds: bounds(range, dtype)?, shifts_first: false };
        self.plan(input, direction, dtype, out)
    }

    fn dequantize(
        self,
        input: &'a Tensor<'a>,
        dtype: DType,
        to: Option<DType>,
        out: &mut TensorMut<'_>,
    ) -> Result<Affine<'a>> {
        require_dtype("input", input, DTypeSet::of(&[dtype]))?;
        let to = to.unwrap_or(DType::F32);
        if !to.is_float() {
            return Err(Error::invalid("out_dtype", "is {dtype}, but must be floating").with(to));
        }
        Self { in_float64: self.in_float64 || to == DType::F64, ..self }.plan(input, Direction::Dequantize, to, out)
    }

    fn plan(
        self,
        input: &'a Tensor<'a>,
        direction: Direction,
        dtype: DType,
        out: &mut TensorMut<'_>,
    ) -> Result<Affine<'a>> {
        out.prepare(dtype, input.shape())?;
        let nest = Nest::over([&Window::of(out), &Window::of(input), &self.spread]).in_memory_order();
        Ok(Affine {
            input,
            scale: self.scale,
            zero_point: self.zero_point,
            nest,
            in_float64: self.in_float64,
            direction,
        })
    }
}

pub(super) fn bounds([least, most]: [i64; 2], dtype: DType) -> Result<Bounds> {
    if !QUANTIZED_DTYPES.contains(dtype) {
        return Err(Error::invalid("dtype", "is {dtype}, but must be {dtypes}").with(dtype).with(QUANTIZED_DTYPES));
    }
    if least > most {
        return Err(Error::invalid("quant_min", "is {}, more than the `quant_max` of {}").with(least).with(most));
    }
    require_fits("quant_min", (least as f64).into(), dtype)?;
    require_fits("quant_max", (most as f64).into(), dtype)?;
    Ok([least as f64, most as f64])
}

pub fn quantize_per_tensor<'a>(
    input: &'a Tensor<'a>,
    scale: f64,
    zero_point: i64,
    least: i64,
    most: i64,
    dtype: DType,
    out: &mut TensorMut<'_>,
) -> Result<Affine<'a>> {
    Parameters::fixed(input, scale, zero_point).quantize(input, [least, most], dtype, out)
}

pub fn quantize_per_tensor_stored<'a>(
    input: &'a Tensor<'a>,
    scale: &'a Tensor<'a>,
    zero_point: &'a Tensor<'a>,
    least: i64,
    most: i64,
    dtype: DType,
    out: &mut TensorMut<'_>,
) -> Result<Affine<'a>> {
    Parameters::single(input, scale, zero_point)?.quantize(input, [least, most], dtype, out)
}

pub fn quantize_per_channel<'a>(
    input: &'a Tensor<'a>,
    scales: &'a Tensor<'a>,
    zero_points: &'a Tensor<'a>,
    axis: i64,
    least: i64,
    most: i64,
    dtype: DType,
    out: &mut TensorMut<'_>,
) -> Result<Affine<'a>> {
    Parameters::per_channel(input, scales, Some(zero_points), axis)?.quantize(input, [least, most], dtype, out)
}

pub fn quantize_per_token<'a>(
    input: &'a Tensor<'a>,
    scales: &'a Tensor<'a>,
    zero_points: &'a Tensor<'a>,
    least: i64,
    most: i64,
    dtype: DType,
    out: &mut TensorMut<'_>,
) -> Result<Affine<'a>> {
    let direction = Direction::Quantize { bounds: bounds([least, most], dtype)?, shifts_first: true };
    Parameters::per_token(input, scales, zero_points)?.plan(input, direction, dtype, out)
}

pub fn dequantize_per_tensor<'a>(
    input: &'a Tensor<'a>,
    scale: f64,
    zero_point: i64,
    _least: i64,
    _most: i64,
    dtype: DType,
    to: Option<DType>,
    out: &mut TensorMut<'_>,
) -> Result<Affine<'a>> {
    Parameters::fixed(input, scale, zero_point).dequantize(input, dtype, to, out)
}

pub fn dequantize_per_tensor_stored<'a>(
    input: &'a Tensor<'a>,
    scale: &'a Tensor<'a>,
    zero_point: &'a Tensor<'a>,
    _least: i64,
    _most: i64,
    dtype: DType,
    to: Option<DType>,
    out: &mut TensorMut<'_>,
) -> Result<Affine<'a>> {
    Parameters::single(input, scale, zero_point)?.dequantize(input, dtype, to, out)
}

pub fn dequantize_per_channel<'a>(
    input: &'a Tensor<'a>,
    scales: &'a Tensor<'a>,
    zero_points: Option<&'a Tensor<'a>>,
    axis: i64,
    _least: i64,
    _most: i64,
    dtype: DType,
    to: Option<DType>,
    out: &mut TensorMut<'_>,
) -> Result<Affine<'a>> {
    Parameters::per_channel(input, scales, zero_points, axis)?.dequantize(input, dtype, to, out)
}

pub fn dequantize_per_token<'a>(
    input: &'a Tensor<'a>,
    scales: &'a Tensor<'a>,
    zero_points: &'a Tensor<'a>,
    _least: i64,
    _most: i64,
    dtype: DType,
    to: DType,
    out: &mut TensorMut<'_>,
) -> Result<Affine<'a>> {
    Parameters::per_token(input, scales, zero_points)?.dequantize(input, dtype, Some(to), out)
}

/// Dequantizes two tensors, adds them and quantizes the sum.
pub struct QuantizedAdd<'a> {
    pub inputs: [&'a Tensor<'a>; 2],
    /// Of the output, `a` and `b`.
    pub scales: [f64; 3],
    pub zero_points: [f64; 3],
    pub bounds: Bounds,
    /// Over those three, in the output's memory order.
    pub nest: Nest<3>,
}

pub fn add<'a>(
    a: &'a Tensor<'a>,
    a_scale: f64,
    a_zero_point: i64,
    _a_least: i64,
    _a_most: i64,
    b: &'a Tensor<'a>,
    b_scale: f64,
    b_zero_point: i64,
    _b_least: i64,
    _b_most: i64,
    scale: f64,
    zero_point: i64,
    least: i64,
    most: i64,
    out: &mut TensorMut<'_>,
) -> Result<QuantizedAdd<'a>> {
    require_dtype("b", b, DTypeSet::of(&[a.dtype()]))?;
    let shape = crate::ops::broadcast_shapes(a.shape(), "b", b.shape())?;
    out.prepare(a.dtype(), &shape)?;
    Ok(QuantizedAdd {
        inputs: [a, b],
        scales: [scale, a_scale, b_scale],
        zero_points: [zero_point, a_zero_point, b_zero_point].map(|point| point as f64),
        bounds: bounds([least, most], a.dtype())?,
        nest: Nest::over([&Window::of(out), &Window::broadcast(a, shape), &Window::broadcast(b, shape)])
            .in_memory_order(),
    })
}
