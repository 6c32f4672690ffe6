//! The gradient of `repeat_interleave`.
//!
//! One thread sums each run, in an order that depends on nothing but the run's length and the layout.

use bytemuck::Zeroable;
use rushlight_runtime::internal::Threads;
use rushlight_runtime::internal::ops::Axis;
use rushlight_runtime::internal::ops::repeat::{InterleaveBackward, wrong_total};
use rushlight_runtime::{Bool, Context, Result, TensorMut, bf16, f16};

use super::runs::{Cursor, Runs};
use super::summand::Summand;
use super::sums::{sum_elements, sum_rows};
use crate::parts::fill_rows;
use crate::simd::with_isa;

/// `rushlight::repeat_interleave_backward.out`
pub fn repeat_interleave_backward<const D: u32>(
    ctx: &mut Context<'_>,
    plan: &InterleaveBackward<'_>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    let runs = Runs::new(ctx.threads(), plan.counts, plan.runs)?;
    if runs.total() != plan.axis.along.count() {
        return Err(wrong_total(runs.total(), plan.axis.along.count()));
    }
    let sum_runs = match_dtype!(D, plan.grad.dtype(), T = {
        Bool => Bool, U8 | I8 => u8, I16 => u16, I32 => u32, I64 => u64, F16 => f16, BF16 => bf16, F32 => f32, F64 => f64,
    }, Ok(sum_runs::<T> as fn(_, _, _, _)))?;
    sum_runs(ctx.threads(), plan, &runs, out);
    Ok(())
}

fn sum_runs<T: Summand>(threads: Threads<'_>, plan: &InterleaveBackward<'_>, runs: &Runs<'_>, out: &mut TensorMut<'_>) {
    let (grad, axis) = (plan.grad.elements::<T>(), &plan.axis);
    if grad.is_empty() {
        return out.bytes_mut().fill(0);
    }
    let (inner, slices) = (axis.inner.count(), plan.runs.max(1));
    let traffic = plan.grad.nbytes().saturating_add(out.nbytes());
    fill_rows(threads, traffic, out.bytes_mut(), inner * size_of::<T>(), &|first, part| {
        let part: &mut [T] = bytemuck::try_cast_slice_mut(part).unwrap_or_default();
        let (block, slice) = (first / slices, first % slices);
        let (start, cursor) = (runs.start_of(slice), runs.starting_at(slice));
        if !axis.is_dense() {
            let stride = axis.along.stride().unwrap_or(1);
            return for_each_strided_run(axis, block, start, cursor, part.len(), &mut |place, first, count| {
                let terms = (0..count).map_while(|i| grad.get(first + i * stride));
                let sum = terms.fold(T::Sum::zeroed(), |sum, &term| T::plus(sum, term.widen_one()));
                if let Some(out) = part.get_mut(place) {
                    *out = T::narrow_one(sum);
                }
            });
        }
        let grad = grad.get((block * runs.total() + start) * inner..).unwrap_or_default();
        match inner {
            1 => with_isa!(isa => sum_elements(isa, grad, cursor, part)),
            _ => with_isa!(isa => sum_rows(isa, grad, inner, cursor, part)),
        }
    });
}

/// For a gradient in another dim order than the output's, tells `sum` the place of each of `len` outputs, the offset of
/// its first term, and how many it has. The first run begins at `start` in `block`.
#[inline(never)]
fn for_each_strided_run(
    axis: &Axis,
    mut block: usize,
    mut start: usize,
    mut runs: Cursor<'_>,
    len: usize,
    sum: &mut dyn FnMut(usize, usize, usize),
) {
    let row_len = axis.inner.count().max(1);
    for row in 0..len / row_len {
        let first = axis.outer.offset(block) + axis.along.offset(start);
        if row_len == 1 {
            sum(row, first, runs.left);
        } else {
            (row * row_len..)
                .zip(axis.inner.offsets())
                .for_each(|(place, offset)| sum(place, first + offset, runs.left));
        }
        start += runs.left;
        runs.next_run();
        if runs.slice == 0 {
            (block, start) = (block + 1, 0);
        }
    }
}
