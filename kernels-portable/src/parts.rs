//! Shares an output among threads.

use core::ops::Range;

use rushlight_runtime::internal::Threads;
use rushlight_runtime::internal::ops::Nest;
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{Result, TensorMut};

/// Calls `fill` on parts of `out` that are whole rows of `row_len` items, with the number of each part's first row.
///
/// `cost` is about the bytes that the call moves in all.
pub(crate) fn fill_rows<T: Send>(
    threads: Threads<'_>,
    cost: usize,
    out: &mut [T],
    row_len: usize,
    fill: &(dyn Fn(usize, &mut [T]) + Sync),
) {
    let threads = threads.for_cost(cost);
    if out.is_empty() {
        return;
    }
    if threads.count() == 1 {
        return fill(0, out);
    }
    let rows = threads.part_len(out.len() / row_len.max(1));
    let mut rest = out;
    let len = (rows * row_len).max(1);
    let parts = (0..rest.len().div_ceil(len)).map(move |part| (part, rest.split_off_mut(..len.min(rest.len()))));
    threads.for_each(parts, |(part, out)| fill(part * rows, out.debug_unwrap()));
}

/// `dividend` in whole `divisor`s, and the rest. A divisor of 0 counts as 1, so that no call can panic.
#[inline(always)]
pub(crate) fn div_rem(dividend: usize, divisor: usize) -> (usize, usize) {
    // A part that starts in the first block is the common case, and dividing is slow.
    if dividend < divisor { (0, dividend) } else { (dividend / divisor.max(1), dividend % divisor.max(1)) }
}

type FillTogether<'a, const N: usize> = &'a (dyn Fn(Range<usize>, [&mut [u8]; N]) + Sync);

/// [`fill_rows`] for several outputs that each have `rows` rows, of whatever length. `fill` gets a range of rows.
pub(crate) fn fill_together<const N: usize>(
    threads: Threads<'_>,
    cost: usize,
    rows: usize,
    mut outs: [&mut [u8]; N],
    fill: FillTogether<'_, N>,
) {
    let threads = threads.for_cost(cost);
    if threads.count() == 1 || rows <= 1 {
        return fill(0..rows, outs);
    }
    let len = threads.part_len(rows);
    let row_bytes = outs.each_ref().map(|out| out.len() / rows);
    let parts = (0..rows).step_by(len).map(move |first| {
        let len = len.min(rows - first);
        (first..first + len, core::array::from_fn(|i| outs[i].split_off_mut(..len * row_bytes[i]).debug_unwrap()))
    });
    threads.for_each(parts, |(rows, outs)| fill(rows, outs));
}

/// Fills part of an output: the loops of a [`Nest`] that write it, and its bytes.
pub(crate) type FillNest<'f, const N: usize> = &'f (dyn Fn(&Nest<N>, &mut [u8]) -> Result<()> + Sync);

/// Shares out the outermost loop of `nest`, whose first tensor is all of `out`, in memory order.
pub(crate) fn try_fill_nest<const N: usize>(
    threads: Threads<'_>,
    nest: &Nest<N>,
    out: &mut TensorMut<'_>,
    fill: FillNest<'_, N>,
) -> Result<()> {
    let outermost = nest.loops.first().copied().unwrap_or_default();
    let turns = threads.part_len(outermost.size);
    let row_bytes = (out.nbytes() / outermost.size.max(1)).max(1);
    threads.try_for_each(out.bytes_mut().chunks_mut(turns * row_bytes).enumerate(), |(part, target)| {
        let mut nest = Nest { start: outermost.advanced(nest.start, part * turns), ..*nest };
        nest.start.iter_mut().take(1).for_each(|start| *start = 0);
        nest.loops.iter_mut().take(1).for_each(|outermost| outermost.size = target.len() / row_bytes);
        fill(&nest, target)
    })
}
