//! One query for each head. The time goes in reading the cache, so all the heads go through it together, in order.
//!
//! Each chunk of keys gets a softmax of its own, which threads can work on apart, and the chunks are merged at the end.

use rushlight_runtime::internal::ops::llama::CachedAttention;
use rushlight_runtime::internal::{Scratch, Threads};
use rushlight_runtime::{Result, ScratchSize};

use super::{Job, LOWEST_PEAK, reciprocal};
use crate::gemm::View;
use crate::math::Group;
use crate::ops::fused::staging::{bytes_for_floats, take_floats};
use crate::simd::{MAX_LANES, Simd, for_each_piece, with_simd};

const CHUNK: usize = 64;

/// The keys that are multiplied at once. Their sums fill half of AVX2's registers.
const TILE: usize = 8;

/// A head's result for one chunk is its weighted sum of values, then its greatest score and its total weight.
fn partial_len(plan: &CachedAttention<'_>) -> usize {
    (plan.head_size + 2).next_multiple_of(MAX_LANES)
}

fn bytes_per_thread(plan: &CachedAttention<'_>) -> usize {
    bytes_for_floats(plan.heads.saturating_mul(CHUNK))
        .saturating_add(bytes_for_floats(plan.head_size.saturating_mul(TILE)))
}

pub(super) fn scratch(plan: &CachedAttention<'_>, threads: usize) -> ScratchSize {
    let partials = plan.capacity.div_ceil(CHUNK).saturating_mul(plan.heads).saturating_mul(partial_len(plan));
    let shared = bytes_for_floats(partials).saturating_add(bytes_for_floats(plan.heads * plan.head_size));
    let with_threads = |count: usize| shared.saturating_add(bytes_per_thread(plan).saturating_mul(count));
    ScratchSize::new(with_threads(1), with_threads(threads))
}

pub(super) fn attend(
    job: &Job<'_>,
    batch: usize,
    threads: Threads<'_>,
    mut scratch: Scratch<'_>,
    out: &mut [f32],
) -> Result<()> {
    let CachedAttention { heads, kv_heads, head_size, .. } = job.plan;
    let queries = take_floats(&mut scratch, heads * head_size)?;
    let mut keys = 0;
    with_simd!(_simd => {
        for (head, query) in queries.chunks_exact_mut(head_size).enumerate() {
            job.read_query(batch, head, 0, query);
        }
        for head in 0..if job.masks_heads_apart() { heads } else { 1 } {
            keys = keys.max(job.span(batch, head, 0).end);
        }
    });

    let chunks = keys.div_ceil(CHUNK);
    let chunk_len = heads * partial_len(&job.plan);
    let partials = take_floats(&mut scratch, chunks * chunk_len)?;
    let cost = keys.saturating_mul(head_size).saturating_mul(8 * kv_heads + 2 * heads);
    let threads = threads.for_cost(cost).at_most(scratch.remaining() / bytes_per_thread(&job.plan));
    // One long run for each thread, since a chunk prefetches the next.
    let chunks_per_part = chunks.div_ceil(threads.count()).max(1);
    let parts = partials.chunks_mut(chunks_per_part * chunk_len).enumerate();
    let sequence = Sequence { job, batch, queries };
    threads.try_for_each_with(scratch.split(threads.count()), parts, |scratch, (part, partials)| {
        let scratch = &mut scratch.reborrow();
        let (scores, tile) = (take_floats(scratch, heads * CHUNK)?, take_floats(scratch, TILE * head_size)?);
        with_simd!(simd => for (chunk, partials) in (part * chunks_per_part..).zip(partials.chunks_mut(chunk_len)) {
            let first = chunk * CHUNK;
            let count = CHUNK.min(keys - chunk * CHUNK);
            sequence.score(simd, first, count, tile, scores);
            sequence.exponentiate(simd, first, count, scores, partials);
            sequence.weigh(simd, first, count, scores, tile, partials);
        });
        Ok(())
    })?;

    with_simd!(simd => for (head, out) in out.chunks_exact_mut(head_size).enumerate() {
        merge(simd, partials.get(head * partial_len(&job.plan)..).unwrap_or_default(), chunk_len, out);
    });
    Ok(())
}

struct Sequence<'a> {
    job: &'a Job<'a>,
    batch: usize,
    /// `[heads, head_size]`, scaled.
    queries: &'a [f32],
}

