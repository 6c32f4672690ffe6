//! Many queries, with an online softmax over blocks of keys.
//!
//! Everything is computed transposed, with a query in each lane: `scores = keys * queries` and then
//! `sums += values^T * scores`. Keys and values are thus the A of both GEMMs and need no packing, the scores come out as
//! the B of the second, and the softmax never adds across lanes.

use rushlight_runtime::internal::ops::llama::CachedAttention;
use rushlight_runtime::internal::{Scratch, Threads};
use rushlight_runtime::{Result, ScratchSize};

use super::{Job, LOWEST_PEAK, Span, reciprocal};
use crate::gemm::{PACKED_NR, View};
use crate::math::Group;
use crate::microkernels::Grid;
use crate::microkernels::gemm::{Block, Panels, Rows, float_config};
use crate::ops::fused::staging::{bytes_for_floats, take_floats};
use crate::simd::{MAX_LANES, Simd, with_simd};

/// The keys in a block: whole tiles of the GEMM's micro-kernel.
const BLOCK: usize = 96;

/// About how many queries, counting each head's, share one copy of a block.
const COLUMNS: usize = 192;

/// The most columns in a strip, which goes through a block at once.
const MAX_WIDTH: usize = 2 * MAX_LANES;

/// The columns in a strip: whole panels, that divide a [`Group`].
const fn width<S: Simd>() -> usize {
    if 2 * S::LANES > PACKED_NR { 2 * S::LANES } else { PACKED_NR }
}

/// The tokens in a part, each with all the heads of one group.
fn part_len(plan: &CachedAttention<'_>) -> usize {
    (COLUMNS / (plan.heads / plan.kv_heads)).clamp(1, plan.queries)
}

/// The distance between the rows of a block. An odd number of cache lines keeps them from sharing cache sets.
fn block_stride(plan: &CachedAttention<'_>) -> usize {
    (plan.head_size.div_ceil(PACKED_NR) | 1).saturating_mul(PACKED_NR)
}

/// The floats of a block of keys, one of values, a strip's scores, and a part's queries, sums, peaks and totals.
fn buffer_lens(plan: &CachedAttention<'_>) -> [usize; 7] {
    let columns = max_columns(plan);
    let (block, matrix) = (BLOCK.saturating_mul(block_stride(plan)), columns.saturating_mul(plan.head_size));
    [block, block, BLOCK * MAX_WIDTH, matrix, matrix, columns, columns]
}

fn max_columns(plan: &CachedAttention<'_>) -> usize {
    let most = COLUMNS.max(plan.heads / plan.kv_heads);
    most.min(plan.queries * (plan.heads / plan.kv_heads)).next_multiple_of(MAX_WIDTH)
}

fn bytes_per_thread(plan: &CachedAttention<'_>) -> usize {
    let spans = Scratch::bytes_for::<[usize; 2]>(max_columns(plan));
    buffer_lens(plan).map(bytes_for_floats).into_iter().fold(spans, usize::saturating_add)
}

pub(super) fn scratch(plan: &CachedAttention<'_>, threads: usize) -> ScratchSize {
    ScratchSize::new(bytes_per_thread(plan), bytes_per_thread(plan).saturating_mul(threads))
}

pub(super) fn attend(
    job: &Job<'_>,
    batch: usize,
    threads: Threads<'_>,
    scratch: Scratch<'_>,
    out: &mut [f32],
) -> Result<()> {
    let CachedAttention { heads, queries, head_size, is_head_major, .. } = job.plan;
    let group = job.group();
    let tokens = part_len(&job.plan);
    let keys = job.span(batch, 0, queries - 1).end.max(queries);
    let cost = out.len().saturating_mul(keys + PACKED_NR) / 4;
    let threads = threads.for_cost(cost).at_most(scratch.remaining() / bytes_per_thread(&job.plan));
    let parts = match is_head_major {
        true => Grid::new(out, queries * head_size).blocks(group, tokens * head_size),
        false => Grid::new(out, heads * head_size).blocks(tokens, group * head_size),
    };
    threads.try_for_each_with(scratch.split(threads.count()), parts, |scratch, ([row, column], out)| {
        let [first_head, first] = if is_head_major { [row, column / head_size] } else { [column / head_size, row] };
        let columns = group * tokens.min(queries - first);
        let part = Part { job, batch, kv_head: first_head / group, first, columns };
        with_simd!(simd => part.attend(simd, scratch.reborrow(), out))
    })
}

