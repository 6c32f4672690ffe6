//! Quantizing, dequantizing, and adding quantized tensors, with the roundings of PyTorch's definitions.

use rushlight_runtime::internal::ops::Nest;
use rushlight_runtime::internal::ops::quantized::{Affine, Bounds, Direction, Parameter, QuantizedAdd};
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{Context, DType, Result, TensorMut};

use super::{BLOCK, FLOAT, QUANTIZED, REAL};
use crate::cast::{Reader, Writer};
use crate::number::Float;
use crate::parts::try_fill_nest;
use crate::simd::vectorize;

pub fn affine<const D: u32>(context: &mut Context<'_>, plan: &Affine<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    if plan.in_float64 { affine_in::<D, f64>(context, plan, out) } else { affine_in::<D, f32>(context, plan, out) }
}

fn affine_in<const D: u32, T: Float>(context: &Context<'_>, plan: &Affine<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    let input = Reader::<T>::new::<D>(plan.input)?;
    #[cfg(any(x86_simd, neon))]
    if super::int8::affine(context.threads(), plan, out).is_some() {
        return Ok(());
    }
    let writer = match out.dtype() {
        dtype if dtype.is_float() => Writer::new::<FLOAT>(dtype),
        dtype => Writer::new::<QUANTIZED>(if dtype == DType::U16 { DType::I16 } else { dtype }),
    }?;
    let (scales, zero_points) = (Values::new(plan.scale)?, Values::new(plan.zero_point)?);
    in_blocks(context, &plan.nest, writer, out, &|[_, from, parameter], [_, step, parameter_step], values| {
        let (mut factors, mut shifts) = ([T::ZERO; BLOCK], [T::ZERO; BLOCK]);
        let (factors, shifts) = (&mut factors[..values.len()], &mut shifts[..values.len()]);
        input.read(from, step, values);
        zero_points.read(parameter, parameter_step, shifts, |point| point);
        match plan.direction {
            Direction::Quantize { bounds, shifts_first } => {
                scales.read(parameter, parameter_step, factors, f64::recip);
                quantize(values, factors, shifts, bounds, shifts_first);
            }
            Direction::Dequantize => {
                scales.read(parameter, parameter_step, factors, |scale| scale);
                dequantize(values, factors, shifts);
            }
        }
    })
}

pub fn add<const D: u32>(context: &mut Context<'_>, plan: &QuantizedAdd<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    let [a, b] = [Reader::<f32>::new::<D>(plan.inputs[0])?, Reader::new::<D>(plan.inputs[1])?];
    #[cfg(any(x86_simd, neon))]
    if super::int8::add(context.threads(), plan, out).is_some() {
        return Ok(());
    }
    let ([_, a_scale, b_scale], [zero_point, a_point, b_point]) =
        (plan.scales.map(|x| x as f32), plan.zero_points.map(|x| x as f32));
    let (factors, shifts) = ([plan.scales[0].recip() as f32; BLOCK], [zero_point; BLOCK]);
    in_blocks(
        context,
        &plan.nest,
        Writer::new::<D>(out.dtype())?,
        out,
        &|[_, a_at, b_at], [_, a_step, b_step], sums| {
            let mut others = [0.0; BLOCK];
            a.read(a_at, a_step, sums);
            b.read(b_at, b_step, &mut others[..sums.len()]);
            sums.iter_mut().zip(others).for_each(|(a, b)| *a = (*a - a_point) * a_scale + (b - b_point) * b_scale);
            quantize(sums, &factors, &shifts, plan.bounds, false);
        },
    )
}

/// Works out a block of values, given each tensor's offset and stride.
type Compute<'c, T> = &'c (dyn Fn([usize; 3], [usize; 3], &mut [T]) + Sync);

fn in_blocks<T: Float>(
    context: &Context<'_>,
    nest: &Nest<3>,
    writer: Writer<T>,
    out: &mut TensorMut<'_>,
    compute: Compute<'_, T>,
) -> Result<()> {
    try_fill_nest(context.threads().for_cost(out.numel().saturating_mul(8)), nest, out, &|nest, target| {
        let mut values = [T::ZERO; BLOCK];
        nest.try_lines(&mut |start, line| {
            for done in (0..line.size).step_by(BLOCK) {
                let offsets = line.advanced(start, done);
                let values = &mut values[..BLOCK.min(line.size - done)];
                compute(offsets, line.strides, values);
                writer.write(values, target, offsets[0], line.strides[0]);
            }
            Ok(())
        })
    })
}

/// A [`Parameter`], read as float64 as Python reads it.
enum Values<'a> {
    Fixed(f64),
    Stored(Reader<'a, f64>),
}

impl<'a> Values<'a> {
    fn new(parameter: Parameter<'a>) -> Result<Self> {
        match parameter {
            Parameter::Fixed(value) => Ok(Self::Fixed(value)),
            Parameter::Stored(tensor) => Reader::new::<REAL>(tensor).map(Self::Stored),
        }
    }

    fn read<T: Float>(&self, start: usize, stride: usize, values: &mut [T], then: fn(f64) -> f64) {
        match self {
            Self::Fixed(value) => values.fill(T::of(then(*value))),
            Self::Stored(reader) if stride == 0 => values.fill(T::of(then(reader.get(start)))),
            Self::Stored(reader) => {
                (0..).zip(values).for_each(|(each, value)| *value = T::of(then(reader.get(start + each * stride))))
            }
        }
    }
}

#[inline(never)]
fn quantize<T: Float>(values: &mut [T], factors: &[T], shifts: &[T], bounds: Bounds, shifts_first: bool) {
    let [least, most] = bounds.map(T::of);
    vectorize(
        #[inline(always)]
        move || {
            for ((value, &factor), &shift) in values.iter_mut().zip(factors).zip(shifts) {
                let (before, after) = if shifts_first { (shift, T::ZERO) } else { (T::ZERO, shift) };
                *value = ((*value * factor + before).nearest() + after).greater(least).lesser(most);
            }
        },
    );
}

fn dequantize<T: Float>(values: &mut [T], scales: &[T], zero_points: &[T]) {
    for ((value, &scale), &zero_point) in values.iter_mut().zip(scales).zip(zero_points) {
        *value = (*value - zero_point) * scale;
    }
}
