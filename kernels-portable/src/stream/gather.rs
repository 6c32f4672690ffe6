//! Following a [`Walk`] a run at a time. A run is one pass of its innermost loop.

use rushlight_runtime::internal::{Step, Walk};

const SINGLE: Step = Step { size: 1, stride: 1 };

/// What is left of a run.
pub(crate) struct Run {
    pub(crate) offset: usize,
    pub(crate) len: usize,
    pub(crate) stride: usize,
}

/// The rest of the run that `position` is in.
#[inline]
pub(crate) fn run_at(walk: &Walk, position: usize) -> Run {
    match *walk.steps() {
        [] => Run { offset: 0, len: 1, stride: 1 },
        [Step { size, stride }] => Run { offset: position * stride, len: size - position, stride },
        [.., Step { size, stride }] => {
            Run { offset: walk.offset(position), len: size - position % size.max(1), stride }
        }
    }
}

/// How many elements to take from `position` on, at most `limit`: a block stops with a run that is long enough to
/// repay a call of its own, so that it can be used in place.
#[inline]
pub(crate) fn block_len(walk: &Walk, position: usize, limit: usize) -> usize {
    const LONG_RUN: usize = 96;
    match *walk.steps() {
        [_, .., Step { size: size @ LONG_RUN.., stride: 0 | 1 }] => limit.min(size - position % size),
        _ => limit,
    }
}

pub(super) type Gather = fn(&[u8], &Walk, usize, &mut [u8]);

/// Fills `out` with the `W`-byte elements that `walk` visits from `position` on.
pub(super) fn gather<const W: usize>(data: &[u8], walk: &Walk, mut position: usize, out: &mut [u8]) {
    let data = data.as_chunks::<W>().0;
    let mut out = out.as_chunks_mut::<W>().0;
    let (rows, columns) = match *walk.steps() {
        [] => (SINGLE, SINGLE),
        [columns] => (SINGLE, columns),
        [.., rows, columns] => (rows, columns),
    };
    while !out.is_empty() {
        let row = position / columns.size % rows.size;
        let mut column = position % columns.size;
        let mut start = walk.offset(position - column);
        for _ in row..rows.size {
            let len = out.len().min(columns.size - column);
            let Some(run) = out.split_off_mut(..len).filter(|run| !run.is_empty()) else { return };
            copy_run(&data[start + column * columns.stride..], columns.stride, run);
            (position, column, start) = (position + len, 0, start + rows.stride);
        }
    }
}

#[inline(always)]
fn copy_run<T: Copy>(data: &[T], stride: usize, run: &mut [T]) {
    match stride {
        0 => {
            // Filled one at a time, arrays of bytes are not stored as vectors.
            let (eights, rest) = run.as_chunks_mut::<8>();
            eights.fill([data[0]; 8]);
            rest.fill(data[0]);
        }
        1 if run.len() > 4 => run.copy_from_slice(&data[..run.len()]),
        _ => {
            for (i, element) in run.iter_mut().enumerate() {
                *element = data[i * stride];
            }
        }
    }
}
