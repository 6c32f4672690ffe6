//! Checks the counts of `repeat_interleave`, and finds places among the runs that they make.

use rushlight_runtime::internal::Threads;
use rushlight_runtime::internal::ops::repeat::{Counts, negative_count, total_overflows};
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{DType, Error, IS_SMALL_TARGET, Result, Tensor};

use crate::parts::div_rem;
use crate::simd::{AHEAD, LINE, prefetch, vectorize};

/// How many counts to [`Cursor::peek`] at.
pub(super) const BATCH: usize = if IS_SMALL_TARGET { 8 } else { 64 };

/// How many sums of leading counts are kept, for threads to start from.
const MARKS: usize = 16;

/// One run of copies for each slice, with counts that are known to be valid.
pub(super) struct Runs<'a> {
    lengths: Lengths<'a>,
    slices: usize,
    total: usize,
    /// The sum of each `mark_len` counts.
    marks: [usize; MARKS],
    mark_len: usize,
}

#[derive(Clone, Copy)]
enum Lengths<'a> {
    Same(usize),
    Narrow(&'a [i32]),
    Wide(&'a [i64]),
}

impl<'a> Runs<'a> {
    pub(super) fn new(threads: Threads<'_>, counts: Counts<'a>, slices: usize) -> Result<Self> {
        let same = match counts {
            Counts::Each(counts) => return Self::each(threads, counts),
            Counts::Shared(count) => Self::each(threads, count)?.total,
            Counts::Fixed(count) => count,
        };
        let total = as_length(same.checked_mul(slices)).ok_or_else(total_overflows)?;
        Ok(Self { lengths: Lengths::Same(same), slices, total, marks: [0; MARKS], mark_len: 1 })
    }

    pub(super) fn each(threads: Threads<'_>, counts: &Tensor<'a>) -> Result<Self> {
        let lengths = match counts.dtype() {
            DType::I32 => Lengths::Narrow(counts.elements()),
            _ => Lengths::Wide(counts.elements()),
        };
        let slices = counts.numel();
        let threads = threads.for_cost(counts.nbytes() / 4);
        let mut marks = [0; MARKS];
        let mark_len = if slices < 1024 { slices.max(1) } else { slices.div_ceil(MARKS) };
        // `usize::MAX` is no valid total, so it can stand for a bad count.
        let mark = |(i, mark): (usize, &mut usize)| *mark = lengths.sum(i * mark_len, mark_len).unwrap_or(usize::MAX);
        threads.for_each(marks.iter_mut().take(if slices < 1024 { 1 } else { MARKS }).enumerate(), mark);
        let total = as_length(marks.iter().try_fold(0, |total: usize, &mark| total.checked_add(mark)));
        Ok(Self { lengths, slices, total: total.ok_or_else(|| lengths.fault())?, marks, mark_len })
    }

    /// The sum of the counts.
    pub(super) fn total(&self) -> usize {
        self.total
    }

    /// The count, if all slices share one.
    pub(super) fn same(&self) -> Option<usize> {
        if let Lengths::Same(count) = self.lengths { Some(count) } else { None }
    }

    /// The count that all slices share, or one that few exceed if they are spread evenly around their mean.
    pub(super) fn usual_most(&self) -> usize {
        self.same().unwrap_or_else(|| self.total.saturating_mul(2).saturating_add(self.slices / 2) / self.slices.max(1))
    }

    /// The sum of the counts before `slice`.
    pub(super) fn start_of(&self, slice: usize) -> usize {
        if let Lengths::Same(count) = self.lengths {
            return count * slice;
        }
        let (mark, past) = div_rem(slice, self.mark_len);
        self.marks.iter().take(mark).sum::<usize>() + self.lengths.sum(slice - past, past).unwrap_or(0)
    }

    /// The runs from that of `slice` on.
    pub(super) fn starting_at(&self, slice: usize) -> Cursor<'a> {
        Cursor { lengths: self.lengths, slices: self.slices, slice, left: self.lengths.get(slice) }
    }

    /// The runs from `position` on, which is under the total.
    pub(super) fn seek(&self, mut position: usize) -> Cursor<'a> {
        let mut slice = 0;
        if let Lengths::Same(count) = self.lengths {
            (slice, position) = div_rem(position, count);
        } else if position > 0 {
            for &sum in &self.marks {
                let Some(rest) = position.checked_sub(sum) else { break };
                (slice, position) = (slice + self.mark_len, rest);
            }
            for stride in [256, 1] {
                while slice < self.slices
                    && let Some(rest) = self.lengths.sum(slice, stride).and_then(|sum| position.checked_sub(sum))
                {
                    (slice, position) = (slice + stride, rest);
                }
            }
        }
        let mut cursor = self.starting_at(slice);
        cursor.left -= position;
        cursor
    }
}

/// `total`, if a tensor can be that long.
fn as_length(total: Option<usize>) -> Option<usize> {
    total.filter(|&total| total < usize::MAX && i64::try_from(total).is_ok())
}

