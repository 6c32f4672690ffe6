//! Shares an output among threads.

use rushlight_runtime::internal::Threads;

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
    let (mut rest, len) = (out, (rows * row_len).max(1));
    let parts = (0..rest.len().div_ceil(len)).map(move |part| (part, rest.split_off_mut(..len.min(rest.len()))));
    threads.for_each(parts, |(part, out)| fill(part * rows, out.unwrap_or_default()));
}

/// `dividend` in whole `divisor`s, and the rest. A divisor of 0 counts as 1, so that no call can panic.
#[inline(always)]
pub(crate) fn div_rem(dividend: usize, divisor: usize) -> (usize, usize) {
    // A part that starts in the first block is the common case, and dividing is slow.
    if dividend < divisor { (0, dividend) } else { (dividend / divisor.max(1), dividend % divisor.max(1)) }
}
