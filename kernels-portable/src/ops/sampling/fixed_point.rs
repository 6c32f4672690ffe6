//! Bilinear and antialiased resizing of uint8, in PyTorch's fixed point: see [`Resample::fraction_bits`].
//!
//! Input rows are filtered along the width into a ring, which holds as many as one output row reads.

use rushlight_runtime::internal::Scratch;
use rushlight_runtime::internal::ops::image_strides;
use rushlight_runtime::internal::ops::sampling::{Resample, fixed_point_weight};
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{Context, Result, TensorMut};

use crate::simd::vectorize;

/// The first position and the length of a span. They have one size on every target, as the scratch must.
type Reach = [u64; 2];

/// The bytes of the shared tables, and of each worker's rows.
pub(super) fn scratch_bytes(plan: &Resample<'_>) -> (usize, usize) {
    let width = plan.planes.out_size[1];
    let row_len = plan.planes.row_len();
    let ring_rows = plan.most_weights(0);
    let weights = Scratch::bytes_for::<i32>(plan.weight_table_len());
    let worker = [
        Scratch::bytes_for::<i32>(row_len),
        Scratch::bytes_for::<i32>(ring_rows),
        Scratch::bytes_for::<u64>(ring_rows),
        ring_rows.saturating_mul(row_len),
    ];
    (weights.saturating_add(Scratch::bytes_for::<Reach>(width)), worker.into_iter().fold(0, usize::saturating_add))
}

pub(super) fn resample(
    context: &mut Context<'_>,
    workers: usize,
    plan: &Resample<'_>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    let planes = &plan.planes;
    let threads = context.threads();
    let mut scratch = context.scratch();
    let horizontal = Horizontal::new(plan, &mut scratch)?;
    let threads = threads.at_most(workers).at_most(scratch.remaining() / scratch_bytes(plan).1);
    let bits = plan.fraction_bits(0);
    let ring_rows = plan.most_weights(0);
    let strides = image_strides(out);
    let row_len = planes.row_len();
    let rows = threads.part_len(out.numel() / row_len);
    let parts = out.bytes_mut().chunks_mut(rows * row_len).enumerate();
    threads.try_for_each_with(scratch.split(threads.count()), parts, |scratch, (part, target)| {
        let mut scratch = scratch.reborrow();
        let (sums, weights) = (scratch.take::<i32>(row_len)?, scratch.take::<i32>(ring_rows)?);
        // Where in the input each row of the ring came from.
        let origins = scratch.take::<u64>(ring_rows)?;
        let ring = scratch.take::<u8>(ring_rows * row_len)?;
        origins.fill(u64::MAX);
        for row in (0..target.len() / row_len).map(|number| planes.row(part * rows + number)) {
            let [first, len] = fill_weights(plan, 0, row.y, bits, weights).map(|number| number as usize);
            sums.fill(half(bits));
            for (y, &weight) in (first..).zip(&weights[..len]) {
                let start = row.plane_in(planes.input_strides) + y * planes.input_strides[2];
                let filtered = &mut ring[y % ring_rows * row_len..][..row_len];
                if core::mem::replace(&mut origins[y % ring_rows], start as u64) != start as u64 {
                    horizontal.filter(&planes.input.bytes()[start..], filtered);
                }
                add_weighted(filtered, weight, sums);
            }
            let start = row.start_in(strides) - part * rows * row_len;
            for (pixel, &sum) in target[start..].iter_mut().step_by(planes.step_in(strides)).zip(&*sums) {
                *pixel = to_pixel(sum, bits);
            }
        }
        Ok(())
    })
}

/// The filter along the width.
struct Horizontal<'s> {
    reaches: &'s [Reach],
    /// `most_weights` for each span.
    weights: &'s [i32],
    most_weights: usize,
    bits: u32,
    lanes: usize,
    pixel_stride: usize,
}

impl<'s> Horizontal<'s> {
    fn new(plan: &Resample<'_>, scratch: &mut Scratch<'s>) -> Result<Self> {
        let width = plan.planes.out_size[1];
        let most_weights = plan.most_weights(1);
        let bits = plan.fraction_bits(1);
        let (reaches, weights) = (scratch.take::<Reach>(width)?, scratch.take::<i32>(width * most_weights)?);
        for (x, (reach, weights)) in reaches.iter_mut().zip(weights.chunks_exact_mut(most_weights)).enumerate() {
            *reach = fill_weights(plan, 1, x, bits, weights);
        }
        let lanes = plan.planes.lanes;
        let pixel_stride = plan.planes.input_strides[3];
        Ok(Self { reaches, weights, most_weights, bits, lanes, pixel_stride })
    }

    fn filter(&self, input: &[u8], filtered: &mut [u8]) {
        let spans = self.reaches.iter().zip(self.weights.chunks_exact(self.most_weights));
        for ((&[first, len], weights), pixel) in spans.zip(filtered.chunks_exact_mut(self.lanes)) {
            for (lane, result) in pixel.iter_mut().enumerate() {
                let mut sum = half(self.bits);
                for (x, &weight) in (first as usize..).zip(&weights[..len as usize]) {
                    sum = sum.wrapping_add(weight.wrapping_mul(input[x * self.pixel_stride + lane].into()));
                }
                *result = to_pixel(sum, self.bits);
            }
        }
    }
}

fn fill_weights(plan: &Resample<'_>, dim: usize, at: usize, bits: u32, weights: &mut [i32]) -> Reach {
    let mut slots = weights.iter_mut();
    let span = plan.span(dim, at, &mut |weight| {
        if let Some(slot) = slots.next() {
            *slot = fixed_point_weight(weight, bits);
        }
    });
    [span.first as u64, span.len as u64]
}

fn add_weighted(values: &[u8], weight: i32, sums: &mut [i32]) {
    vectorize(
        #[inline(always)]
        move || {
            for (sum, &value) in sums.iter_mut().zip(values) {
                *sum = sum.wrapping_add(weight.wrapping_mul(value.into()));
            }
        },
    );
}

fn half(bits: u32) -> i32 {
    (1 << bits) >> 1
}

#[inline(always)]
fn to_pixel(sum: i32, bits: u32) -> u8 {
    (sum >> bits).clamp(0, 255) as u8
}