impl Lengths<'_> {
    #[inline(always)]
    fn get(self, slice: usize) -> usize {
        match self {
            Self::Same(count) => count,
            Self::Narrow(counts) => counts.get(slice).map_or(0, |&count| count as usize),
            Self::Wide(counts) => counts.get(slice).map_or(0, |&count| count as usize),
        }
    }

    /// The sum of up to `len` counts from `start`, unless one is negative or it overflows.
    fn sum(self, start: usize, len: usize) -> Option<usize> {
        match self {
            Self::Same(count) => count.checked_mul(len),
            Self::Narrow(counts) => checked_sum(window(counts, start, len)),
            Self::Wide(counts) => checked_sum(window(counts, start, len)),
        }
    }

    #[cold]
    fn fault(self) -> Error {
        let negative = match self {
            Self::Same(_) => None,
            Self::Narrow(counts) => counts.iter().find(|&&count| count < 0).map(|&count| count.into()),
            Self::Wide(counts) => counts.iter().find(|&&count| count < 0).copied(),
        };
        negative.map_or_else(total_overflows, negative_count)
    }
}

fn window<C>(counts: &[C], start: usize, len: usize) -> &[C] {
    let rest = counts.get(start..).unwrap_or_default();
    &rest[..len.min(rest.len())]
}

fn checked_sum<C: Copy + Into<i64>>(counts: &[C]) -> Option<usize> {
    const BLOCK_BITS: u32 = 14;
    counts.chunks(1 << BLOCK_BITS).try_fold(0, |total: usize, block| {
        let (sum, bits) = vectorize(
            #[inline(always)]
            || {
                block
                    .iter()
                    .fold((0_i64, 0), |(sum, bits), &count| (sum.wrapping_add(count.into()), bits | count.into()))
            },
        );
        // Counts that leave the top bits clear are not negative, and a block of them cannot wrap.
        if bits >> (63 - BLOCK_BITS) == 0 {
            return total.checked_add(sum.try_into().ok()?);
        }
        block.iter().try_fold(total, |total, &count| total.checked_add(count.into().try_into().ok()?))
    })
}

/// Fills `to` from `counts`, from `start` on and round again.
fn copy_cycle<C: Copy + Into<i64>>(counts: &[C], start: usize, to: &mut [usize]) {
    let rest = counts.get(start..).unwrap_or_default();
    prefetch_counts(rest, to.len());
    if rest.len() >= to.len() {
        return vectorize(
            #[inline(always)]
            || to.iter_mut().zip(rest).for_each(|(to, &count)| *to = count.into() as usize),
        );
    }
    let mut slice = start;
    for to in to {
        *to = counts.get(slice).map_or(0, |&count| count.into() as usize);
        slice = if slice + 1 < counts.len() { slice + 1 } else { 0 };
    }
}

fn prefetch_counts<C>(counts: &[C], len: usize) {
    (0..len * size_of::<C>()).step_by(LINE).for_each(|line| prefetch(counts, AHEAD + line));
}

/// A place among the runs. After the last run it goes back to the first, for the next block of the outer dims.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    lengths: Lengths<'a>,
    slices: usize,
    /// The slice that the current run repeats.
    pub(super) slice: usize,
    /// What is left of the current run.
    pub(super) left: usize,
}

impl Cursor<'_> {
    /// Runs of `count` each, the first of them short of `skipped` copies.
    pub(super) fn even(count: usize, skipped: usize) -> Self {
        Self { lengths: Lengths::Same(count), slices: usize::MAX, slice: 0, left: count - skipped }
    }

    #[inline(always)]
    pub(super) fn next_run(&mut self) {
        self.slice = if self.slice + 1 < self.slices { self.slice + 1 } else { 0 };
        self.left = self.lengths.get(self.slice);
    }

    /// Moves on by `runs` whole runs.
    pub(super) fn skip(&mut self, runs: usize) {
        if runs > 0 {
            self.slice = div_rem(self.slice + runs, self.slices).1;
            self.left = self.lengths.get(self.slice);
        }
    }

    /// Fills `counts` with what is left of this run and with the lengths of the next ones.
    ///
    /// A loop over those is free of the counts' dtype and of going back to the first.
    #[inline(never)]
    pub(super) fn peek(&self, counts: &mut [usize]) {
        match self.lengths {
            Lengths::Same(count) => counts.fill(count),
            Lengths::Narrow(lengths) => copy_cycle(lengths, self.slice, counts),
            Lengths::Wide(lengths) => copy_cycle(lengths, self.slice, counts),
        }
        if let Some(first) = counts.first_mut() {
            *first = self.left;
        }
    }

    /// The slice that the next copy is of. There must be a run that is not empty.
    pub(super) fn next_copy(&mut self) -> usize {
        while self.left == 0 {
            self.next_run();
        }
        self.left -= 1;
        self.slice
    }
}
