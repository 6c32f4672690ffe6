//! `cumsum` and `cummin`

use core::hint::cold_path;

use bytemuck::Pod;
use rushlight_runtime::internal::ops::Slabs;
use rushlight_runtime::internal::ops::reduction::Scan;
use rushlight_runtime::{Context, DType, Result, TensorMut};

use super::extreme::{Best, Ranked, best};
use crate::cast::Cast;
use crate::number::{Number, Real, integers_giving};
use crate::parts::fill_rows;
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
    let (cost, size, width) = (out.numel().saturating_mul(16), slabs.size(), route.sink.width());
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
                        let (position, len) =
                            (start + index * slabs.inner + column, step.min(slabs.len - index) * states.len());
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

pub fn cumsum<const D: u32>(context: &mut Context<'_>, plan: &Scan<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    match_dtype!(
        integers_giving(D, DType::I64),
        out.dtype(),
        T = {U8 | I8 | I16 | I32 | I64 => i64, F16 | BF16 | F32 => f32, F64 => f64},
        scan::<D, T, _, T>(context, plan, out, Number::ZERO, &running_sums::<T>)
    )
}

/// Floats are summed in float64, as in PyTorch.
fn running_sums<T: Ranked>(sums: &mut [T::Wide], index: usize, mut inputs: &[T], mut results: &mut [T]) {
    if let [sum] = sums {
        // Each addition would wait for the last, so four inputs are summed apart before they meet the total.
        let (fours, outs);
        ((fours, inputs), (outs, results)) = (inputs.as_chunks::<4>(), results.as_chunks_mut::<4>());
        let mut total = *sum;
        for (out, four) in outs.iter_mut().zip(fours) {
            let mut partial = four.map(T::Wide::of);
            (1..4).for_each(|i| partial[i] = partial[i - 1].plus(partial[i]));
            *out = partial.map(|partial| T::of(total.plus(partial)));
            total = total.plus(partial[3]);
        }
        *sum = total;
    }
    advance(sums, index, inputs, results, |sum, _, x| {
        *sum = sum.plus(Cast::of(x));
        T::of(*sum)
    });
}

/// The values and the indices take a pass each, so they may lie differently.
pub fn cummin<const D: u32>(
    context: &mut Context<'_>,
    plan: &Scan<'_>,
    values: &mut TensorMut<'_>,
    indices: &mut TensorMut<'_>,
) -> Result<()> {
    match_dtype!(D, values.dtype(), T = {Bool | U8 | I8 | I16 | I32 | I64 => i64, F16 | BF16 | F32 => f32, F64 => f64}, {
            scan::<D, T, T, T>(context, plan, values, T::MOST, &|states, index, inputs, results| {
                advance(states, index, inputs, results, |least, _, x| {
                    if displaces(x, *least) {
    cold_path();
    *least = x;
    }
                    *least
                });
            })?;
            scan::<D, T, Best<T>, i64>(context, plan, indices, best(T::MOST, 0), &|states, index, inputs, results| {
                advance(states, index, inputs, results, |least, index, x| {
                    if displaces(Cast::of(x), least[0]) {
    cold_path();
    *least = best(x, index);
    }
                    least[1].to_i64()
                });
            })
        })
}

/// The later of equal values counts, and so does the later of two NaNs.
#[inline(always)]
fn displaces<T: Real>(x: T, least: T) -> bool {
    (x <= least) | x.is_nan()
}
