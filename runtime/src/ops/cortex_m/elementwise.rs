//! Operators that keep their input's shape.

use super::numbers::{offset, within};
use super::{Output, Scale};
use crate::ops::{Nest, Window, broadcast_shapes, require_dtype, require_same_shape, wrap_dim};
use crate::tensor::Walk;
use crate::{DType, DTypeSet, Error, Result, Tensor, TensorMut};

/// An input, and the numbers that an operator applies to its elements.
pub struct Map<'a, P> {
    pub input: &'a Tensor<'a>,
    /// Over the input, in the output's memory order.
    pub walk: Walk,
    pub with: P,
}

#[inline(always)]
fn map<'a, P>(input: &'a Tensor<'a>, with: P, dtype: DType, out: &mut TensorMut<'_>) -> Result<Map<'a, P>> {
    out.prepare(dtype, input.shape())?;
    Ok(Map { input, walk: Walk::in_order(input, out.dim_order()), with })
}

/// Two inputs, and the numbers that an operator applies to their elements.
pub struct Zip<'a, P> {
    pub inputs: [&'a Tensor<'a>; 2],
    /// Over the output and the inputs, in the output's memory order.
    pub nest: Nest<3>,
    pub with: P,
}

fn zip<'a, P>(inputs: [&'a Tensor<'a>; 2], with: P, dtype: DType, out: &mut TensorMut<'_>) -> Result<Zip<'a, P>> {
    Ok(Zip { inputs, nest: broadcast(inputs, dtype, out)?, with })
}

fn broadcast([a, b]: [&Tensor<'_>; 2], dtype: DType, out: &mut TensorMut<'_>) -> Result<Nest<3>> {
    require_dtype("other", b, DTypeSet::of(&[a.dtype()]))?;
    let shape = broadcast_shapes(a.shape(), "other", b.shape())?;
    out.prepare(dtype, &shape)?;
    Ok(Nest::over([&Window::of(out), &Window::broadcast(a, shape), &Window::broadcast(b, shape)]).in_memory_order())
}

/// `round(value * factor) + zero_point`, kept from `least` to `most`.
#[derive(Clone, Copy, Debug)]
pub struct Quantize {
    pub factor: f32,
    pub zero_point: f32,
    pub least: f32,
    pub most: f32,
}

impl Quantize {
    fn new(factor: f32, zero_point: i32, [least, most]: [i32; 2]) -> Self {
        Self { factor, zero_point: zero_point as f32, least: least as f32, most: most as f32 }
    }
}

fn range_of(dtype: DType) -> [i32; 2] {
    if dtype == DType::I8 { [i8::MIN.into(), i8::MAX.into()] } else { [i16::MIN.into(), i16::MAX.into()] }
}

fn zero_point_of(name: &'static str, value: i64, dtype: DType) -> Result<i32> {
    let [least, most] = range_of(dtype);
    within(name, value, least, most)
}

pub fn quantize_per_tensor<'a>(
    input: &'a Tensor<'a>,
    scale: f64,
    zero_point: i64,
    least: i64,
    most: i64,
    dtype: DType,
    out: &mut TensorMut<'_>,
) -> Result<Map<'a, Quantize>> {
    if !matches!(dtype, DType::I8 | DType::I16) {
        return Err(Error::invalid("dtype", "is {dtype}, but must be int8 or int16").with(dtype));
    }
    let [lowest, highest] = range_of(dtype);
    let least = within("quant_min", least, lowest, highest)?;
    let range = [least, within("quant_max", most, least, highest)?];
    let with = Quantize::new(scale.recip() as f32, zero_point_of("zero_point", zero_point, dtype)?, range);
    map(input, with, dtype, out)
}

pub struct Dequantize {
    pub scale: f32,
    pub zero_point: i32,
}

pub fn dequantize_per_tensor<'a>(
    input: &'a Tensor<'a>,
    scale: f64,
    zero_point: i64,
    _least: i64,
    _most: i64,
    dtype: DType,
    out: &mut TensorMut<'_>,
) -> Result<Map<'a, Dequantize>> {
    require_dtype("input", input, DTypeSet::of(&[dtype]))?;
    let with = Dequantize { scale: scale as f32, zero_point: zero_point_of("zero_point", zero_point, dtype)? };
    map(input, with, DType::F32, out)
}

pub struct Add {
    pub zero_points: [i32; 2],
    pub scales: [Scale; 2],
    pub scale: Scale,
    pub output: Output,
}

