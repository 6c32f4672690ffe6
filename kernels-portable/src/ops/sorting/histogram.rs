//! `histc`

use core::hint::select_unpredictable;
use core::iter::zip;

use half::{bf16, f16};
use rushlight_runtime::internal::Scratch;
use rushlight_runtime::internal::ops::sorting::{Histogram, require_range};
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{Context, DType, IS_SMALL_TARGET, Result, ScratchSize, TensorMut};

use crate::cast::{Cast, Reader};
use crate::number::Float;
use crate::ops::reduction::fold_lanes;
use crate::stream::{generate, tuned_for};

const BLOCK: usize = if IS_SMALL_TARGET { 16 } else { 512 };

/// A count for each bin, and one for all that is outside the range.
pub fn histogram_scratch(_: &Context<'_>, plan: &Histogram<'_>) -> ScratchSize {
    ScratchSize::exactly(Scratch::bytes_for::<u64>(plan.bins + 1))
}

pub fn histogram<const D: u32>(context: &mut Context<'_>, plan: &Histogram<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    match_float!(D, out.dtype(), T, {
        let input = Reader::<T>::new::<D>(plan.input)?;
        let counts = context.scratch().take::<u64>(plan.bins + 1)?;
        let range = range(plan, input)?;
        match out.dtype() {
            DType::F16 => count(plan, input, range, |x| T::of(f16::of(x)), counts),
            DType::BF16 => count(plan, input, range, |x| T::of(bf16::of(x)), counts),
            _ => count(plan, input, range, |x| x, counts),
        }
        generate::<D, T>(&Context::new(), out, &|first, values| {
            values.iter_mut().zip(&counts[first..]).for_each(|(value, &count)| *value = T::of(count as i64));
        })
    })
}

/// Calls `visit` with each block of the input, in memory order.
#[inline(always)]
fn for_each_block<T: Float>(plan: &Histogram<'_>, input: Reader<'_, T>, mut visit: impl FnMut(&[T])) {
    let mut buffer = [T::ZERO; BLOCK];
    let numel = plan.input.numel();
    (0..numel).step_by(BLOCK).for_each(|first| visit(input.view(first, 1, &mut buffer[..BLOCK.min(numel - first)])));
}

fn range<T: Float>(plan: &Histogram<'_>, input: Reader<'_, T>) -> Result<[T; 2]> {
    let mut range = plan.range;
    if range[0] == range[1] && !plan.input.is_empty() {
        let (mut least, mut most) = (T::MOST, T::LEAST);
        for_each_block(plan, input, |block| {
            tuned_for::<T, _>(
                #[inline(always)]
                || {
                    least = least.lesser(fold_lanes(block, T::MOST, |x| x, T::lesser));
                    most = most.greater(fold_lanes(block, T::LEAST, |x| x, T::greater));
                },
            );
        });
        range = [least.to_f64(), most.to_f64()];
    }
    if range[0] == range[1] {
        range = [range[0] - 1.0, range[1] + 1.0];
    }
    require_range("self", range).map(|()| range.map(T::of))
}

/// `round` goes to the input's dtype. PyTorch rounds each step, which decides the elements that lie near an edge.
fn count<T: Float>(
    plan: &Histogram<'_>,
    input: Reader<'_, T>,
    range: [T; 2],
    round: impl Fn(T) -> T,
    counts: &mut [u64],
) {
    let [least, most] = range.map(&round);
    let width = round(most - least);
    let bins = round(T::of(plan.bins as i64));
    if round(width * bins).to_f64().is_finite() {
        return tally(
            plan,
            input,
            [least, most],
            &|block, places| {
                tuned_for::<T, _>(
                    #[inline(always)]
                    || {
                        zip(places, block)
                            .for_each(|(place, &x)| *place = round(round(round(x - least) * bins) / width))
                    },
                );
            },
            counts,
        );
    }
    // Those steps would overflow. Halves of float64s can't.
    let [start, end] = range.map(|bound| bound.to_f64() / 2.0);
    let place_of = |x: T| T::of((x.to_f64() / 2.0 - start) / (end - start) * plan.bins as f64);
    tally(plan, input, range, &|block, places| zip(places, block).for_each(|(place, &x)| *place = place_of(x)), counts);
}

/// Counts the elements within the range by the whole part of their places, which `locate` finds for each block.
fn tally<T: Float>(
    plan: &Histogram<'_>,
    input: Reader<'_, T>,
    [least, most]: [T; 2],
    locate: &dyn Fn(&[T], &mut [T]),
    counts: &mut [u64],
) {
    let mut places = [T::ZERO; BLOCK];
    counts.fill(0);
    for_each_block(plan, input, |block| {
        locate(block, &mut places);
        for (place, &x) in zip(&places, block) {
            let bin = (place.to_i64() as usize).min(plan.bins - 1);
            counts[select_unpredictable((x >= least) & (x <= most), bin, plan.bins)] += 1;
        }
    });
}
