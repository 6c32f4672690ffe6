//! `scatter_reduce`: up to three scatters, which clear the places, combine the values, and count them for a mean.

use half::{bf16, f16};
use rushlight_runtime::internal::Scratch;
use rushlight_runtime::internal::ops::Loop;
use rushlight_runtime::internal::ops::indexing::{Reduce, ScatterReduce};
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{Bool, Context, DType, Result, Scalar, ScratchSize, TensorMut};

use super::moves::{Apply, Mover, Pair, combine};
use super::scatter::pair_up;
use crate::cast::{Cast, convert, elements, elements_mut};
use crate::number::Real;
use crate::ops::copy;
use crate::ops::reduction::{Max, Min, Operation, Product, Sum};

fn is_half(dtype: DType) -> bool {
    matches!(dtype, DType::F16 | DType::BF16)
}

pub fn scatter_reduce_scratch(_: &Context<'_>, plan: &ScatterReduce<'_>) -> ScratchSize {
    let numel = plan.base.input.numel();
    let totals = Scratch::bytes_for::<f32>(if is_half(plan.source.dtype()) { numel } else { 0 });
    let counts = Scratch::bytes_for::<u64>(if plan.reduce == Reduce::Mean { numel } else { 0 });
    ScratchSize::exactly(totals.saturating_add(counts))
}

pub fn scatter_reduce<const D: u32>(
    context: &mut Context<'_>,
    plan: &ScatterReduce<'_>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    copy::view::<D>(context, &plan.base, out)?;
    let dtype = out.dtype();
    let mut scratch = context.scratch();
    if is_half(dtype) {
        let totals = scratch.take::<f32>(out.numel())?;
        return match_dtype!(D, dtype, S = { F16 => f16, BF16 => bf16 }, {
            convert(elements::<S>(out.bytes()), totals);
            reduce::<S, f32>(plan, plan.reduce, totals, scratch)?;
            convert(totals, out.elements_mut::<S>());
            Ok(())
        });
    }
    if const { D & 1 << DType::Bool as u32 != 0 } && dtype == DType::Bool {
        let logical = if matches!(plan.reduce, Reduce::Sum | Reduce::Max) { Reduce::Max } else { Reduce::Min };
        return reduce::<Bool, u8>(plan, logical, out.bytes_mut(), scratch);
    }
    match_dtype!(D, dtype, T = { U8 => u8, I8 => i8, I16 => i16, I32 => i32, I64 => i64, F32 => f32, F64 => f64 }, {
        reduce::<T, T>(plan, plan.reduce, out.elements_mut(), scratch)
    })
}

/// Reduces a source of `S`s into `totals`.
fn reduce<S: Cast, T: Real>(
    plan: &ScatterReduce<'_>,
    how: Reduce,
    totals: &mut [T],
    mut scratch: Scratch<'_>,
) -> Result<()> {
    let scatter = |apply: Apply, target: &mut [u8]| {
        pair_up(&plan.picks, &plan.picks.nest, true, &mut Mover::applying(apply, plan.source.bytes(), target))
    };
    let [clear, take_in]: [Apply; 2] = match how {
        Reduce::Sum | Reduce::Mean => [clear::<S, T, Sum>, take_in::<S, T, Sum>],
        Reduce::Product => [clear::<S, T, Product>, take_in::<S, T, Product>],
        Reduce::Max => [clear::<S, T, Max>, take_in::<S, T, Max>],
        Reduce::Min => [clear::<S, T, Min>, take_in::<S, T, Min>],
    };
    if !plan.includes_self {
        scatter(clear, bytemuck::cast_slice_mut(totals))?;
    }
    scatter(take_in, bytemuck::cast_slice_mut(totals))?;
    if how == Reduce::Mean {
        let counts = scratch.take::<u64>(totals.len())?;
        counts.fill(plan.includes_self.into());
        scatter(count::<S>, bytemuck::cast_slice_mut(counts))?;
        for (total, &count) in totals.iter_mut().zip(&*counts) {
            // A mean of integers is rounded down.
            let count = count.max(1) as i64;
            *total = if T::DTYPE.is_float() {
                T::of(total.to_f64() / count as f64)
            } else {
                T::of(total.to_i64().div_euclid(count))
            };
        }
    }
    Ok(())
}

fn clear<S: Cast, T: Real, O: Operation<T>>(source: &[u8], target: &mut [u8], pairs: &[Pair], run: Loop<2>, _: Scalar) {
    combine(elements::<S>(source), elements_mut::<T>(target), pairs, run, |to, _| *to = O::IDENTITY);
}

fn take_in<S: Cast, T: Real, O: Operation<T>>(
    source: &[u8],
    target: &mut [u8],
    pairs: &[Pair],
    run: Loop<2>,
    _: Scalar,
) {
    combine(elements::<S>(source), elements_mut::<T>(target), pairs, run, |to, from| {
        *to = O::combine(*to, T::of(from))
    });
}

fn count<S: Cast>(source: &[u8], target: &mut [u8], pairs: &[Pair], run: Loop<2>, _: Scalar) {
    combine(elements::<S>(source), elements_mut::<u64>(target), pairs, run, |count, _| *count += 1);
}
