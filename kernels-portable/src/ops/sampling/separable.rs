//! Average pooling, and bilinear and antialiased resizing.
//!
//! For each output row, the input rows under it are summed into one, which vectorises in any layout. That row is
//! then filtered along the width, by a table of spans that is worked out once.

use rushlight_runtime::internal::Scratch;
use rushlight_runtime::internal::ops::image_strides;
use rushlight_runtime::internal::ops::sampling::{Resample, Resample3d};
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{Context, DType, Result, ScratchSize, TensorMut};

use super::fixed_point;
use crate::cast::{Reader, Writer};
use crate::number::{Float, Real};
use crate::simd::vectorize;

trait Sum: Real {
    fn over(self, divisor: Self) -> Self;
}

impl Sum for i64 {
    #[inline(always)]
    fn over(self, divisor: Self) -> Self {
        self.wrapping_div(if divisor == 0 { 1 } else { divisor })
    }
}

impl<T: Float> Sum for T {
    #[inline(always)]
    fn over(self, divisor: Self) -> Self {
        self / divisor
    }
}

/// The first position and the length of a span along the width.
type Reach = [usize; 2];

/// The items that one worker needs: an input row, the sum of such rows, an output row and the weights down.
fn worker_lens(plan: &Resample<'_>) -> [usize; 4] {
    let input_row = plan.planes.input_size[1] * plan.planes.lanes;
    [input_row, input_row, plan.planes.row_len(), plan.most_weights(0)]
}

/// The bytes of the shared tables, and of each worker's rows.
fn scratch_bytes(plan: &Resample<'_>) -> (usize, usize) {
    if plan.planes.input.dtype() == DType::U8 {
        return fixed_point::scratch_bytes(plan);
    }
    let items = if matches!(plan.planes.input.dtype(), DType::F64 | DType::I64) {
        Scratch::bytes_for::<f64>
    } else {
        Scratch::bytes_for::<f32>
    };
    let width = plan.planes.out_size[1];
    // A `Reach` is counted at its largest, so that a build script on the host can tell any target's scratch.
    let tables = [Scratch::bytes_for::<[u64; 2]>(width), items(width), items(plan.weight_table_len())];
    (
        tables.into_iter().fold(0, usize::saturating_add),
        worker_lens(plan).into_iter().map(items).fold(0, usize::saturating_add),
    )
}

fn workers(context: &Context<'_>, plan: &Resample<'_>) -> usize {
    let growth = (plan.planes.out_size[1] / plan.planes.input_size[1].max(1)).max(1);
    let cost = plan.planes.input.numel().saturating_mul(growth).saturating_mul(4);
    context.threads().for_cost(if plan.planes.rows_are_dense { cost } else { 0 }).count()
}

pub fn separable_scratch(context: &Context<'_>, plan: &Resample<'_>) -> ScratchSize {
    let (tables, each) = scratch_bytes(plan);
    ScratchSize::new(tables.saturating_add(each), tables.saturating_add(each.saturating_mul(workers(context, plan))))
}

pub fn separable<const D: u32>(context: &mut Context<'_>, plan: &Resample<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    if const { D & 1 << DType::U8 as u32 != 0 } && out.dtype() == DType::U8 {
        return fixed_point::resample(context, workers(context, plan), plan, out);
    }
    match_dtype!(D, out.dtype(), T = { I64 => i64, F16 | BF16 | F32 => f32, F64 => f64 }, {
        let input = Reader::<T>::new::<D>(plan.planes.input)?;
        let writer = Writer::new::<D>(out.dtype())?;
        resample::<T, false>(context, plan, None, input, writer, out)
    })
}

pub fn separable_3d_scratch(context: &Context<'_>, plan: &Resample3d<'_>) -> ScratchSize {
    separable_scratch(context, &plan.resample)
}

pub fn separable_3d<const D: u32>(
    context: &mut Context<'_>,
    plan: &Resample3d<'_>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    match_dtype!(D, out.dtype(), T = { I64 => i64, F16 | BF16 | F32 => f32, F64 => f64 }, {
        let input = Reader::<T>::new::<D>(plan.volumes.planes.input)?;
        let writer = Writer::new::<D>(out.dtype())?;
        resample::<T, true>(context, &plan.resample, Some(plan), input, writer, out)
    })
}