/// Some tokens' queries for the heads that share `kv_head`. The columns go through a token's heads, then the next's.
struct Part<'a> {
    job: &'a Job<'a>,
    batch: usize,
    kv_head: usize,
    /// The first token.
    first: usize,
    columns: usize,
}

/// The state of [`width`] columns. The matrices have a row for each element of a head.
struct Strip<'a> {
    queries: &'a [f32],
    sums: &'a mut [f32],
    peaks: &'a mut [f32],
    totals: &'a mut [f32],
}

impl Part<'_> {
    /// A column's head and token.
    #[inline(always)]
    fn place(&self, column: usize) -> (usize, usize) {
        let group = self.job.group();
        (self.kv_head * group + column % group, self.first + column / group)
    }

    #[inline(always)]
    fn attend<S: Simd>(&self, simd: S, mut scratch: Scratch<'_>, mut out: Grid<'_, f32>) -> Result<()> {
        let job = self.job;
        let len = self.job.plan.head_size;
        let width = width::<S>();
        let [keys, values, scores, queries, sums, peaks, totals] =
            buffer_lens(&job.plan).map(|len| take_floats(&mut scratch, len));
        let (keys, values, scores, queries, sums, peaks, totals) =
            (keys?, values?, scores?, queries?, sums?, peaks?, totals?);
        let spans = scratch.take::<[usize; 2]>(self.columns)?;
        let end = self.read_queries(width, &mut keys[..len], queries, spans);
        sums.fill(0.0);
        peaks.fill(LOWEST_PEAK);
        totals.fill(0.0);

        let stride = block_stride(&job.plan);
        for first in (0..end).step_by(BLOCK) {
            for (operand, block) in [(&job.key, &mut *keys), (&job.value, &mut *values)] {
                for (token, row) in (first..end).zip(block.chunks_exact_mut(stride)) {
                    operand.prefetch(self.batch, self.kv_head, token + 8, len);
                    operand.read(self.batch, self.kv_head, token, &mut row[..len]);
                }
            }
            let (keys, values) = (View::row_major(keys, stride), View::row_major(values, stride));
            for (column, spans) in (0..).step_by(width).zip(spans.chunks(width)) {
                let seen = spans.iter().fold(0, |seen: usize, &[_, end]| seen.max(end));
                let scores = &mut scores[..seen.saturating_sub(first).min(BLOCK) * width];
                if scores.is_empty() {
                    continue;
                }
                let mut strip = Strip {
                    queries: &queries[column * len..][..width * len],
                    sums: &mut sums[column * len..][..width * len],
                    peaks: &mut peaks[column..][..width],
                    totals: &mut totals[column..][..width],
                };
                multiply(keys, strip.queries, width, Some(ZEROS), scores);
                self.mask(column, spans, first, width, scores);
                strip.exponentiate(simd, scores);
                multiply(values.transposed(), scores, width, None, strip.sums);
            }
        }

        for (column, &total) in totals[..self.columns].iter().enumerate() {
            let (token, head) = (column / job.group(), column % job.group());
            let (row, at) = if job.plan.is_head_major { (head, token) } else { (token, head) };
            let sums = &sums[lane_start(column, width, len)..];
            let factor = reciprocal(total);
            for (index, element) in out.row(row)[at * len..][..len].iter_mut().enumerate() {
                *element = sums[index * width] * factor;
            }
        }
        Ok(())
    }

    /// Puts each query in its lane, by way of `row`, and its [`Span`] in `spans`. Returns the greatest end.
    #[inline(always)]
    fn read_queries(&self, width: usize, row: &mut [f32], queries: &mut [f32], spans: &mut [[usize; 2]]) -> usize {
        let job = self.job;
        let len = row.len();
        let masks_heads_apart = job.masks_heads_apart();
        queries[self.columns / width * width * len..].fill(0.0);
        let mut span = Span::default();
        let mut end = 0;
        for (column, stored) in spans.iter_mut().enumerate() {
            let (head, token) = self.place(column);
            job.read_query(self.batch, head, token, row);
            let lane = &mut queries[lane_start(column, width, len)..];
            for (index, &element) in row.iter().enumerate() {
                lane[index * width] = element;
            }
            if masks_heads_apart || column % job.group() == 0 {
                span = job.span(self.batch, head, token);
            }
            *stored = [span.open, span.end];
            end = end.max(span.end);
        }
        end
    }

    /// Masks the scores of the strip at `column`, which are of the keys from `first` on.
    #[inline(always)]
    fn mask(&self, column: usize, spans: &[[usize; 2]], first: usize, width: usize, scores: &mut [f32]) {
        let last = first + scores.len() / width;
        for (lane, &[open, end]) in spans.iter().enumerate() {
            let (open, end) = (open.clamp(first, last), end.clamp(first, last));
            if open < end {
                let (head, token) = self.place(column + lane);
                for (key, addend) in (open..end).zip(&self.job.mask_row(self.batch, head, token)[open..]) {
                    scores[(key - first) * width + lane] += addend;
                }
            }
            for key in end..last {
                scores[(key - first) * width + lane] = f32::NEG_INFINITY;
            }
        }
    }
}

