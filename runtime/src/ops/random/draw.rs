//! Operators that draw each element by itself.

use super::Generator;
use crate::internal::prelude::*;
use crate::ops::factory::prepare_sized;
use crate::ops::{integer_range, require_dtype, require_fits, require_memory_format};
use crate::{DType, DTypeSet, Error, MemoryFormat, Result, Tensor, TensorMut};

/// The kernel draws each element of `out`, in memory order.
pub struct Draw;

pub fn draw(size: &[i64], out: &mut TensorMut<'_>) -> Result<Draw> {
    prepare_sized(size, DType::F32, out).map(|()| Draw)
}

pub fn draw_like(like: &Tensor<'_>, memory_format: Option<MemoryFormat>, out: &mut TensorMut<'_>) -> Result<Draw> {
    out.prepare(out.dtype_or(like.dtype()), like.shape())?;
    require_dtype(out.name(), out, DTypeSet::FLOAT)?;
    require_memory_format(memory_format, out).map(|()| Draw)
}

pub struct Exponential {
    pub mean: f64,
}

pub fn exponential_out(
    like: &Tensor<'_>,
    rate: f64,
    _: Option<Generator>,
    out: &mut TensorMut<'_>,
) -> Result<Exponential> {
    if rate.is_nan() || rate <= 0.0 {
        return Err(Error::invalid("lambd", "is {float}, but must be positive").with(rate));
    }
    out.prepare(like.dtype(), like.shape())?;
    Ok(Exponential { mean: 1.0 / rate })
}

/// Each of the `count` integers from `low` on is as likely as any other.
pub struct Integers {
    pub low: i64,
    pub count: u64,
}

pub fn randint_out(high: i64, size: &[i64], out: &mut TensorMut<'_>) -> Result<Integers> {
    randint_low_out(0, high, size, out)
}

pub fn randint_low_out(low: i64, high: i64, size: &[i64], out: &mut TensorMut<'_>) -> Result<Integers> {
    if high <= low {
        return Err(Error::invalid("high", "is {}, but must be more than {}").with(high).with(low));
    }
    prepare_sized(size, DType::I64, out)?;
    let (least, most) = integer_range(out.dtype());
    for (name, given, drawn) in [("low", low, low), ("high", high, high - 1)] {
        if !(least..=most).contains(&drawn) {
            return Err(Error::invalid(name, "is {}, out of range for {dtype}").with(given).with(out.dtype()));
        }
        require_fits(name, drawn.into(), out.dtype())?;
    }
    Ok(Integers { low, count: high.abs_diff(low) })
}

pub struct Dropout<'a> {
    pub input: &'a Tensor<'a>,
    /// The chance that an element is kept. If it is 1, nothing is drawn.
    pub keep: f64,
    /// What kept elements are multiplied by.
    pub scale: f64,
}

pub fn native_dropout_out<'a>(
    input: &'a Tensor<'a>,
    p: f64,
    train: Option<bool>,
    out: &mut TensorMut<'_>,
    mask: &mut TensorMut<'_>,
) -> Result<Dropout<'a>> {
    let trains = train.unwrap_or(true) && !input.is_empty();
    if trains {
        require_dtype("input", input, DTypeSet::FLOAT)?;
        if !(0.0..=1.0).contains(&p) {
            return Err(Error::invalid("p", "is {float}, but must be from 0 to 1").with(p));
        }
    }
    out.prepare(input.dtype(), input.shape())?;
    // PyTorch gives the mask of an empty input the input's dtype.
    mask.prepare(if input.is_empty() { mask.dtype_or(input.dtype()) } else { DType::Bool }, input.shape())?;
    let keep = if trains { 1.0 - p } else { 1.0 };
    Ok(Dropout { input, keep, scale: if keep == 0.0 { 0.0 } else { 1.0 / keep } })
}
