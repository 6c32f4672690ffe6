//! Elementwise operators. The general converting kernels would take much of a microcontroller's flash.

use bytemuck::Pod;
use rushlight_runtime::internal::ops::Nest;
use rushlight_runtime::internal::ops::cortex_m::{Add, Dequantize, Divide, Map, Multiply, Quantize, Zip};
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::internal::{Step, Walk};
use rushlight_runtime::{Context, Result, Tensor, TensorMut};

use super::{USES_THREADS, fill_rows};
use crate::number::Float;
use crate::parts::{div_rem, try_fill_nest};

#[cfg_attr(not(target_os = "none"), inline(always))]
pub(super) fn quantized(with: &Quantize, value: f32) -> i32 {
    let whole = (value * with.factor).nearest() + with.zero_point;
    let unless_low = if whole > with.least { whole } else { with.least };
    (if unless_low < with.most { unless_low } else { with.most }) as i32
}

pub fn quantize<const D: u32>(
    context: &mut Context<'_>,
    plan: &Map<'_, Quantize>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    match_dtype!(D, out.dtype(), T = { I8 => i8, I16 => i16 }, {
        map(context, plan, out, |value| quantized(&plan.with, value) as T)
    })
}

pub fn dequantize<const D: u32>(
    context: &mut Context<'_>,
    plan: &Map<'_, Dequantize>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    let Dequantize { scale, zero_point } = plan.with;
    match_dtype!(D, plan.input.dtype(), T = { I8 => i8, I16 => i16 }, {
        map(context, plan, out, |value: T| (i32::from(value) - zero_point) as f32 * scale)
    })
}

pub fn add<const D: u32>(context: &mut Context<'_>, plan: &Zip<'_, Add>, out: &mut TensorMut<'_>) -> Result<()> {
    /// The bits of fraction that the terms get before they are brought to one scale.
    const FRACTION: u32 = 20;
    let Add { zero_points, scales, scale, output } = plan.with;
    let term = |which: usize, value: i8| scales[which].apply((i32::from(value) - zero_points[which]) << FRACTION);
    zip(context, plan, out, |a, b| output.apply(scale.apply(term(0, a).wrapping_add(term(1, b)))))
}

pub fn mul<const D: u32>(context: &mut Context<'_>, plan: &Zip<'_, Multiply>, out: &mut TensorMut<'_>) -> Result<()> {
    let Multiply { zero_points: [a_zero, b_zero], scale, output } = plan.with;
    zip(context, plan, out, |a: i8, b| output.apply(scale.apply((i32::from(a) - a_zero) * (i32::from(b) - b_zero))))
}

pub fn div<const D: u32>(context: &mut Context<'_>, plan: &Zip<'_, Divide>, out: &mut TensorMut<'_>) -> Result<()> {
    let Divide { zero_points: [a_zero, b_zero], output } = plan.with;
    let quotient = |a: i32, b: i32| if b == b_zero { 0.0 } else { (a - a_zero) as f32 / (b - b_zero) as f32 };
    match_dtype!(D, out.dtype(), T = { I8 => i8, I16 => i16 }, {
        zip(context, plan, out, |a: T, b| quantized(&output, quotient(a.into(), b.into())) as T)
    })
}

pub fn activation<const D: u32>(
    context: &mut Context<'_>,
    plan: &Map<'_, &Tensor<'_>>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    let table = plan.with.elements::<i8>().first_chunk().unwrap_or(&[0; 256]);
    map(context, plan, out, |value: u8| table[usize::from(value ^ 0x80)])
}

fn map<P: Sync, T: Pod + Sync, O: Pod + Send>(
    context: &Context<'_>,
    plan: &Map<'_, P>,
    out: &mut TensorMut<'_>,
    apply: impl Fn(T) -> O + Sync,
) -> Result<()> {
    let input = plan.input.elements::<T>();
    fill_rows(context, out.numel().saturating_mul(16), out.elements_mut(), 1, |mut position, mut out| {
        while let (mut at, Step { size, stride }) = rest_of_line(&plan.walk, position)
            && let Some(run @ [_, ..]) = out.split_off_mut(..size.min(out.len()))
        {
            position += size;
            for slot in run {
                let Some(&value) = input.get(at) else { return };
                (*slot, at) = (apply(value), at + stride);
            }
        }
    });
    Ok(())
}

/// The offset of the element that `walk` visits `position`-th, and what is left of its innermost loop.
#[inline(never)]
fn rest_of_line(walk: &Walk, position: usize) -> (usize, Step) {
    let line = walk.steps().last().copied().unwrap_or(Step { size: 1, stride: 1 });
    (walk.offset(position), Step { size: line.size - div_rem(position, line.size).1, ..line })
}

fn zip<P: Sync, T: Pod + Sync, O: Pod>(
    context: &Context<'_>,
    plan: &Zip<'_, P>,
    out: &mut TensorMut<'_>,
    apply: impl Fn(T, T) -> O + Sync,
) -> Result<()> {
    let [a, b] = [plan.inputs[0].elements::<T>(), plan.inputs[1].elements()];
    let fill = |nest: &Nest<3>, target: &mut [u8]| {
        let target = bytemuck::try_cast_slice_mut::<u8, O>(target).debug_unwrap();
        nest.try_lines(&mut |[to, mut a_at, mut b_at], line| {
            for slot in target.get_mut(to..to + line.size).debug_unwrap() {
                let (Some(&a), Some(&b)) = (a.get(a_at), b.get(b_at)) else { break };
                *slot = apply(a, b);
                (a_at, b_at) = (a_at + line.strides[1], b_at + line.strides[2]);
            }
            Ok(())
        })
    };
    let threads = context.threads().for_cost(out.numel().saturating_mul(16));
    if USES_THREADS { try_fill_nest(threads, &plan.nest, out, &fill) } else { fill(&plan.nest, out.bytes_mut()) }
}
