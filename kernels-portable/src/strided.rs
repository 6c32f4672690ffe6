//! Reads inputs whose dim order differs from the output's.

use rushlight_runtime::internal::ops::Axis;
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::internal::{Step, Walk};
use rushlight_runtime::{DType, Result};

use crate::parts::div_rem;
use crate::simd::prefetch;

/// A [`Walk`] as its innermost loop, which a kernel runs itself, and the loops around that one.
pub(crate) struct Lines {
    starts: Walk,
    line: Step,
}

impl Lines {
    pub(crate) fn new(walk: &Walk) -> Self {
        let (&line, outer) = walk.steps().split_last().unwrap_or((&Step { size: 1, stride: 1 }, &[]));
        Self { starts: Walk::new(outer.iter().copied()), line }
    }

    /// The offset at `position`, if it is the first of `len` neighbours in memory.
    #[inline(always)]
    pub(crate) fn neighbours(&self, position: usize, len: usize) -> Option<usize> {
        let (line, skipped) = div_rem(position, self.line.size);
        (self.line.stride == 1 && skipped + len <= self.line.size).then(|| offset(&self.starts, line) + skipped)
    }

    /// Sets each item of `out` to `read(offset)`, for the walk's offsets from the `position`-th on, until one is `None`.
    #[inline]
    pub(crate) fn read<T>(&self, position: usize, mut out: &mut [T], read: impl Fn(usize) -> Option<T>) {
        let size = self.line.size.max(1);
        let stride = self.line.stride;
        let (mut line, mut skipped) = div_rem(position, self.line.size);
        while !out.is_empty() {
            let (piece, rest) = out.split_at_mut((size - skipped).min(out.len()));
            let start = offset(&self.starts, line) + skipped * stride;
            for (i, item) in piece.iter_mut().enumerate() {
                let Some(value) = read(start + i * stride) else { return };
                *item = value;
            }
            (out, line, skipped) = (rest, line + 1, 0);
        }
    }
}

/// [`Walk::offset`], with its loop of divisions kept out of line.
#[inline(always)]
fn offset(walk: &Walk, position: usize) -> usize {
    #[inline(never)]
    fn nested(walk: &Walk, position: usize) -> usize {
        walk.offset(position)
    }
    match walk.steps() {
        [] => 0,
        [step] => position * step.stride,
        _ => nested(walk, position),
    }
}

/// Fills `out`, from row `first` of an `[outer, length, inner]` output on, with the slices of `input` that `picks` names.
///
/// `picks` starts at that row, and goes round every `length` rows.
pub(crate) type GatherSlices =
    fn(input: &[u8], axis: &Axis, length: usize, first: usize, picks: &mut dyn Iterator<Item = usize>, out: &mut [u8]);

pub(crate) fn gather_slices_of<const D: u32>(dtype: DType) -> Result<GatherSlices> {
    match_width!(D, dtype, W, Ok(gather_slices::<W>))
}

fn gather_slices<const W: usize>(
    input: &[u8],
    axis: &Axis,
    length: usize,
    first: usize,
    picks: &mut dyn Iterator<Item = usize>,
    out: &mut [u8],
) {
    /// Blocks that are neighbours in the input share cache lines, so several are gathered in step.
    const MOST_BLOCKS: usize = 16;
    let input = input.as_chunks::<W>().0;
    let mut out = out.as_chunks_mut::<W>().0;
    let inner = Lines::new(&axis.inner);
    let row_len = axis.inner.count().max(1);
    let length = length.max(1);
    let mut block = first / length;
    let mut rows = length - first % length;
    let mut starts = [0; MOST_BLOCKS];
    while out.len() >= row_len {
        let blocks = if rows == length { out.len() / row_len / length } else { 1 };
        let starts = &mut starts[..blocks.clamp(1, MOST_BLOCKS)];
        (block..).zip(&mut *starts).for_each(|(block, start)| *start = offset(&axis.outer, block));
        for (row, pick) in (0..rows.min(out.len() / row_len)).zip(&mut *picks) {
            let slice = input.get(offset(&axis.along, pick)..).debug_unwrap();
            prefetch(slice, (starts[0] + 2 * MOST_BLOCKS) * W);
            for (i, &start) in starts.iter().enumerate() {
                let place = (i * length + row) * row_len;
                if row_len == 1 {
                    let (Some(to), Some(element)) = (out.get_mut(place), slice.get(start)) else { return };
                    *to = *element;
                } else if let Some(to) = out.get_mut(place..place + row_len) {
                    inner.read(0, to, |offset| slice.get(start + offset).copied());
                }
            }
        }
        out = out.get_mut(starts.len() * rows * row_len..).unwrap_or_default();
        (block, rows) = (block + starts.len(), length);
    }
}
