//! Which tensor was last written over a range of the arena, in logarithmic time.
//!
//! Two ranges overlap if one holds the other's start. So there are two segment trees over the tensors' starts.

use core::ops::Range;

use super::super::Executor;
use super::super::pool::Pool;
use super::survey::span;
use crate::Result;

/// When a tensor was written, counting from 1, and its index.
type Stamp = (u32, u32);

const NEVER: Stamp = (0, 0);

pub(super) struct Writes<'a> {
    starts: &'a [usize],
    /// The last write that began at any of a branch's starts.
    began: &'a mut [Stamp],
    /// The last write that covered all of them.
    covered: &'a mut [Stamp],
    count: u32,
}

impl<'a> Writes<'a> {
    pub fn bytes_for(values: usize) -> usize {
        Pool::bytes_for::<(usize, [Stamp; 4])>(values).saturating_add(Pool::SLACK)
    }

    pub fn new(executor: &Executor<'_>, mut pool: Pool<'a>) -> Result<Self> {
        let spans = || (0..executor.plan.values.len()).filter_map(|value| span(executor, value));
        let starts = pool.fill(spans().count(), || 0)?;
        starts.iter_mut().zip(spans()).for_each(|(start, span)| *start = span.start);
        starts.sort_unstable();
        let (began, covered) = (pool.fill(2 * starts.len(), || NEVER)?, pool.fill(2 * starts.len(), || NEVER)?);
        Ok(Self { starts, began, covered, count: 0 })
    }

    pub fn clear(&mut self) {
        self.began.fill(NEVER);
        self.covered.fill(NEVER);
    }

    pub fn add(&mut self, executor: &Executor<'_>, value: usize) {
        let Some(leaves) = self.leaves(executor, value) else { return };
        self.count = self.count.saturating_add(1);
        let stamp = (self.count, value as u32);
        ancestors(leaves.start).for_each(|branch| self.began[branch] = stamp);
        cover(leaves, |branch| self.covered[branch] = stamp);
    }

    /// The last tensor added that shares a byte with `value`.
    pub fn last_over(&self, executor: &Executor<'_>, value: usize) -> Option<usize> {
        let leaves = self.leaves(executor, value)?;
        let mut last = ancestors(leaves.start).map(|branch| self.covered[branch]).max()?;
        cover(leaves, |branch| last = last.max(self.began[branch]));
        (last != NEVER).then_some(last.1 as usize)
    }

    /// The leaves for the starts that lie within a tensor, its own first.
    fn leaves(&self, executor: &Executor<'_>, value: usize) -> Option<Range<usize>> {
        let leaf = |offset| self.starts.len() + self.starts.partition_point(|&start| start < offset);
        span(executor, value).map(|span| leaf(span.start)..leaf(span.end)).filter(|leaves| !leaves.is_empty())
    }
}

/// A leaf and the branches above it. The root is 1, and the children of `n` are `2n` and `2n + 1`.
fn ancestors(leaf: usize) -> impl Iterator<Item = usize> {
    (0..=leaf.ilog2()).map(move |level| leaf >> level)
}

/// Gives `each` the fewest branches that together hold just `leaves`.
fn cover(mut leaves: Range<usize>, mut each: impl FnMut(usize)) {
    while !leaves.is_empty() {
        if leaves.start % 2 == 1 {
            each(leaves.start);
        }
        if leaves.end % 2 == 1 {
            each(leaves.end - 1);
        }
        leaves = leaves.start.div_ceil(2)..leaves.end / 2;
    }
}
