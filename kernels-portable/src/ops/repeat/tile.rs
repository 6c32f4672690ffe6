//! `repeat`
//!
//! Tiling one dim repeats each row of a matrix, so tiling several is one such *level* after another, innermost first.
//! Levels with small rows run in buffers on the stack, a batch of rows at a time. The level above them writes the
//! output, and the levels above that only choose the input for it.

use core::mem::swap;

use rushlight_runtime::internal::ops::repeat::{Repeat, Tile};
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{Context, IS_SMALL_TARGET, Result, TensorMut};

use super::expand::{Rows, expand_evenly};
use crate::parts::{div_rem, fill_rows};

const STAGE: usize = if IS_SMALL_TARGET { 128 } else { 1024 };

/// `aten::repeat.out(Tensor self, SymInt[] repeats, *, Tensor(a!) out)`
pub fn repeat<const D: u32>(ctx: &mut Context<'_>, plan: &Repeat<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    if out.is_empty() {
        return Ok(());
    }
    let traffic = out.nbytes().saturating_add(plan.input.nbytes());
    let tiling = Tiling::new(&plan.tiles, plan.input.dtype().size(), traffic);
    let input = plan.input.bytes();
    fill_rows(ctx.threads(), traffic, out.bytes_mut(), tiling.row_len, &|first, part| tiling.fill(input, first, part));
    Ok(())
}

/// The levels, around the one that writes the output.
struct Tiling<'a> {
    above: &'a [Tile],
    staged: &'a [Tile],
    width: usize,
    /// How often the writing level repeats each row.
    repeats: usize,
    /// The bytes in each of its rows, before and after the staged levels.
    input_row_len: usize,
    row_len: usize,
    rows: Rows,
}

impl<'a> Tiling<'a> {
    fn new(tiles: &'a [Tile], width: usize, traffic: usize) -> Self {
        let (&last, mut above) = tiles.split_last().unwrap_or((&Tile { repeats: 1, size: 1 }, &[]));
        let mut repeats = last.repeats;
        let mut input_row_len = last.size * width;
        let mut row_len = last.size * width;
        while let [rest @ .., tile] = above
            && tile.size * repeats * row_len <= STAGE
        {
            (input_row_len, row_len) = (tile.size * input_row_len, tile.size * repeats * row_len);
            (above, repeats) = (rest, tile.repeats);
        }
        let staged = tiles.get(above.len() + 1..).unwrap_or_default();
        Self { above, staged, width, repeats, input_row_len, row_len, rows: Rows::new(row_len, repeats, traffic) }
    }

    /// Fills `out` with the output's rows from `first` on, a group of neighbouring input rows at a time.
    fn fill(&self, input: &[u8], first: usize, mut out: &mut [u8]) {
        let group_rows = self.above.last().map_or(1, |tile| tile.size) * self.repeats;
        let (mut group, mut row) = div_rem(first, group_rows);
        while !out.is_empty() {
            let (piece, rest) = out.split_at_mut(((group_rows - row) * self.row_len).min(out.len()));
            let (input_row, skipped) = div_rem(row, self.repeats);
            let start = (self.first_input_row(group) + input_row) * self.input_row_len;
            let input = input.get(start..).debug_unwrap();
            match self.staged {
                [] => expand_evenly(input, self.rows, skipped, piece),
                _ => self.fill_staged(input, skipped, piece),
            }
            (out, group, row) = (rest, group + 1, 0);
        }
    }

    fn first_input_row(&self, group: usize) -> usize {
        let Some((last, others)) = self.above.split_last() else { return 0 };
        let mut row = 0;
        let mut stride = last.size;
        let mut rest = group / last.repeats.max(1);
        for tile in others.iter().rev() {
            row += rest % tile.size.max(1) * stride;
            stride *= tile.size;
            rest /= (tile.size * tile.repeats).max(1);
        }
        row
    }

    #[inline(never)]
    fn fill_staged(&self, input: &[u8], mut skipped: usize, mut out: &mut [u8]) {
        let (mut current, mut next) = (&mut [0; STAGE], &mut [0; STAGE]);
        let needed = (out.len() / self.row_len.max(1) + skipped).div_ceil(self.repeats.max(1));
        let batch_rows = (STAGE / self.row_len.max(1)).min(needed);
        for batch in input.chunks((batch_rows * self.input_row_len).max(1)) {
            let mut len = batch.len();
            let mut row_len = self.width;
            for (level, tile) in self.staged.iter().rev().enumerate() {
                let from = if level == 0 { batch } else { &current[..] };
                (len, row_len) = (len * tile.repeats, row_len * tile.size);
                expand_evenly(from, Rows::new(row_len, tile.repeats, 0), 0, &mut next[..len.min(STAGE)]);
                row_len *= tile.repeats;
                swap(&mut current, &mut next);
            }
            let (piece, rest) = out.split_at_mut((len * self.repeats - skipped * self.row_len).min(out.len()));
            expand_evenly(current, self.rows, skipped, piece);
            if rest.is_empty() {
                return;
            }
            (out, skipped) = (rest, 0);
        }
    }
}
