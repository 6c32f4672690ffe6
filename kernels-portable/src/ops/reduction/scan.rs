//! Scans: running sums, products, extremes and log-sum-exps.

use core::hint::cold_path;

use bytemuck::Pod;
use rushlight_runtime::internal::ops::Slabs;
use rushlight_runtime::internal::ops::reduction::Scan;
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{Context, DType, IS_SMALL_TARGET, Result, TensorMut};

use super::extreme::{Best, Order, Ranked, best};
use super::fold::Operation;
use crate::cast::Cast;
use crate::math;
use crate::number::{Float, Real, integers_giving};
use crate::parts::fill_rows;
use crate::simd::{vectorize, with_isa};
use crate::stream::{Pipe, Route, Sink, Source, carve, with_stack};

/// Takes states through their next inputs, from this index of the dim on: one state through a run of inputs, or many
/// states through one input each.
type Advance<'a, T, S, U> = &'a (dyn Fn(&mut [S], usize, &[T], &mut [U]) + Sync);

fn scan<const D: u32, T: Cast, S: Pod + Sync, U: Cast>(
    context: &Context<'_>,
    plan: &Scan<'_>,
    out: &mut TensorMut<'_>,
    initial: S,
    advance: Advance<'_, T, S, U>,
) -> Result<()> {
    let slabs = Slabs::new(plan.input, plan.dim, out);
    let source = Source::new::<D, T>(plan.input)?.rounded_to::<D>(out.dtype());
    let route = Route { source, walk: &slabs.walk, sink: Sink::new::<D, U>(out.dtype())? };
    let cost = out.numel().saturating_mul(16);
    let size = slabs.size();
    let width = route.sink.width();
    fill_rows(context.threads(), cost, out.bytes_mut(), size * width, &|first, out| {
        let starts = (first * size..first * size + out.len() / width).step_by(size);
        with_stack(cost, &mut |mut stack| {
            let half = stack.len() / 2;
            let states = carve::<S>(&mut stack, half);
            let mut pipe = Pipe::<T, U>::new(route, out, first * size, stack);
            let room = pipe.room().min(states.len());
            let step = if slabs.inner == 1 { room } else { 1 };
            for start in starts.clone() {
                for column in (0..slabs.inner).step_by(room) {
                    let states = &mut states[..room.min(slabs.inner - column)];
                    states.fill(initial);
                    for index in (0..slabs.len).step_by(step) {
                        let position = start + index * slabs.inner + column;
                        let len = step.min(slabs.len - index) * states.len();
                        pipe.pass(position, len, &mut |inputs, results| advance(states, index, inputs, results));
                    }
                }
            }
        });
    });
    Ok(())
}

/// An [`Advance`] from a `step` that updates a state with the input at an index, and gives the result there.
#[inline(always)]
fn advance<T: Copy, S: Copy, U>(
    states: &mut [S],
    index: usize,
    inputs: &[T],
    results: &mut [U],
    step: impl Fn(&mut S, usize, T) -> U,
) {
    let pairs = results.iter_mut().zip(inputs);
    if let [state] = states {
        let mut running = *state;
        pairs.enumerate().for_each(|(i, (result, &x))| *result = step(&mut running, index + i, x));
        *state = running;
    } else {
        pairs.zip(states).for_each(|((result, &x), state)| *result = step(state, index, x));
    }
}

/// `cumsum` and `cumprod`
pub fn running_total<const D: u32, O: Operation<i64> + Operation<f64>>(
    context: &mut Context<'_>,
    plan: &Scan<'_>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    match_dtype!(
        integers_giving(D, DType::I64),
        out.dtype(),
        T = {U8 | I8 | I16 | I32 | I64 => i64, F16 | BF16 | F32 => f32, F64 => f64},
        scan::<D, T, _, T>(context, plan, out, O::IDENTITY, &running_totals::<T, O>)
    )
}

/// Floats are totalled in float64, as in PyTorch.
fn running_totals<T: Ranked, O: Operation<T::Wide>>(
    totals: &mut [T::Wide],
    index: usize,
    mut inputs: &[T],
    mut results: &mut [T],
) {
    // Each step would wait for the last, so four inputs are combined apart before they meet the total. Four float64
    // inputs might overflow where the total does not.
    if let [running] = totals
        && T::DTYPE != DType::F64
    {
        let (fours, outs);
        ((fours, inputs), (outs, results)) = (inputs.as_chunks::<4>(), results.as_chunks_mut::<4>());
        let mut total = *running;
        for (out, four) in outs.iter_mut().zip(fours) {
            let mut partial = four.map(T::Wide::of);
            (1..4).for_each(|i| partial[i] = O::combine(partial[i - 1], partial[i]));
            *out = partial.map(|partial| T::of(O::combine(total, partial)));
            total = O::combine(total, partial[3]);
        }
        *running = total;
    }
    advance(totals, index, inputs, results, |total, _, x| {
        *total = O::combine(*total, Cast::of(x));
        T::of(*total)
    });
}