/// Where a column's first element is, among strips of `len` rows.
#[inline(always)]
fn lane_start(column: usize, width: usize, len: usize) -> usize {
    column / width * width * len + column % width
}

impl Strip<'_> {
    /// Replaces `scores` with their weights, and brings what earlier blocks gave to the same scale.
    ///
    /// A group spans one row or several, so `lanes` holds each column's number that many times.
    #[inline(always)]
    fn exponentiate<S: Simd>(&mut self, simd: S, scores: &mut [f32]) {
        let width = width::<S>();
        let mut lanes = [0.0; 4 * MAX_LANES];
        let lanes = &mut lanes[..Group::<S>::LEN];
        let earlier = repeated(simd, self.peaks, lanes);
        let mut peaks = earlier;
        for scores in scores.chunks(Group::<S>::LEN) {
            peaks = peaks.max(Group::read(simd, scores).padded(scores.len(), LOWEST_PEAK));
        }
        peaks.write(lanes);
        for row in lanes.chunks_exact(width) {
            for (peak, &other) in self.peaks.iter_mut().zip(row) {
                *peak = if other > *peak { other } else { *peak };
            }
        }
        let peaks = repeated(simd, self.peaks, lanes);

        let decay = (earlier - peaks).exp_of_negative();
        for sums in self.sums.chunks_mut(Group::<S>::LEN) {
            (Group::read(simd, sums) * decay).write(sums);
        }
        (Group::read(simd, self.totals) * decay).write(self.totals);

        let mut totals = peaks.all(0.0);
        for scores in scores.chunks_mut(Group::<S>::LEN) {
            let shifted = (Group::read(simd, scores) - peaks).padded(scores.len(), f32::NEG_INFINITY);
            let weights = shifted.exp_of_negative();
            weights.write(scores);
            totals = totals + weights;
        }
        totals.write(lanes);
        for row in lanes.chunks_exact(width) {
            for (total, term) in self.totals.iter_mut().zip(row) {
                *total += term;
            }
        }
    }
}

#[inline(always)]
fn repeated<S: Simd>(simd: S, row: &[f32], lanes: &mut [f32]) -> Group<S> {
    for copy in lanes.chunks_exact_mut(width::<S>()) {
        copy.copy_from_slice(row);
    }
    Group::read(simd, lanes)
}

const ZEROS: View<'static, f32> = View { data: &[0.0], row_stride: 0, column_stride: 0 };

/// `c = init + a * b`, or `c += a * b`. The rows of `b` and `c` have `width` elements.
fn multiply(a: View<'_, f32>, b: &[f32], width: usize, init: Option<View<'_, f32>>, c: &mut [f32]) {
    let k = 0..b.len() / width;
    let b = Panels { data: b, row_stride: width, panel_stride: PACKED_NR };
    (float_config::<f32>().kernel)(&Block::new(Rows::of(a), core::slice::from_ref(&k), b, init), Grid::new(c, width));
}
