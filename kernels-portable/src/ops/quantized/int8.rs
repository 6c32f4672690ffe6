//! The common case of quantizing, dequantizing and adding, in vectors: int8 tensors that lie alike, with one scale each.
//!
//! The results are those of the general loops, bit for bit.

use rushlight_runtime::internal::Threads;
use rushlight_runtime::internal::ops::quantized::{Affine, Bounds, Direction, Parameter, QuantizedAdd};
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{DType, Meta, TensorMut};

use crate::math::ROUNDER;
use crate::parts::fill_rows;
use crate::simd::{Integers, Simd, for_each_piece, with_simd};

/// From a float to its integer.
#[derive(Clone, Copy)]
struct Quantizer {
    factor: f32,
    zero_point: f32,
    /// Before the zero point is added.
    bounds: [f32; 2],
}

impl Quantizer {
    fn new(scale: f64, zero_point: f64, bounds: Bounds, out: &Meta) -> Option<Self> {
        let bounds = bounds.map(|bound| (bound - zero_point) as f32);
        let suits = out.dtype() == DType::I8 && zero_point.abs() <= 128.0;
        suits.then(|| Self { factor: scale.recip() as f32, zero_point: zero_point as f32, bounds })
    }

    /// A NaN gives 0, as a cast does.
    #[inline(always)]
    fn apply<S: Simd>(self, simd: S, x: S::Vector) -> S::Vector {
        let scaled = simd.clamp(simd.mul(x, simd.splat(self.factor)), self.bounds);
        let shifted = simd.sub(simd.add(scaled, simd.splat(ROUNDER)), simd.splat(ROUNDER - self.zero_point));
        simd.select_less(scaled, simd.splat(f32::INFINITY), shifted, simd.splat(0.0))
    }
}

/// Does nothing, and gives `None`, in any other case.
pub(super) fn affine(threads: Threads<'_>, plan: &Affine<'_>, out: &mut TensorMut<'_>) -> Option<()> {
    let (Parameter::Fixed(scale), Parameter::Fixed(zero_point)) = (plan.scale, plan.zero_point) else { return None };
    (plan.input.same_layout(out) && !plan.in_float64).then_some(())?;
    let cost = out.numel().saturating_mul(size_of::<f32>());
    match plan.direction {
        Direction::Quantize { bounds, shifts_first: false } => {
            let quantizer = Quantizer::new(scale, zero_point, bounds, out)?;
            let input = plan.input.data::<f32>().ok()?;
            fill_rows(threads, cost, out.elements_mut(), 1, &|start, out| {
                let input = &input[start..][..out.len()];
                with_simd!(simd => quantize_with(simd, quantizer, input, out));
            });
        }
        Direction::Dequantize if out.dtype() == DType::F32 => {
            let input = plan.input.data::<i8>().ok()?;
            fill_rows(threads, cost, out.elements_mut(), 1, &|start, out| {
                let term = Term { values: &input[start..], scale: scale as f32, zero_point: zero_point as f32 };
                with_simd!(simd => dequantize_with(simd, term, out));
            });
        }
        _ => return None,
    }
    Some(())
}

#[inline(always)]
fn dequantize_with<S: Integers>(simd: S, term: Term<'_>, out: &mut [f32]) {
    for_each_piece!(S::LANES, out.len(), |first, count| {
        simd.write(&mut out[first..][..count], term.dequantize(simd, first, count));
    });
}

#[inline(always)]
fn quantize_with<S: Integers>(simd: S, quantizer: Quantizer, input: &[f32], out: &mut [i8]) {
    for_each_piece!(S::LANES, out.len(), |first, count| {
        simd.write_i8(&mut out[first..][..count], quantizer.apply(simd, simd.read(&input[first..][..count])));
    });
}

/// Does nothing, and gives `None`, in any other case.
pub(super) fn add(threads: Threads<'_>, plan: &QuantizedAdd<'_>, out: &mut TensorMut<'_>) -> Option<()> {
    let lie_alike = plan.inputs.iter().all(|input| input.same_layout(out));
    let quantizer = Quantizer::new(plan.scales[0], plan.zero_points[0], plan.bounds, out).filter(|_| lie_alike)?;
    fill_rows(threads, out.numel().saturating_mul(4), out.elements_mut(), 1, &|start, out| {
        let terms = [0, 1].map(|term| Term {
            values: &plan.inputs[term].elements()[start..][..out.len()],
            scale: plan.scales[term + 1] as f32,
            zero_point: plan.zero_points[term + 1] as f32,
        });
        with_simd!(simd => add_with(simd, quantizer, terms, out));
    });
    Some(())
}

#[derive(Clone, Copy)]
struct Term<'a> {
    values: &'a [i8],
    scale: f32,
    zero_point: f32,
}

impl Term<'_> {
    #[inline(always)]
    fn dequantize<S: Integers>(self, simd: S, first: usize, count: usize) -> S::Vector {
        let centred = simd.sub(simd.read_i8(&self.values[first..][..count]), simd.splat(self.zero_point));
        simd.mul(centred, simd.splat(self.scale))
    }
}

#[inline(always)]
fn add_with<S: Integers>(simd: S, quantizer: Quantizer, [a, b]: [Term<'_>; 2], out: &mut [i8]) {
    for_each_piece!(S::LANES, out.len(), |first, count| {
        let sum = simd.add(a.dequantize(simd, first, count), b.dequantize(simd, first, count));
        simd.write_i8(&mut out[first..][..count], quantizer.apply(simd, sum));
    });
}
