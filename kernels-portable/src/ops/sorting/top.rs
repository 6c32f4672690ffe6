//! `sort` and `topk`.
//!
//! Each element becomes one integer, its key above its index, so that an unstable sort gives the stable order. For a
//! small `k`, nearly every element costs just one comparison with the worst that is still in the running.

use bytemuck::Pod;
use rushlight_runtime::internal::Scratch;
use rushlight_runtime::internal::ops::sorting::Top;
use rushlight_runtime::{Context, Result, ScratchSize, TensorMut};

use super::mode::key::{Encoding, Key};

trait Entry: Pod + Ord {
    const LAST: Self;
    fn new(key: u64, index: usize) -> Self;
    fn index(self) -> usize;
}

impl Entry for u64 {
    const LAST: Self = Self::MAX;

    #[inline(always)]
    fn new(key: u64, index: usize) -> Self {
        key << 32 | index as u64
    }

    #[inline(always)]
    fn index(self) -> usize {
        self as u32 as usize
    }
}

impl Entry for u128 {
    const LAST: Self = Self::MAX;

    #[inline(always)]
    fn new(key: u64, index: usize) -> Self {
        Self::from(key) << 64 | index as Self
    }

    #[inline(always)]
    fn index(self) -> usize {
        self as usize
    }
}

fn needs_wide_entries(plan: &Top<'_>) -> bool {
    plan.input.dtype().size() > 4 || plan.axis.along.count() >= u32::MAX as usize
}

/// The entries to hold. With twice `count`, thinning them out costs a constant for each element.
fn candidates(plan: &Top<'_>) -> usize {
    plan.count.saturating_mul(2).max(32).min(plan.axis.along.count())
}

fn workers(context: &Context<'_>, plan: &Top<'_>) -> usize {
    context.threads().for_cost(plan.input.numel().saturating_mul(16)).at_most(plan.axis.outer.count()).count()
}

pub fn top_scratch(context: &Context<'_>, plan: &Top<'_>) -> ScratchSize {
    // A `u128` has the padding for its strictest alignment, so that the size is the same on every target.
    let wide = |count: usize| Scratch::bytes_for::<[u8; 16]>(count).saturating_add(15);
    let each = if needs_wide_entries(plan) { wide } else { Scratch::bytes_for::<u64> }(candidates(plan));
    ScratchSize::new(each, each.saturating_mul(workers(context, plan)))
}

type Block = fn(&Top<'_>, usize, Scratch<'_>, &mut [u8], &mut [i64]) -> Result<()>;

pub fn top<const D: u32>(
    context: &mut Context<'_>,
    plan: &Top<'_>,
    values: &mut TensorMut<'_>,
    indices: &mut TensorMut<'_>,
) -> Result<()> {
    let (dtype, wide) = (values.dtype(), needs_wide_entries(plan));
    let blocks = match_dtype!(D, dtype, K = { Bool | U8 | I8 => u8, I16 | F16 | BF16 => u16, I32 | F32 => u32, I64 | F64 => u64 }, {
        Ok(if wide || size_of::<K>() > 4 { top_of_blocks::<K, u128> as Block } else { top_of_blocks::<K, u64> })
    })?;
    let each = top_scratch(context, plan).minimum().max(1);
    let threads = context.threads().at_most(workers(context, plan).min(context.scratch().remaining() / each));
    let (per_part, block_len) = (threads.part_len(plan.axis.outer.count()), plan.count * plan.axis.inner.count());
    let part_len = (per_part * block_len).max(1);
    let parts = values.bytes_mut().chunks_mut(part_len * dtype.size()).zip(indices.elements_mut().chunks_mut(part_len));
    threads.try_for_each_with(
        context.scratch().split(threads.count()),
        parts.enumerate(),
        |scratch, (part, (values, indices))| blocks(plan, part * per_part, scratch.reborrow(), values, indices),
    )
}

/// Fills whole `[count, inner]` blocks of the outputs, from the `first` on.
fn top_of_blocks<K: Key, E: Entry>(
    plan: &Top<'_>,
    first: usize,
    mut scratch: Scratch<'_>,
    values: &mut [u8],
    indices: &mut [i64],
) -> Result<()> {
    let (input, values) = (plan.input.elements::<K>(), crate::cast::elements_mut::<K>(values));
    let (encoding, flip) = (Encoding::<K>::of(plan.input.dtype()), if plan.descending { K::MAX } else { K::ZERO });
    let (axis, entries) = (&plan.axis, scratch.take::<E>(candidates(plan))?);
    let (len, stride, inner) = (axis.along.count(), axis.along.stride().unwrap_or(1), axis.inner.count());
    let blocks = values.chunks_exact_mut(plan.count * inner).zip(indices.chunks_exact_mut(plan.count * inner));
    for ((values, indices), block) in blocks.zip(axis.outer.offsets_from(first)) {
        for (column, offset) in axis.inner.offsets().enumerate() {
            let slice = &input[block + offset..];
            let entry = |(index, &element): (usize, &K)| E::new((encoding.key(element) ^ flip).into(), index);
            let best = least(slice.iter().step_by(stride).take(len).enumerate().map(entry), plan.count, entries);
            for (row, entry) in best.iter().enumerate() {
                (values[row * inner + column], indices[row * inner + column]) =
                    (slice[entry.index() * stride], entry.index() as i64);
            }
        }
    }
    Ok(())
}

/// The `count` least of `all`, in order. `room` holds all of them, or else more than `count`.
#[inline(always)]
fn least<E: Entry>(all: impl Iterator<Item = E>, count: usize, room: &mut [E]) -> &[E] {
    let (mut held, mut worst) = (0, E::LAST);
    for entry in all {
        if entry < worst {
            if held == room.len() {
                (held, worst) = (count, keep_least(room, count));
            }
            room[held] = entry;
            held += 1;
        }
    }
    if held > count {
        keep_least(&mut room[..held], count);
    }
    room[..count].sort_unstable();
    &room[..count]
}

/// Moves the `count` least to the front, and returns the greatest of those.
#[inline(never)]
fn keep_least<E: Entry>(entries: &mut [E], count: usize) -> E {
    *entries.select_nth_unstable(count - 1).1
}
