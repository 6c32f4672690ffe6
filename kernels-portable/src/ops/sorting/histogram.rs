//! `histc`

use core::hint::select_unpredictable;

use rushlight_runtime::internal::Scratch;
use rushlight_runtime::internal::ops::sorting::{Histogram, require_range};
use rushlight_runtime::{Context, IS_SMALL_TARGET, Result, ScratchSize, TensorMut};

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
        let (input, counts) = (Reader::<T>::new::<D>(plan.input)?, context.scratch().take::<u64>(plan.bins + 1)?);
        count(plan, input, range(plan, input)?, counts);
        generate::<D, T>(&Context::new(), out, &|first, values| {
            values.iter_mut().zip(&counts[first..]).for_each(|(value, &count)| *value = T::of(count as i64));
        })
    })
}

/// Calls `visit` with each block of the input, in memory order.
#[inline(always)]
fn for_each_block<T: Float>(plan: &Histogram<'_>, input: Reader<'_, T>, mut visit: impl FnMut(&[T])) {
    let (mut buffer, numel) = ([T::ZERO; BLOCK], plan.input.numel());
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

fn count<T: Float>(plan: &Histogram<'_>, input: Reader<'_, T>, [least, most]: [T; 2], counts: &mut [u64]) {
    let (bins, mut places) = (T::of(plan.bins as i64), [T::ZERO; BLOCK]);
    counts.fill(0);
    for_each_block(plan, input, |block| {
        tuned_for::<T, _>(
            #[inline(always)]
            || {
                // In PyTorch's order, which decides the elements that lie on an edge.
                for (place, &x) in places.iter_mut().zip(block) {
                    *place = if (x >= least) & (x <= most) { (x - least) * bins / (most - least) } else { -T::ONE };
                }
            },
        );
        for place in &places[..block.len()] {
            let bin = place.to_i64();
            counts[select_unpredictable(bin < 0, plan.bins, (bin as usize).min(plan.bins - 1))] += 1;
        }
    });
}
