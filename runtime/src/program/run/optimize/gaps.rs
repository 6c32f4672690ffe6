//! The free ranges of an arena that is being planned.

use core::ops::Range;

use super::super::pool::Pool;
use super::effort::Effort;
use crate::Result;

/// Passing over or moving this many gaps is one step of effort.
const GAPS_PER_STEP: usize = 16;

/// In the order of their offsets. No two touch, so there are few even when thousands of tensors are alive.
pub(super) struct Gaps<'a> {
    gaps: &'a mut [Range<usize>],
    len: usize,
}

impl<'a> Gaps<'a> {
    pub fn bytes_for(tensors: usize) -> usize {
        Pool::bytes_for::<Range<usize>>(tensors.saturating_add(1))
    }

    /// Everything from `floor` on is free.
    pub fn new(floor: usize, tensors: usize, pool: &mut Pool<'a>) -> Result<Self> {
        Ok(Self { gaps: pool.fill(tensors + 1, || floor..usize::MAX)?, len: 1 })
    }

    /// Takes `len` bytes from the first gap that has them, and returns their offset.
    pub fn take(&mut self, len: usize, effort: &Effort) -> Option<usize> {
        let position = self.gaps[..self.len].iter().position(|gap| gap.len() >= len)?;
        effort.spend(position / GAPS_PER_STEP);
        let offset = self.gaps[position].start;
        self.gaps[position].start += len;
        if self.gaps[position].is_empty() {
            self.remove(position, effort);
        }
        Some(offset)
    }

    /// Gives back what was taken, which must not be empty.
    pub fn free(&mut self, mut range: Range<usize>, effort: &Effort) {
        let position = self.gaps[..self.len].partition_point(|gap| gap.start < range.start);
        let before = position.checked_sub(1).filter(|&before| self.gaps[before].end == range.start);
        let joins_next = position < self.len && self.gaps[position].start == range.end;
        if joins_next {
            range.end = self.gaps[position].end;
        }
        match before {
            Some(before) => {
                self.gaps[before].end = range.end;
                if joins_next {
                    self.remove(position, effort);
                }
            }
            None if joins_next => self.gaps[position] = range,
            None => {
                effort.spend((self.len - position) / GAPS_PER_STEP);
                self.gaps[self.len] = range;
                self.gaps[position..=self.len].rotate_right(1);
                self.len += 1;
            }
        }
    }

    fn remove(&mut self, position: usize, effort: &Effort) {
        effort.spend((self.len - position) / GAPS_PER_STEP);
        self.gaps[position..self.len].rotate_left(1);
        self.len -= 1;
    }
}
