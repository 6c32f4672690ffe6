//! `_softmax` and `_log_softmax`

use rushlight_runtime::internal::ops::Slabs;
use rushlight_runtime::internal::ops::normalization::Softmax;
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{Context, DType, IS_SMALL_TARGET, Result, TensorMut};

use super::rows::{SOFTMAX_LENS, softmax_rows};
use crate::number::Float;
use crate::ops::reduction::fold_lanes;
use crate::parts::fill_rows;
use crate::simd::Baseline;
use crate::stream::{Pipe, Route, Sink, Source, carve, tuned_for, with_stack};

pub fn softmax<const D: u32>(context: &mut Context<'_>, plan: &Softmax<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    match_float!(D, plan.input.dtype(), T, run::<D, T>(context, plan, out, false))
}

pub fn log_softmax<const D: u32>(context: &mut Context<'_>, plan: &Softmax<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    match_float!(D, plan.input.dtype(), T, run::<D, T>(context, plan, out, true))
}

fn run<const D: u32, T: Float>(
    context: &Context<'_>,
    plan: &Softmax<'_>,
    out: &mut TensorMut<'_>,
    log: bool,
) -> Result<()> {
    let slabs = &plan.slabs;
    if const { !IS_SMALL_TARGET && size_of::<T>() == 4 }
        && [plan.input.dtype(), out.dtype()] == [DType::F32; 2]
        && slabs.inner == 1
        && slabs.walk.is_dense()
        && SOFTMAX_LENS.contains(&slabs.len)
    {
        let cost = out.nbytes().saturating_mul(4);
        let len = slabs.len;
        fill_rows(context.threads(), cost, out.elements_mut::<f32>(), len, &|first, out| {
            softmax_rows(&plan.input.elements()[first * len..], len, log, out);
        });
        return Ok(());
    }
    let route =
        Route { source: Source::new::<D, T>(plan.input)?, walk: &slabs.walk, sink: Sink::new::<D, T>(out.dtype())? };
    let cost = out.numel().saturating_mul(4 * size_of::<T>());
    let size = slabs.size();
    let width = route.sink.width();
    fill_rows(context.threads(), cost, out.bytes_mut(), size * width, &|first, out| {
        let start = first * size;
        let end = first * size + out.len() / width;
        with_stack(cost, &mut |mut stack| {
            let quarter = stack.len() / 4;
            let spares = [carve::<T>(&mut stack, quarter), carve::<T>(&mut stack, quarter)];
            let mut pipe = Pipe::<T, T>::new(route, out, start, stack);
            if slabs.inner == 1 && size <= pipe.room() {
                let step = pipe.room() / size * size;
                for position in (start..end).step_by(step) {
                    pipe.pass(position, step.min(end - position), &mut |inputs, out| {
                        rows(inputs, out, spares[0], size, log)
                    });
                }
            } else {
                let [peaks, sums] = spares;
                (start..end).step_by(size).for_each(|start| columns(&mut pipe, slabs, start, peaks, sums, log));
            }
        });
    });
    Ok(())
}

#[inline(never)]
fn exponentiate<T: Float>(values: &mut [T]) {
    with_isa_for!(T, isa => for value in values {
        *value = value.exponential(isa);
    });
}

/// A NaN may be passed over here, since it reaches every result through the sum.
#[inline(always)]
fn higher<T: Float>(peak: T, x: T) -> T {
    if x > peak { x } else { peak }
}

/// Whole rows of `len` elements. They are exponentiated together, so that short ones fill the vectors too.
fn rows<T: Float>(inputs: &[T], out: &mut [T], spare: &mut [T], len: usize, log: bool) {
    tuned_for::<T, _>(
        #[inline(always)]
        || {
            for (out, inputs) in out.chunks_exact_mut(len).zip(inputs.chunks_exact(len)) {
                let peak = fold_lanes(inputs, T::LEAST, |x| x, higher);
                for (out, &x) in out.iter_mut().zip(inputs) {
                    *out = x - peak;
                }
            }
        },
    );
    let spare = &mut spare[..out.len()];
    if log {
        spare.copy_from_slice(out);
    }
    exponentiate(if log { &mut *spare } else { &mut *out });
    with_isa_for!(T, isa => for (out, spare) in out.chunks_exact_mut(len).zip(spare.chunks_exact(len)) {
        let sum = fold_lanes(if log { spare } else { out }, T::ZERO, |x| x, T::plus);
        let (factor, addend) = if log { (T::ONE, -sum.logarithm(isa)) } else { (T::ONE / sum, T::ZERO) };
        for out in out {
            *out = out.times_plus(isa, factor, addend);
        }
    });
}

