//! Reducing slices of a tensor, in whichever direction follows its memory.
//!
//! The direction and the cuts between blocks depend on the layout alone, so threads never change a result.

use core::ops::Range;

use bytemuck::{Pod, cast_slice_mut};
use rushlight_runtime::internal::{Threads, Walk};

use super::lanes::{LANES, ROWS, Rows};
use crate::cast::{elements, elements_mut};
use crate::parts::fill_rows;
use crate::stream::{Source, block_len, run_at, with_stack};

/// Turns the `T`s of a slice into a state `S`.
pub(crate) trait Reducer<T, S>: Sync {
    /// The state of an empty slice.
    fn identity(&self) -> S;
    fn merge(&self, earlier: S, later: S) -> S;
    /// Takes in the next elements of one slice, which start at `position` in it.
    fn fold(&self, state: S, block: &[T], position: usize) -> S;
    /// Takes in the next elements of many slices.
    fn fold_rows(&self, states: &mut [S], rows: &Rows<'_, T>);
}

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
    pub(crate) fn reduce<T: Pod, S: Pod + Send>(
        &self,
        threads: Threads<'_>,
        reducer: &dyn Reducer<T, S>,
        first: usize,
        states: &mut [S],
        buffer: &mut [T],
    ) {
        let count = self.reduced.count();
        let are_many_and_short = count < LANES && self.kept.count() >= LANES;
        if (self.lie_side_by_side() || are_many_and_short) && buffer.len() >= ROWS * LANES {
            return self.across(reducer, first, states, buffer);
        }
        let segmented = self.are_few_and_long();
        for (state, start) in states.iter_mut().zip(self.kept.offsets_from(first)) {
            *state = match segmented {
                true => self.in_segments(threads, reducer, start),
                false => self.along(reducer, start, 0..count, buffer),
            };
        }
    }

    fn along<T: Pod, S>(
        &self,
        reducer: &dyn Reducer<T, S>,
        start: usize,
        mut range: Range<usize>,
        buffer: &mut [T],
    ) -> S {
        let (source, mut state) = (self.source.skip(start), reducer.identity());
        while !range.is_empty() {
            let len = block_len(self.reduced, range.start, range.len().min(buffer.len()));
            state = reducer.fold(state, source.view(self.reduced, range.start, &mut buffer[..len]), range.start);
            range.start += len;
        }
        state
    }

    #[inline(never)]
    fn in_segments<T: Pod, S: Pod + Send>(&self, threads: Threads<'_>, reducer: &dyn Reducer<T, S>, start: usize) -> S {
        const SEGMENTS: usize = 16;
        let count = self.reduced.count();
        let len = count.div_ceil(SEGMENTS).next_multiple_of(64);
        let mut partial = [S::zeroed(); SEGMENTS];
        fill_rows(threads, self.cost(), cast_slice_mut::<S, u8>(&mut partial), size_of::<S>(), &|first, states| {
            with_stack(usize::MAX, &mut |stack| {
                for (segment, state) in (first..).zip(elements_mut(states)) {
                    *state =
                        self.along(reducer, start, segment * len..count.min((segment + 1) * len), elements_mut(stack));
                }
            });
        });
        partial.iter().fold(reducer.identity(), |earlier, &later| reducer.merge(earlier, later))
    }

    fn across<T: Pod, S: Pod>(
        &self,
        reducer: &dyn Reducer<T, S>,
        mut first: usize,
        mut states: &mut [S],
        buffer: &mut [T],
    ) {
        states.fill(reducer.identity());
        let has_runs = self.kept.steps().last().is_some_and(|step| step.stride == 1 && step.size >= LANES / 2);
        let native = self.source.native().filter(|_| has_runs || self.kept.is_dense()).map(elements::<T>);
        let room = buffer.len() / ROWS / LANES * LANES;
        while !states.is_empty() {
            let columns = run_at(self.kept, first);
            let width = if native.is_some() { columns.len.min(states.len()) } else { states.len() };
            let tile = states.split_off_mut(..width).unwrap_or_default();
            let mut position = 0;
            while position < self.reduced.count() {
                let run = run_at(self.reduced, position);
                let count = run.len.min(ROWS);
                let span = (count - 1) * run.stride + width.next_multiple_of(LANES);
                match native.and_then(|data| data.get(columns.offset + run.offset..)?.get(..span)) {
                    Some(data) => reducer.fold_rows(tile, &Rows { data, stride: run.stride, count, position }),
                    None => {
                        for (piece, states) in tile.chunks_mut(room).enumerate() {
                            for (row, values) in buffer.chunks_exact_mut(room).take(count).enumerate() {
                                let values = cast_slice_mut(&mut values[..states.len()]);
                                self.source.skip(run.offset + row * run.stride).read(
                                    self.kept,
                                    first + piece * room,
                                    values,
                                );
                            }
                            reducer.fold_rows(states, &Rows { data: buffer, stride: room, count, position });
                        }
                    }
                }
                position += count;
            }
            first += width;
        }
    }
}
