//! Reducing slices of a tensor, in whichever direction follows its memory.
//!
//! The direction and the cuts between blocks depend on the layout alone, so threads never change a result.

use core::ops::Range;

use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::internal::{Threads, Walk};

use super::lanes::{LANES, ROWS};
use super::reducer::LargestState;
use super::{AnyReducer, Pieces};
use crate::parts::fill_rows;
use crate::stream::{Source, block_len, run_at, with_stack};

#[derive(Clone, Copy)]
pub(crate) struct Slices<'a> {
    pub(crate) source: Source<'a>,
    /// Where each slice starts.
    pub(crate) kept: &'a Walk,
    /// Over one slice.
    pub(crate) reduced: &'a Walk,
}

impl Slices<'_> {
    /// The bytes of values in all the slices.
    pub(crate) fn cost(&self) -> usize {
        (self.kept.count() * self.reduced.count()).saturating_mul(self.source.width())
    }

    /// Whether there are too few slices to keep threads busy, and each is long enough to be shared instead.
    pub(super) fn are_few_and_long(&self) -> bool {
        self.kept.count() < 8 && self.reduced.count() >= 1 << 17 && !self.lie_side_by_side()
    }

    fn lie_side_by_side(&self) -> bool {
        self.kept.steps().last().is_some_and(|step| step.stride == 1)
    }

    /// Sets `states` to those of the slices from the `first` on. `buffer` must be as long in every call for one tensor.
    pub(crate) fn reduce(
        &self,
        threads: Threads<'_>,
        reducer: &AnyReducer,
        first: usize,
        states: &mut [u8],
        buffer: &mut [u8],
    ) {
        let count = self.reduced.count();
        let room = buffer.len() / self.source.width();
        let are_many_and_short = count < LANES / 2 && self.kept.count() >= LANES;
        (reducer.reset)(states);
        if count == 0 {
            return;
        }
        if (self.lie_side_by_side() || are_many_and_short) && room >= ROWS * LANES {
            return self.across(reducer, first, states, buffer);
        }
        if let Some(data) = self.source.native().filter(|_| self.reduced.is_dense() && count <= room) {
            return self.in_place(reducer, first, states, data);
        }
        let segmented = self.are_few_and_long();
        for (state, start) in states.chunks_exact_mut(reducer.state_size).zip(self.kept.offsets_from(first)) {
            match segmented {
                true => self.in_segments(threads, reducer, start, state),
                false => self.along(reducer, start, 0..count, state, buffer),
            }
        }
    }

    /// Slices that are each one block, many to a call.
    fn in_place(&self, reducer: &AnyReducer, mut first: usize, mut states: &mut [u8], data: &[u8]) {
        while !states.is_empty() {
            let run = run_at(self.kept, first);
            let count = run.len.min(states.len() / reducer.state_size);
            let data = &data[run.offset * self.source.width()..];
            let pieces = Pieces { data, stride: run.stride, len: self.reduced.count(), position: 0 };
            (reducer.fold_rows)(states.split_off_mut(..count * reducer.state_size).debug_unwrap(), &pieces);
            first += count;
        }
    }

    /// Part of one slice, a block at a time.
    fn along(&self, reducer: &AnyReducer, start: usize, mut range: Range<usize>, state: &mut [u8], buffer: &mut [u8]) {
        let source = self.source.skip(start);
        let width = self.source.width();
        while !range.is_empty() {
            let len = block_len(self.reduced, range.start, range.len().min(buffer.len() / width));
            let data = source.view_bytes(self.reduced, range.start, len, &mut buffer[..len * width]);
            (reducer.fold_rows)(state, &Pieces { data, stride: 0, len, position: range.start });
            range.start += len;
        }
    }

    #[inline(never)]
    fn in_segments(&self, threads: Threads<'_>, reducer: &AnyReducer, start: usize, state: &mut [u8]) {
        const SEGMENTS: usize = 16;
        let count = self.reduced.count();
        let size = reducer.state_size;
        let len = count.div_ceil(SEGMENTS).next_multiple_of(64);
        let mut partial = [LargestState::default(); SEGMENTS];
        let partial = &mut bytemuck::cast_slice_mut(&mut partial)[..SEGMENTS * size];
        (reducer.reset)(partial);
        fill_rows(threads, self.cost(), partial, size, &|first, states| {
            with_stack(usize::MAX, &mut |stack| {
                for (segment, state) in (first..).zip(states.chunks_exact_mut(size)) {
                    self.along(reducer, start, segment * len..count.min((segment + 1) * len), state, stack);
                }
            });
        });
        (reducer.merge)(state, partial);
    }

    /// Many slices at once, a few elements from each at a time.
    fn across(&self, reducer: &AnyReducer, mut first: usize, mut states: &mut [u8], buffer: &mut [u8]) {
        let width = self.source.width();
        let size = reducer.state_size;
        let count = self.reduced.count();
        let has_runs = self.kept.steps().last().is_some_and(|step| step.stride == 1 && step.size >= LANES / 2);
        let native = self.source.native().filter(|_| has_runs || self.kept.is_dense());
        let room = buffer.len() / width / ROWS / LANES * LANES;
        while !states.is_empty() {
            let columns = run_at(self.kept, first);
            let left = states.len() / size;
            let taken = if native.is_some() { columns.len.min(left) } else { left };
            let tile = states.split_off_mut(..taken * size).debug_unwrap();
            let mut position = 0;
            while position < count {
                let run = run_at(self.reduced, position);
                let len = run.len.min(ROWS);
                let span = (len - 1) * run.stride + taken.next_multiple_of(LANES);
                match native.and_then(|data| data.get((columns.offset + run.offset) * width..)?.get(..span * width)) {
                    Some(data) => (reducer.fold_columns)(tile, &Pieces { data, stride: run.stride, len, position }),
                    None => {
                        for (start, states) in (first..).step_by(room).zip(tile.chunks_mut(room * size)) {
                            for (row, values) in buffer.chunks_exact_mut(room * width).take(len).enumerate() {
                                let values = &mut values[..states.len() / size * width];
                                self.source.skip(run.offset + row * run.stride).read(self.kept, start, values);
                            }
                            (reducer.fold_columns)(states, &Pieces { data: buffer, stride: room, len, position });
                        }
                    }
                }
                position += len;
            }
            first += taken;
        }
    }
}
