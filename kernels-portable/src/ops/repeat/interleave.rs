//! `repeat_interleave`: of indices, and of a tensor's slices.
//!
//! Threads share out the output rather than the runs, so skewed counts cost nothing.

use core::iter::repeat_with;

use rushlight_runtime::internal::ops::repeat::{Interleave, InterleaveIndices};
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{Context, DType, Result, TensorMut};

use super::expand::{Rows, expand, expand_evenly, expand_numbers};
use super::runs::Runs;
use crate::parts::{div_rem, fill_rows};
use crate::strided::gather_slices_of;

/// `aten::repeat_interleave.Tensor_out(Tensor repeats, *, SymInt? output_size=None, Tensor(a!) out)`
pub fn repeat_interleave_indices<const D: u32>(
    ctx: &mut Context<'_>,
    plan: &InterleaveIndices<'_>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    let runs = Runs::each(ctx.threads(), plan.repeats)?;
    plan.total.settle(runs.total(), out)?;
    let dtype = out.dtype();
    let expand = if dtype == DType::I32 { expand_numbers::<4> } else { expand_numbers::<8> };
    let traffic = out.nbytes().saturating_add(plan.repeats.nbytes());
    let rows = Rows::new(dtype.size(), runs.usual_most(), traffic);
    fill_rows(ctx.threads(), traffic, out.bytes_mut(), dtype.size(), &|first, part| {
        expand(rows, runs.seek(first), part);
    });
    Ok(())
}

/// `rushlight::repeat_interleave.self_Tensor_out` and `.self_int_out`
pub fn repeat_interleave<const D: u32>(
    ctx: &mut Context<'_>,
    plan: &Interleave<'_>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    let Interleave { input, axis, .. } = plan;
    let runs = Runs::new(ctx.threads(), plan.counts, axis.along.count())?;
    plan.total.settle(runs.total(), out)?;
    if out.is_empty() {
        return Ok(());
    }
    let total = runs.total();
    let len = axis.inner.count() * input.dtype().size();
    let traffic = out.nbytes().saturating_add(input.nbytes());
    if !axis.is_dense() {
        let gather = gather_slices_of::<D>(input.dtype())?;
        fill_rows(ctx.threads(), traffic, out.bytes_mut(), len, &|first, part| {
            let mut runs = runs.seek(div_rem(first, total).1);
            gather(input.bytes(), axis, total, first, &mut repeat_with(|| runs.next_copy()), part);
        });
        return Ok(());
    }
    let rows = Rows::new(len, runs.usual_most(), traffic);
    fill_rows(ctx.threads(), traffic, out.bytes_mut(), len, &|first, part| {
        let (block, position) = div_rem(first, total);
        let cursor = runs.seek(position);
        let slice = block * axis.along.count() + cursor.slice;
        let input = input.bytes().get(slice * len..).debug_unwrap();
        match runs.same() {
            Some(count) => expand_evenly(input, rows, count - cursor.left, part),
            None => expand(input, rows, cursor, part),
        }
    });
    Ok(())
}
