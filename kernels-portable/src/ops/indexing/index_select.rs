//! `index_select`

use rushlight_runtime::internal::Threads;
use rushlight_runtime::internal::ops::index_out_of_range;
use rushlight_runtime::internal::ops::indexing::IndexSelect;
use rushlight_runtime::{Context, DType, Element, Result, TensorMut};

use crate::parts::fill_rows;
use crate::shuffle::shuffle_blocks;
use crate::simd::{Appender, LINE, Stores, prefetch, vectorize, with_isa};
use crate::strided::gather_slices_of;

/// `aten::index_select.out(Tensor self, int dim, Tensor index, *, Tensor(a!) out)`
pub fn index_select<const D: u32>(
    ctx: &mut Context<'_>,
    plan: &IndexSelect<'_>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    match plan.index.dtype() {
        DType::I32 => select::<D, i32>(ctx.threads(), plan, out),
        _ => select::<D, i64>(ctx.threads(), plan, out),
    }
}

trait Index: Element + Into<i64> {
    /// The index, once it is known to be in range.
    #[inline(always)]
    fn get(self) -> usize {
        self.into() as usize
    }
}

impl Index for i32 {}
impl Index for i64 {}

fn select<const D: u32, I: Index>(threads: Threads<'_>, plan: &IndexSelect<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    let IndexSelect { input, axis, .. } = plan;
    let (index, rows) = (plan.index.elements::<I>(), axis.along.count());
    require_in_range(threads, index, rows)?;
    if out.is_empty() {
        return Ok(());
    }
    let (length, len) = (index.len().max(1), axis.inner.count() * input.dtype().size());
    let traffic = out.nbytes().saturating_add(input.nbytes().min(out.nbytes()));
    if !axis.is_dense() {
        let gather = gather_slices_of::<D>(input.dtype())?;
        fill_rows(threads, traffic, out.bytes_mut(), len, &|first, part| {
            let picks = index.iter().skip(first % length).chain(index.iter().cycle());
            gather(input.bytes(), axis, length, first, &mut picks.map(|pick| pick.get()), part);
        });
        return Ok(());
    }
    let stores = Stores::for_traffic(traffic, len);
    fill_rows(threads, traffic, out.bytes_mut(), len, &|first, part| {
        // A part may start and end in the middle of a block.
        let (block, skipped) = (first / length, first % length);
        let from = |block: usize| input.bytes().get(block * rows * len..).unwrap_or_default();
        let (head, part) = part.split_at_mut(((length - skipped) % length * len).min(part.len()));
        gather_blocks(from(block), len, rows, index.get(skipped..).unwrap_or_default(), stores, head);
        let block = block + usize::from(skipped > 0);
        let done = shuffle_blocks(from(block), len, rows, index.iter().map(|pick| pick.get()), part);
        gather_blocks(
            from(block + done),
            len,
            rows,
            index,
            stores,
            part.get_mut(done * length * len..).unwrap_or_default(),
        );
    });
    Ok(())
}

fn require_in_range<I: Index>(threads: Threads<'_>, index: &[I], rows: usize) -> Result<()> {
    // The sign bit is set if the index is negative or past the last row.
    let last = i64::try_from(rows).unwrap_or(i64::MAX) - 1;
    let fault = move |&index: &I| index.into() | last.wrapping_sub(index.into());
    let check = |index: &[I]| {
        let faults = vectorize(
            #[inline(always)]
            move || index.iter().fold(0, |faults, index| faults | fault(index)),
        );
        match (faults < 0).then(|| index.iter().find(|index| fault(index) < 0)).flatten() {
            Some(&index) => Err(index_out_of_range("index", index.into(), rows)),
            None => Ok(()),
        }
    };
    let threads = threads.for_cost(size_of_val(index) / 4);
    if threads.count() == 1 {
        check(index)
    } else {
        threads.try_for_each(index.chunks(threads.part_len(index.len())), check)
    }
}

/// Fills `out` with the rows `index` of one block after another, each of `rows` rows of `len` bytes.
fn gather_blocks<I: Index>(input: &[u8], len: usize, rows: usize, index: &[I], stores: Stores, out: &mut [u8]) {
    match len {
        _ if out.is_empty() => {}
        1 => gather_elements::<1, I>(input.as_chunks().0, rows, index, out.as_chunks_mut().0),
        2 => gather_elements::<2, I>(input.as_chunks().0, rows, index, out.as_chunks_mut().0),
        4 => gather_elements::<4, I>(input.as_chunks().0, rows, index, out.as_chunks_mut().0),
        8 => gather_elements::<8, I>(input.as_chunks().0, rows, index, out.as_chunks_mut().0),
        16 => gather_elements::<16, I>(input.as_chunks().0, rows, index, out.as_chunks_mut().0),
        _ => gather_rows(input, len, rows, index, stores, out),
    }
}

#[inline(never)]
fn gather_elements<const W: usize, I: Index>(input: &[[u8; W]], rows: usize, index: &[I], out: &mut [[u8; W]]) {
    const UNROLL: usize = 16;
    let rows = rows.max(1);
    // The hardware cannot foresee reads in random order, so the next block is fetched while this one is picked from.
    let lines = (rows * W).div_ceil(LINE);
    let is_worth_fetching = lines <= index.len() / 2 && rows * W <= 128 << 10;
    let fetches = if is_worth_fetching { (lines * UNROLL).div_ceil(index.len().max(1)) } else { 0 };
    let mut next = input;
    for (block, out) in input.chunks_exact(rows).zip(out.chunks_mut(index.len().max(1))) {
        next = next.get(rows..).unwrap_or_default();
        let mut ahead = next.iter().step_by(LINE / W);
        let (groups, tail) = out.as_chunks_mut::<UNROLL>();
        let done = groups.len() * UNROLL;
        for (out, index) in groups.iter_mut().zip(index.as_chunks::<UNROLL>().0) {
            ahead.by_ref().take(fetches).for_each(prefetch);
            pick(block, index, out);
        }
        pick(block, index.get(done..).unwrap_or_default(), tail);
    }
}

#[inline(always)]
fn pick<T: Copy>(block: &[T], index: &[impl Index], out: &mut [T]) {
    for (out, index) in out.iter_mut().zip(index) {
        let Some(&value) = block.get(index.get()) else { return };
        *out = value;
    }
}

fn gather_rows<I: Index>(input: &[u8], len: usize, rows: usize, index: &[I], stores: Stores, out: &mut [u8]) {
    /// Enough lines in flight to hide the latency of memory. The hardware fetches the rest of a longer row.
    const AHEAD: usize = 32 * LINE;
    let (fetched, lead) = (len.min(AHEAD), (AHEAD / len.max(LINE)).max(1));
    with_isa!(_isa => Appender::fill(out, stores, #[inline(always)] move |out| {
        for block in input.chunks_exact((rows * len).max(1)) {
            let row = |index: &I, bytes: usize| block.get(index.get() * len..)?.get(..bytes);
            for (place, pick) in index.iter().enumerate() {
                if let Some(later) = index.get(place + lead).and_then(|later| row(later, fetched)) {
                    later.iter().step_by(LINE).for_each(prefetch);
                }
                out.append(row(pick, len).unwrap_or_default());
                if out.is_full() {
                    return;
                }
            }
        }
    }));
}
