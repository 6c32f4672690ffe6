//! `adaptive_max_pool2d` and `adaptive_max_pool3d`
//!
//! The windows are unevenly spaced along a row, so the input rows under an output row are first reduced to one, a block
//! of columns at a time. Each window then looks through its columns.

use core::hint::select_unpredictable as select;

use rushlight_runtime::internal::ops::Volumes;
use rushlight_runtime::internal::ops::sampling::Span;
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{Context, Result, TensorMut};

use super::max::{BLOCK, challenge};
use crate::cast::{Reader, Writer, elements_mut};
use crate::number::Float;
use crate::parts::fill_together;

pub fn adaptive_max<const D: u32>(
    context: &mut Context<'_>,
    plan: &Volumes<'_>,
    out: &mut TensorMut<'_>,
    indices: &mut TensorMut<'_>,
) -> Result<()> {
    match_float!(D, out.dtype(), T, {
        let input = Reader::<T>::new::<D>(plan.planes.input)?;
        let writer = Writer::new::<D>(out.dtype())?;
        let cost = plan.planes.input.numel().saturating_mul(8);
        let rows = out.numel() / plan.planes.row_len();
        fill_together(
            context.threads(),
            cost,
            rows,
            [out.bytes_mut(), indices.bytes_mut()],
            &|rows, [values, indices]| {
                fill(plan, input, writer, rows.start, values, elements_mut(indices));
            },
        );
        Ok(())
    })
}

/// The greatest element of some neighbouring columns, and its index, among the rows under an output row.
struct Columns<T> {
    held: core::ops::Range<usize>,
    best: [T; BLOCK],
    indices: [i64; BLOCK],
    buffer: [T; BLOCK],
}

impl<T: Float> Columns<T> {
    fn take_from(
        &mut self,
        column: usize,
        plan: &Volumes<'_>,
        input: Reader<'_, T>,
        volume: usize,
        [z_span, y_span]: [Span; 2],
    ) {
        let [height, width] = plan.planes.input_size;
        let len = BLOCK.min(width - column);
        let index_of = |z, y| (z * height + y) * width + column;
        self.held = column..column + len;
        self.best[..len].fill(T::LEAST);
        (index_of(z_span.first, y_span.first) as i64..)
            .zip(&mut self.indices[..len])
            .for_each(|(index, slot)| *slot = index);
        for z in z_span.first..z_span.first + z_span.len {
            for y in y_span.first..y_span.first + y_span.len {
                let taps = input.view(volume + index_of(z, y), 1, &mut self.buffer[..len]);
                challenge::<T, 1>(taps, index_of(z, y) as i64, 1, &mut self.best, &mut self.indices);
            }
        }
    }
}

fn fill<T: Float>(
    plan: &Volumes<'_>,
    input: Reader<'_, T>,
    writer: Writer<T>,
    first: usize,
    values: &mut [u8],
    indices: &mut [i64],
) {
    let (planes, [height, width], [out_height, out_width]) =
        (&plan.planes, plan.planes.input_size, plan.planes.out_size);
    let mut columns = Columns { held: 0..0, best: [T::ZERO; BLOCK], indices: [0; BLOCK], buffer: [T::ZERO; BLOCK] };
    let (mut results, mut spans) = ([T::ZERO; BLOCK], [[0; 2]; BLOCK]);
    // A block of windows serves every row, since working them out takes divisions.
    for left in (0..out_width).step_by(BLOCK) {
        let spans = &mut spans[..BLOCK.min(out_width - left)];
        for (x, ends) in (left..).zip(&mut *spans) {
            let span = Span::adaptive(width, out_width, x);
            *ends = [span.first, span.first + span.len];
        }
        for (number, indices) in indices.chunks_exact_mut(out_width).enumerate() {
            let row = planes.row(first + number);
            let rows =
                [Span::adaptive(plan.input_depth, plan.out_depth, row.z()), Span::adaptive(height, out_height, row.y)];
            columns.held = 0..0;
            for ((&[start, end], result), index) in spans.iter().zip(&mut results).zip(&mut indices[left..]) {
                let mut best = (T::LEAST, i64::MAX);
                for column in start..end {
                    if !columns.held.contains(&column) {
                        columns.take_from(column, plan, input, row.image_in(planes.input_strides), rows);
                    }
                    let at = (column - columns.held.start) % BLOCK;
                    best = better(best, (columns.best[at], columns.indices[at]));
                }
                (*result, *index) = best;
            }
            writer.write(&results[..spans.len()], values, number * out_width + left, 1);
        }
    }
}

/// The first of the greatest numbers, or the last NaN.
#[inline(always)]
fn better<T: Float>(a: (T, i64), b: (T, i64)) -> (T, i64) {
    let is_later_nan = b.0.is_nan() & (!a.0.is_nan() | (b.1 > a.1));
    let wins = (b.0 > a.0) | (b.0 == a.0) & (b.1 < a.1) | is_later_nan;
    (select(wins, b.0, a.0), select(wins, b.1, a.1))
}
