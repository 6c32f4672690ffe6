//! `sum`, `prod`, `mean` and `any`

use rushlight_runtime::internal::ops::reduction::Reduction;
use rushlight_runtime::{Bool, Complex, Context, DType, DTypeSet, Result, TensorMut};

use super::AnyReducer;
use super::driver::{Output, reduce};
use super::fold::{Fold, Max, Min, Operation, Product, Sum};
use crate::cast::{Cast, elements};
use crate::number::integers_giving;
use crate::select::has_any;
use crate::stream::{Sink, Source};

/// Reduces `T`s by `O` into a state `S`, and stores `finish(state)`.
pub(super) fn total<const D: u32, T: Cast, S: Cast, O: Operation<T> + Operation<S>>(
    context: &Context<'_>,
    plan: &Reduction<'_>,
    out: &mut TensorMut<'_>,
    finish: impl Fn(&S) -> T + Sync,
) -> Result<()> {
    let source = Source::new::<D, T>(plan.input)?.rounded_to::<D>(plan.dtype);
    let sink = Sink::new::<D, T>(out.dtype())?;
    let write = |states: &[u8], out: &mut [u8], start| sink.store(out, start, elements(states), &finish);
    let reducer = const { &AnyReducer::of::<T, S, Fold<O>>() };
    reduce(context, plan, &plan.reduced(), source, reducer, Output::new(out, &write), None);
    Ok(())
}

/// Any of a slice's elements with `O` as [`Max`], or all of them with [`Min`].
fn truth<const D: u32, O: Operation<u8>>(
    context: &Context<'_>,
    plan: &Reduction<'_>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    let write = |states: &[u8], out: &mut [u8], start: usize| {
        out[start..].iter_mut().zip(states).for_each(|(out, &state)| *out = (state != 0).into());
    };
    let source = Source::new::<D, Bool>(plan.input)?;
    let reducer = const { &AnyReducer::of::<u8, u8, Fold<O>>() };
    reduce(context, plan, &plan.reduced(), source, reducer, Output::new(out, &write), None);
    Ok(())
}

pub fn any<const D: u32>(context: &mut Context<'_>, plan: &Reduction<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    truth::<D, Max>(context, plan, out)
}

/// Integers wrap, so the low bits of an int64 total are right for the narrower ones.
fn real_total<const D: u32, O: Operation<i64> + Operation<f32> + Operation<f64>>(
    context: &Context<'_>,
    plan: &Reduction<'_>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    if plan.dtype.is_float() {
        return match_float!(D, plan.dtype, T, total::<D, T, f64, O>(context, plan, out, |&total| T::of(total)));
    }
    match_dtype!(integers_giving(D, DType::I64), plan.dtype, T = {U8 | I8 | I16 | I32 | I64 => i64}, {
        total::<D, T, T, O>(context, plan, out, |&total| total)
    })
}

pub fn sum<const D: u32>(context: &mut Context<'_>, plan: &Reduction<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    if const { D & 1 << DType::Bool as u32 != 0 } && plan.dtype == DType::Bool {
        return truth::<D, Max>(context, plan, out);
    }
    if const { has_any(D, DTypeSet::COMPLEX) } && plan.dtype.is_complex() {
        return total::<D, Complex<f64>, Complex<f64>, Sum>(context, plan, out, |&total| total);
    }
    real_total::<D, Sum>(context, plan, out)
}

pub fn prod<const D: u32>(context: &mut Context<'_>, plan: &Reduction<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    if const { D & 1 << DType::Bool as u32 != 0 } && plan.dtype == DType::Bool {
        return truth::<D, Min>(context, plan, out);
    }
    real_total::<D, Product>(context, plan, out)
}

pub fn mean<const D: u32>(context: &mut Context<'_>, plan: &Reduction<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    let count = plan.count() as f64;
    if const { has_any(D, DTypeSet::COMPLEX) } && plan.dtype.is_complex() {
        return match_complex!(D, plan.dtype, P, {
            total::<D, Complex<P>, Complex<f64>, Sum>(context, plan, out, move |&total| Cast::of(total / count))
        });
    }
    match_float!(D, plan.dtype, T, total::<D, T, f64, Sum>(context, plan, out, move |&total| T::of(total / count)))
}