/// `IS_3D` keeps the loop over the depth out of firmware that has no use for it.
fn resample<T: Sum, const IS_3D: bool>(
    context: &mut Context<'_>,
    plan: &Resample<'_>,
    volume: Option<&Resample3d<'_>>,
    input: Reader<'_, T>,
    writer: Writer<T>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    let planes = &plan.planes;
    let threads = context.threads().at_most(workers(context, plan));
    let mut scratch = context.scratch();
    let x_filter = RowFilter::new(plan, &mut scratch)?;
    let threads = threads.at_most(scratch.remaining() / scratch_bytes(plan).1.max(1));
    let strides = volume.filter(|_| IS_3D).map_or_else(|| image_strides(out), |volume| volume.volumes.out_strides);
    let row_len = planes.row_len().max(1);
    let rows = threads.part_len(out.numel() / row_len);
    let parts = out.bytes_mut().chunks_mut(rows * row_len * writer.width()).enumerate();
    threads.try_for_each_with(scratch.split(threads.count()), parts, |scratch, (part, target)| {
        let mut scratch = scratch.reborrow();
        let [buffer, sums, results, weights] = worker_lens(plan).map(|len| scratch.take::<T>(len));
        let (buffer, sums, results, weights) = (buffer?, sums?, results?, weights?);
        for row in (0..target.len() / writer.width() / row_len).map(|number| planes.row(part * rows + number)) {
            let mut slots = weights.iter_mut();
            let y_filter =
                plan.span(0, row.y, &mut |weight| slots.next().into_iter().for_each(|slot| *slot = T::of(weight)));
            let (slices, depth) = match volume.filter(|_| IS_3D).map(|volume| volume.depth_span(row.z())) {
                Some(deep) => (deep.first..deep.first + deep.len, deep.extent),
                None => (row.z()..row.z() + 1, 1),
            };
            sums.fill(T::ZERO);
            for plane in slices.map(|z| row.image_in(planes.input_strides) + z * planes.input_strides[1]) {
                for tap in 0..y_filter.len {
                    let start = plane + (y_filter.first + tap) * planes.input_strides[2];
                    add_scaled(
                        input.view(start, planes.step_in(planes.input_strides), buffer),
                        weights.get(tap).copied().unwrap_or(T::ONE),
                        sums,
                    );
                }
            }
            x_filter.filter(sums, T::of(plan.divisor.unwrap_or(y_filter.extent as i64 * depth as i64)), results);
            writer.write(results, target, row.start_in(strides) - part * rows * row_len, planes.step_in(strides));
        }
        Ok(())
    })
}

/// The filter along the width.
struct RowFilter<'s, T> {
    reaches: &'s [Reach],
    /// Each span's share of the divisor.
    extents: &'s [T],
    /// `most_weights` for each span.
    weights: &'s [T],
    most_weights: usize,
    lanes: usize,
}

impl<'s, T: Sum> RowFilter<'s, T> {
    fn new(plan: &Resample<'_>, scratch: &mut Scratch<'s>) -> Result<Self> {
        let width = plan.planes.out_size[1];
        let most_weights = plan.most_weights(1);
        let (reaches, extents) = (scratch.take::<Reach>(width)?, scratch.take::<T>(width)?);
        let weights = scratch.take::<T>(width * most_weights)?;
        for (x, (reach, extent)) in reaches.iter_mut().zip(&mut *extents).enumerate() {
            let mut slots = weights[x * most_weights..][..most_weights].iter_mut();
            let span = plan.span(1, x, &mut |weight| slots.next().into_iter().for_each(|slot| *slot = T::of(weight)));
            (*reach, *extent) =
                ([span.first, span.len], if plan.divisor.is_some() { T::ONE } else { T::of(span.extent as i64) });
        }
        Ok(Self { reaches, extents, weights, most_weights, lanes: plan.planes.lanes })
    }

    fn filter(&self, sums: &[T], divisor: T, results: &mut [T]) {
        let weights_at = |x: usize| &self.weights[x * self.most_weights..][..self.most_weights];
        let spans = self.reaches.iter().enumerate();
        if self.lanes > 1 {
            for ((x, &[first, len]), pixel) in spans.zip(results.chunks_exact_mut(self.lanes)) {
                pixel.fill(T::ZERO);
                for tap in 0..len {
                    add_scaled(
                        &sums[(first + tap) * self.lanes..],
                        weights_at(x).get(tap).copied().unwrap_or(T::ONE),
                        pixel,
                    );
                }
            }
        } else if self.most_weights == 2 {
            for ((result, &[first, len]), &[near, far]) in
                results.iter_mut().zip(self.reaches).zip(self.weights.as_chunks().0)
            {
                *result = match sums[first..] {
                    [a, b, ..] if len == 2 => a.times(near).plus(b.times(far)),
                    [a, ..] if len == 1 => a.times(near),
                    _ => T::ZERO,
                };
            }
        } else {
            for ((x, &[first, len]), result) in spans.zip(&mut *results) {
                *result = match (&sums[first..first + len], weights_at(x)) {
                    (taps, []) => taps.iter().fold(T::ZERO, |sum, &tap| sum.plus(tap)),
                    (taps, weights) => {
                        taps.iter().zip(weights).fold(T::ZERO, |sum, (&tap, &weight)| sum.plus(tap.times(weight)))
                    }
                };
            }
        }
        // Weights add up to 1 already.
        match (self.most_weights, self.lanes) {
            (0, 1) => {
                results.iter_mut().zip(self.extents).for_each(|(sum, extent)| *sum = sum.over(extent.times(divisor)))
            }
            (0, lanes) => results.chunks_exact_mut(lanes).zip(self.extents).for_each(|(pixel, extent)| {
                pixel.iter_mut().for_each(|sum| *sum = sum.over(extent.times(divisor)));
            }),
            _ => {}
        }
    }
}

#[inline(never)]
pub(crate) fn add_scaled<T: Real>(values: &[T], weight: T, sums: &mut [T]) {
    vectorize(
        #[inline(always)]
        move || {
            for (sum, value) in sums.iter_mut().zip(values) {
                *sum = sum.plus(value.times(weight));
            }
        },
    );
}