/// `cummax` and `cummin`. The values and the indices take a pass each, so they may lie differently.
pub fn running_extreme<const D: u32, O: Order>(
    context: &mut Context<'_>,
    plan: &Scan<'_>,
    values: &mut TensorMut<'_>,
    indices: &mut TensorMut<'_>,
) -> Result<()> {
    match_dtype!(D, values.dtype(), T = {Bool | U8 | I8 | I16 | I32 | I64 => i64, F16 | BF16 | F32 => f32, F64 => f64}, {
        let worst = <O as Operation<T>>::IDENTITY;
        scan::<D, T, T, T>(context, plan, values, worst, &|states, index, inputs, results| {
            advance_extremes::<T, O, _, _>(states, index, inputs, results, |x, _| x, |extreme| (extreme, extreme));
        })?;
        scan::<D, T, Best<T>, i64>(context, plan, indices, best(worst, 0), &|states, index, inputs, results| {
            let parts = |[extreme, at]: Best<T>| (T::of(extreme), at.to_i64());
            advance_extremes::<T, O, _, _>(states, index, inputs, results, best, parts);
        })
    })
}

/// An [`Advance`] whose state is made from an input and its index, and whose `parts` are the extreme and the result.
#[inline(always)]
fn advance_extremes<T: Real, O: Order, S: Copy, U: Copy>(
    states: &mut [S],
    index: usize,
    inputs: &[T],
    results: &mut [U],
    state_of: impl Fn(T, usize) -> S,
    parts: impl Fn(S) -> (T, U),
) {
    const RUN: usize = 16;
    let step = |state: &mut S, index, x| {
        if displaces::<T, O>(x, parts(*state).0) {
            cold_path();
            *state = state_of(x, index);
        }
        parts(*state).1
    };
    let mut done = 0;
    // A new extreme is rare, and a run with none is a vector comparison and a fill.
    if !IS_SMALL_TARGET && states.len() == 1 {
        vectorize(
            #[inline(always)]
            || {
                for (inputs, results) in inputs.as_chunks::<RUN>().0.iter().zip(results.as_chunks_mut::<RUN>().0) {
                    let (extreme, result) = parts(states[0]);
                    if inputs.iter().fold(true, |all, &x| all & O::precedes(extreme, x)) {
                        *results = [result; RUN];
                    } else {
                        advance(&mut states[..1], index + done, inputs, results, step);
                    }
                    done += RUN;
                }
            },
        );
    }
    advance(states, index + done, &inputs[done..], &mut results[done..], step);
}

/// The later of equal values counts, and so does the later of two NaNs.
#[inline(always)]
fn displaces<T: Real, O: Order>(x: T, extreme: T) -> bool {
    O::precedes(x, extreme) | (x == extreme) | x.is_nan()
}

/// The greatest input so far, and the sum of `exp(x - greatest)` over the others.
type LogSum = [f64; 2];

const LOG_SUM_BLOCK: usize = if IS_SMALL_TARGET { 8 } else { 128 };

pub fn logcumsumexp<const D: u32>(context: &mut Context<'_>, plan: &Scan<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    match_float!(D, out.dtype(), T, {
        scan::<D, T, LogSum, T>(context, plan, out, [f64::NEG_INFINITY, 0.0], &|states, _, inputs, results| {
            let blocks = inputs.chunks(LOG_SUM_BLOCK).zip(results.chunks_mut(LOG_SUM_BLOCK));
            for (first, (inputs, results)) in (0..).step_by(LOG_SUM_BLOCK).zip(blocks) {
                let own = if states.len() == 1 { 0..1 } else { first..first + inputs.len() };
                log_sums(&mut states[own], inputs, results);
            }
        })
    })
}

/// The exponentials and the logarithms take passes of their own, in which no element waits for another.
fn log_sums<T: Float>(states: &mut [LogSum], inputs: &[T], results: &mut [T]) {
    let [earlier, terms] = &mut [[0.0; LOG_SUM_BLOCK]; 2];
    let (earlier, terms) = (&mut earlier[..inputs.len()], &mut terms[..inputs.len()]);
    advance(states, 0, inputs, earlier, |[greatest, _], _, x| {
        let before = *greatest;
        *greatest = if x.to_f64() > before { x.to_f64() } else { before };
        before
    });
    // A term is positive where its input is the new greatest. Equal infinities have no gap.
    with_isa!(isa => for ((term, &greatest), x) in terms.iter_mut().zip(&*earlier).zip(inputs) {
        let gap = if x.to_f64() == greatest { 0.0 } else { x.to_f64() - greatest };
        *term = math::exp_f64(isa, -gap.abs()).copysign(gap);
    });
    advance(states, 0, terms, results, |[_, others], _, term| {
        *others = if term.is_sign_negative() { *others - term } else { (*others + 1.0) * term };
        T::of(*others)
    });
    with_isa_for!(T, isa => for ((result, &greatest), &x) in results.iter_mut().zip(&*earlier).zip(inputs) {
        *result = T::of(greatest).greater(x) + result.logarithm_1p(isa);
    });
}
