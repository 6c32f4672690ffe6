//! The gradient of average pooling, which is the forward filter transposed.
//!
//! For each row of the result, the rows of the gradient whose windows cover it are summed into one, and that is spread
//! along the width. A row that the same windows cover as the last one is a copy of it.

use core::ops::Range;

use rushlight_runtime::internal::Scratch;
use rushlight_runtime::internal::ops::pooling::AverageBackward;
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{Context, Result, ScratchSize, TensorMut};

use crate::cast::{Reader, Writer};
use crate::number::Float;
use crate::ops::sampling::add_scaled;

/// The bytes of the shared tables, and of each worker's rows. Every item is counted at its largest.
fn scratch_bytes(plan: &AverageBackward<'_>) -> (usize, usize) {
    let ([out_height, out_width], [_, width]) = (plan.forward.planes.out_size, plan.forward.planes.input_size);
    let total = |lens: &[usize]| lens.iter().map(|&len| Scratch::bytes_for::<u64>(len)).fold(0, usize::saturating_add);
    (total(&[out_height, out_width]).saturating_mul(3), total(&[out_width, out_width, width]))
}

fn workers(context: &Context<'_>, plan: &AverageBackward<'_>) -> usize {
    context.threads().for_cost(plan.forward.planes.input.numel().saturating_mul(8)).count()
}

pub fn average_backward_scratch(context: &Context<'_>, plan: &AverageBackward<'_>) -> ScratchSize {
    let (tables, each) = scratch_bytes(plan);
    ScratchSize::new(tables.saturating_add(each), tables.saturating_add(each.saturating_mul(workers(context, plan))))
}

pub fn average_backward<const D: u32>(
    context: &mut Context<'_>,
    plan: &AverageBackward<'_>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    match_float!(D, out.dtype(), T, {
        spread(context, plan, Reader::<T>::new::<D>(plan.grad)?, Writer::new::<D>(out.dtype())?, out)
    })
}

/// The windows along one dim.
struct Windows<'s, T> {
    /// The start and the end of each. Neither ever falls.
    ends: &'s [[usize; 2]],
    /// The reciprocal of each one's share of the divisor.
    shares: &'s [T],
}

impl<'s, T: Float> Windows<'s, T> {
    fn new(plan: &AverageBackward<'_>, dim: usize, divisor: Option<i64>, scratch: &mut Scratch<'s>) -> Result<Self> {
        let count = plan.forward.planes.out_size[dim];
        let ends = scratch.take::<[usize; 2]>(count)?;
        let shares = scratch.take::<T>(count)?;
        for (at, (ends, share)) in ends.iter_mut().zip(&mut *shares).enumerate() {
            let span = plan.forward.span(dim, at, &mut |_| {});
            (*ends, *share) =
                ([span.first, span.first + span.len], T::ONE / T::of(divisor.unwrap_or(span.extent as i64)));
        }
        Ok(Self { ends, shares })
    }

    /// The windows that cover `position`, given those that cover the one before.
    fn covering(&self, position: usize, before: &Range<usize>) -> Range<usize> {
        let end = before.end + self.ends[before.end..].iter().take_while(|&&[start, _]| start <= position).count();
        before.start + self.ends[before.start..end].iter().take_while(|&&[_, end]| end <= position).count()..end
    }

    fn spread(&self, sums: &[T], row: &mut [T]) {
        row.fill(T::ZERO);
        for ((&[start, end], &share), &sum) in self.ends.iter().zip(self.shares).zip(sums) {
            row[start..end].iter_mut().for_each(|pixel| *pixel = *pixel + sum * share);
        }
    }
}

fn spread<T: Float>(
    context: &mut Context<'_>,
    plan: &AverageBackward<'_>,
    grad: Reader<'_, T>,
    writer: Writer<T>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    let ([height, width], [out_height, out_width]) = (plan.forward.planes.input_size, plan.forward.planes.out_size);
    let threads = context.threads().at_most(workers(context, plan));
    let mut scratch = context.scratch();
    let y_windows = Windows::<T>::new(plan, 0, plan.forward.divisor, &mut scratch)?;
    let x_windows = Windows::<T>::new(plan, 1, plan.forward.divisor.map(|_| 1), &mut scratch)?;
    let threads = threads.at_most(scratch.remaining() / scratch_bytes(plan).1);
    let planes = threads.part_len(out.numel() / (height * width));
    let plane_bytes = height * width * writer.width();
    let parts = out.bytes_mut().chunks_mut(planes * plane_bytes).enumerate();
    threads.try_for_each_with(scratch.split(threads.count()), parts, |scratch, (part, target)| {
        let mut scratch = scratch.reborrow();
        let [buffer, sums, row] = [out_width, out_width, width].map(|len| scratch.take::<T>(len));
        let (buffer, sums, row) = (buffer?, sums?, row?);
        for (plane, target) in (part * planes..).zip(target.chunks_exact_mut(plane_bytes)) {
            let mut held = 0..0;
            for y in 0..height {
                let covering = y_windows.covering(y, &held);
                if y == 0 || covering != held {
                    sums.fill(T::ZERO);
                    for window in covering.clone() {
                        add_scaled(
                            grad.view((plane * out_height + window) * out_width, 1, buffer),
                            y_windows.shares[window],
                            sums,
                        );
                    }
                    x_windows.spread(sums, row);
                    held = covering;
                }
                writer.write(row, target, y * width, 1);
            }
        }
        Ok(())
    })
}
