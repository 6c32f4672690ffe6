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
    let parts = out.chunks_mut((rows * row_len).max(1)).enumerate();
    threads.for_each(parts, |(part, out)| fill(part * rows, out));
}