/// One slab, in three passes down stripes of it. Each place in a stripe has a peak and a sum of its own; where a
/// stripe spans several steps along the dim, those of one line are pooled after each pass.
fn columns<T: Float>(
    pipe: &mut Pipe<'_, T, T>,
    slabs: &Slabs,
    start: usize,
    peaks: &mut [T],
    sums: &mut [T],
    log: bool,
) {
    let inner = slabs.inner;
    let size = slabs.size();
    let room = pipe.room();
    // Several passes must remain, or pooling would cost more than wide stripes save.
    let width = if inner > room { room } else { (room / inner).min(slabs.len.div_ceil(4)) * inner };
    let step = width.max(inner);
    for column in (0..inner).step_by(width) {
        let width = width.min(step - column);
        let (peaks, sums) = (&mut peaks[..width], &mut sums[..width]);
        let blocks = (column..size).step_by(step).map(|offset| (start + offset, width.min(size - offset)));

        peaks.fill(T::LEAST);
        blocks.clone().for_each(|(position, len)| combine(peaks, pipe.read(position, len), higher));
        pool(peaks, inner, higher);

        sums.fill(T::ZERO);
        for (position, len) in blocks.clone() {
            pipe.pass(position, len, &mut |inputs, out| {
                exponentials(inputs, peaks, out);
                combine(sums, out, T::plus);
            });
        }
        pool(sums, inner, T::plus);
        let (lines, repeats) = sums.split_at_mut(inner.min(width));
        lines.iter_mut().for_each(|sum| *sum = if log { sum.logarithm(Baseline) } else { T::ONE / *sum });
        repeat(lines, repeats);

        for (position, len) in blocks {
            match pipe.results(position, len) {
                Some(out) if !log => scale(out, sums),
                _ => pipe.pass(position, len, &mut |inputs, out| {
                    if log {
                        let terms = inputs.iter().zip(peaks.iter().zip(&*sums));
                        out.iter_mut().zip(terms).for_each(|(out, (&x, (&peak, &sum)))| *out = x - peak - sum);
                    } else {
                        exponentials(inputs, peaks, out);
                        scale(out, sums);
                    }
                }),
            }
        }
    }
}

#[inline(never)]
fn exponentials<T: Float>(inputs: &[T], peaks: &[T], out: &mut [T]) {
    with_isa_for!(T, isa => for ((out, &x), &peak) in out.iter_mut().zip(inputs).zip(peaks) {
        *out = (x - peak).exponential(isa);
    });
}

fn scale<T: Float>(values: &mut [T], factors: &[T]) {
    combine(values, factors, T::times);
}

#[inline(never)]
fn combine<T: Float>(totals: &mut [T], values: &[T], operation: impl Fn(T, T) -> T) {
    tuned_for::<T, _>(
        #[inline(always)]
        || {
            for (total, &value) in totals.iter_mut().zip(values) {
                *total = operation(*total, value);
            }
        },
    );
}

/// Gives every place the total of all those that are a multiple of `period` away.
fn pool<T: Float>(places: &mut [T], period: usize, operation: impl Fn(T, T) -> T + Copy) {
    let mut len = places.len();
    while len > period {
        let kept = (len / period).div_ceil(2) * period;
        let (front, back) = places[..len].split_at_mut(kept);
        combine(front, back, operation);
        len = kept;
    }
    let (lines, repeats) = places.split_at_mut(len);
    repeat(lines, repeats);
}

#[inline(never)]
fn repeat<T: Copy>(pattern: &[T], places: &mut [T]) {
    match pattern {
        &[only] => places.fill(only),
        _ => places.chunks_exact_mut(pattern.len()).for_each(|places| places.copy_from_slice(pattern)),
    }
}