pub fn add<'a>(
    a: &'a Tensor<'a>,
    a_zero_point: i64,
    a_multiplier: i64,
    a_shift: i64,
    b: &'a Tensor<'a>,
    b_zero_point: i64,
    b_multiplier: i64,
    b_shift: i64,
    zero_point: i64,
    multiplier: i64,
    shift: i64,
    least: i64,
    most: i64,
    out: &mut TensorMut<'_>,
) -> Result<Zip<'a, Add>> {
    let with = Add {
        zero_points: [offset("self_zero_point", a_zero_point)?, offset("other_zero_point", b_zero_point)?],
        scales: [
            Scale::new(["self_multiplier", "self_shift"], a_multiplier, a_shift)?,
            Scale::new(["other_multiplier", "other_shift"], b_multiplier, b_shift)?,
        ],
        scale: Scale::new(["output_multiplier", "output_shift"], multiplier, shift)?,
        output: Output::new("output_zero_point", zero_point, least, most)?,
    };
    zip([a, b], with, DType::I8, out)
}

pub struct Multiply {
    pub zero_points: [i32; 2],
    pub scale: Scale,
    pub output: Output,
}

pub fn mul<'a>(
    a: &'a Tensor<'a>,
    a_zero_point: i64,
    b: &'a Tensor<'a>,
    b_zero_point: i64,
    zero_point: i64,
    multiplier: i64,
    shift: i64,
    out: &mut TensorMut<'_>,
) -> Result<Zip<'a, Multiply>> {
    let with = Multiply {
        zero_points: [offset("self_zero_point", a_zero_point)?, offset("other_zero_point", b_zero_point)?],
        scale: Scale::new(["output_multiplier", "output_shift"], multiplier, shift)?,
        output: Output::new("output_zero_point", zero_point, -128, 127)?,
    };
    zip([a, b], with, DType::I8, out)
}

pub struct Divide {
    pub zero_points: [i32; 2],
    pub output: Quantize,
}

pub fn div<'a>(
    a: &'a Tensor<'a>,
    a_zero_point: i64,
    b: &'a Tensor<'a>,
    b_zero_point: i64,
    zero_point: i64,
    scale: f64,
    out: &mut TensorMut<'_>,
) -> Result<Zip<'a, Divide>> {
    let point = |name, value| zero_point_of(name, value, a.dtype());
    let with = Divide {
        zero_points: [point("self_zero_point", a_zero_point)?, point("other_zero_point", b_zero_point)?],
        output: Quantize::new(scale as f32, point("output_zero_point", zero_point)?, range_of(a.dtype())),
    };
    zip([a, b], with, a.dtype(), out)
}

pub fn activation<'a>(
    input: &'a Tensor<'a>,
    table: &'a Tensor<'a>,
    out: &mut TensorMut<'_>,
) -> Result<Map<'a, &'a Tensor<'a>>> {
    require_dtype("lut", table, const { DTypeSet::of(&[DType::I8]) })?;
    require_same_shape("lut", table.shape(), &[256])?;
    map(input, table, DType::I8, out)
}

/// The input and the output are both `[outer, len, inner]`.
pub struct Softmax<'a> {
    pub input: &'a Tensor<'a>,
    pub len: usize,
    pub inner: usize,
    pub scale: f32,
    pub zero_point: i32,
    pub output: Quantize,
}

pub fn softmax<'a>(
    input: &'a Tensor<'a>,
    dim: i64,
    input_zero_point: i64,
    zero_point: i64,
    multiplier: i64,
    shift: i64,
    _least_difference: i64,
    out: &mut TensorMut<'_>,
) -> Result<Softmax<'a>> {
    /// CMSIS-NN scales the input to 5 integer bits, which leaves 26 of fraction.
    const ONE: f32 = (1 << 26) as f32;
    let dim = wrap_dim("dim", dim, input.rank())?;
    let scale = Scale::positive(["input_multiplier", "input_shift"], multiplier, shift)? / ONE;
    let output = Quantize::new(256.0, within("output_zero_point", zero_point, -128, -128)?, range_of(DType::I8));
    let zero_point = offset("input_zero_point", input_zero_point)?;
    out.prepare(DType::I8, input.shape())?;
    let inner = input.shape().iter().skip(dim + 1).fold(1, |all: usize, &size| all.wrapping_mul(size));
    Ok(Softmax { input, len: input.size(dim), inner, scale, zero_point, output })
}
