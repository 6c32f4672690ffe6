//! Outputs that are computed from their positions alone.

use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{Context, Result, TensorMut};

use super::{Sink, with_stack};
use crate::cast::{Cast, elements_mut};
use crate::parts::fill_rows;

/// Fills `out` with what `compute` puts in each block, given the position in memory of the block's first element.
/// That is always a multiple of 64.
pub(crate) fn generate<const D: u32, T: Cast>(
    context: &Context<'_>,
    out: &mut TensorMut<'_>,
    compute: &(dyn Fn(usize, &mut [T]) + Sync),
) -> Result<()> {
    const ROW: usize = 64;
    let sink = Sink::new::<D, T>(out.dtype())?;
    fill_rows(context.threads(), out.nbytes().saturating_mul(2), out.bytes_mut(), ROW * sink.width(), &|row, out| {
        let count = out.len() / sink.width();
        with_stack(count.saturating_mul(size_of::<T>()), &mut |stack| {
            let buffer = elements_mut::<T>(stack);
            for start in (0..count).step_by(buffer.len()) {
                let len = buffer.len().min(count - start);
                sink.produce(out, start, len, buffer, |values| compute(row * ROW + start, values));
            }
        });
    });
    Ok(())
}