/// Each step is for the `count` keys from `first` on. `scores` has a row of [`CHUNK`] for each head.
impl Sequence<'_> {
    #[inline(always)]
    fn score<S: Simd>(&self, simd: S, first: usize, count: usize, tile: &mut [f32], scores: &mut [f32]) {
        let job = self.job;
        let len = self.job.plan.head_size;
        let group = self.job.group();
        for offset in (0..count).step_by(TILE) {
            let rows = TILE.min(count - offset);
            for kv_head in 0..job.plan.kv_heads {
                for row in 0..rows {
                    job.value.prefetch(self.batch, kv_head, first + offset + row, len);
                }
                let keys = job.key.rows([self.batch, kv_head, first + offset], len, &mut tile[..rows * len]);
                let keys = tile_rows(keys, rows, len);
                for head in kv_head * group..(kv_head + 1) * group {
                    let products = dot_products(simd, &self.queries[head * len..][..len], &keys);
                    scores[head * CHUNK + offset..][..TILE].copy_from_slice(&products);
                }
            }
        }
    }

    /// Replaces the scores with their weights, and starts each head's partial result.
    #[inline(always)]
    fn exponentiate<S: Simd>(&self, simd: S, first: usize, count: usize, scores: &mut [f32], partials: &mut [f32]) {
        let partials = partials.chunks_exact_mut(partial_len(&self.job.plan));
        for (head, (scores, partial)) in scores.as_chunks_mut::<CHUNK>().0.iter_mut().zip(partials).enumerate() {
            let mask = self.job.mask_row(self.batch, head, 0).get(first..).unwrap_or_default();
            for (score, addend) in scores.iter_mut().zip(mask) {
                *score += addend;
            }
            scores[count..].fill(f32::NEG_INFINITY);

            let mut peaks = Group::splat(simd, LOWEST_PEAK);
            for scores in scores.chunks_exact(Group::<S>::LEN) {
                peaks = peaks.max(Group::read(simd, scores));
            }
            let peak = peaks.reduce_max();
            let mut totals = peaks.all(0.0);
            for scores in scores.chunks_exact_mut(Group::<S>::LEN) {
                let weights = (Group::read(simd, scores) - peaks.all(peak)).exp_of_negative();
                weights.write(scores);
                totals = totals + weights;
            }
            let (sums, rest) = partial.split_at_mut(self.job.plan.head_size);
            sums.fill(0.0);
            rest[..2].copy_from_slice(&[peak, totals.reduce_add()]);
        }
    }

    #[inline(always)]
    fn weigh<S: Simd>(
        &self,
        simd: S,
        first: usize,
        count: usize,
        weights: &[f32],
        tile: &mut [f32],
        partials: &mut [f32],
    ) {
        let job = self.job;
        let len = self.job.plan.head_size;
        let group = self.job.group();
        for offset in (0..count).step_by(TILE) {
            let rows = TILE.min(count - offset);
            for kv_head in 0..job.plan.kv_heads {
                for row in 0..if count == CHUNK { TILE } else { 0 } {
                    job.key.prefetch(self.batch, kv_head, first + CHUNK + offset + row, len);
                }
                let values = job.value.rows([self.batch, kv_head, first + offset], len, &mut tile[..rows * len]);
                let values = tile_rows(values, rows, len);
                for head in kv_head * group..(kv_head + 1) * group {
                    let weights = &weights[head * CHUNK + offset..][..TILE];
                    let sums = &mut partials[head * partial_len(&job.plan)..][..len];
                    for_each_piece!(Group::<S>::LEN, len, |column, width| {
                        let mut sum = Group::read(simd, &sums[column..][..width]);
                        for (value, &weight) in values.iter().zip(weights).take(rows) {
                            sum = Group::read(simd, &value[column..][..width]).fma(sum.all(weight), sum);
                        }
                        sum.write(&mut sums[column..][..width]);
                    });
                }
            }
        }
    }
}

/// The last of the `count` rows stands in for those that are missing.
#[inline(always)]
fn tile_rows(view: View<'_, f32>, count: usize, len: usize) -> [&[f32]; TILE] {
    let mut rows = [&view.data[..len]; TILE];
    for (index, row) in rows.iter_mut().enumerate() {
        *row = &view.data[index.min(count - 1) * view.row_stride..][..len];
    }
    rows
}

#[inline(always)]
fn dot_products<S: Simd>(simd: S, query: &[f32], keys: &[&[f32]; TILE]) -> [f32; TILE] {
    let mut sums = [simd.splat(0.0); TILE];
    for_each_piece!(S::LANES, query.len(), |first, count| {
        let query = simd.read(&query[first..][..count]);
        for (sum, key) in sums.iter_mut().zip(keys) {
            *sum = simd.fma(query, simd.read(&key[first..][..count]), *sum);
        }
    });
    let mut products = [0.0; TILE];
    for (product, sum) in products.iter_mut().zip(sums) {
        *product = simd.reduce_add(sum);
    }
    products
}

/// One head's result, from its partial results, which are `stride` apart.
#[inline(always)]
fn merge<S: Simd>(simd: S, partials: &[f32], stride: usize, out: &mut [f32]) {
    let len = out.len();
    let mut peak = LOWEST_PEAK;
    for partial in partials.chunks(stride) {
        peak = peak.max(partial[len]);
    }
    out.fill(0.0);
    let mut total = 0.0;
    for partials in partials.chunks(Group::<S>::LEN * stride) {
        let mut factors = [0.0; 4 * MAX_LANES];
        for (factor, partial) in factors.iter_mut().zip(partials.chunks(stride)) {
            *factor = partial[len] - peak;
        }
        Group::read(simd, &factors).exp_of_negative().write(&mut factors);
        for (factor, partial) in factors.into_iter().zip(partials.chunks(stride)) {
            total += factor * partial[len + 1];
            for (sum, term) in out.iter_mut().zip(partial) {
                *sum += factor * term;
            }
        }
    }
    let factor = reciprocal(total);
    for sum in out {
        *sum *= factor;
    }
}
