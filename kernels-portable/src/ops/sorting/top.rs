//! `sort` and `topk`.
//!
//! Each element becomes one integer, its key above its index, so that an unstable sort gives the stable order. For a
//! small `k`, nearly every element costs just one comparison with the worst that is still in the running.

use bytemuck::Pod;
use rushlight_runtime::internal::Scratch;
use rushlight_runtime::internal::ops::sorting::Top;
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{Context, Result, ScratchSize, TensorMut};

use super::mode::key::{Encoding, Key};

pub(super) trait Entry: Pod + Ord {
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

pub(super) fn needs_wide_entries(plan: &Top<'_>) -> bool {
    plan.input.dtype().size() > 4 || plan.axis.along.count() >= u32::MAX as usize
}

/// The entries to hold. With twice `count`, thinning them out costs a constant for each element.
fn candidates(plan: &Top<'_>) -> usize {
    plan.count.saturating_mul(2).max(32).min(plan.axis.along.count())
}

fn workers(context: &Context<'_>, plan: &Top<'_>) -> usize {
    context.threads().for_cost(plan.input.numel().saturating_mul(16)).at_most(plan.axis.outer.count()).count()
}

/// The scratch for each worker to hold `count` entries.
#[inline]
pub(super) fn entries_scratch(context: &Context<'_>, plan: &Top<'_>, count: usize) -> ScratchSize {
    // A `u128` has the padding for its strictest alignment, so that the size is the same on every target.
    let wide = |count: usize| Scratch::bytes_for::<[u8; 16]>(count).saturating_add(15);
    let each = if needs_wide_entries(plan) { wide } else { Scratch::bytes_for::<u64> }(count);
    ScratchSize::new(each, each.saturating_mul(workers(context, plan)))
}

pub fn top_scratch(context: &Context<'_>, plan: &Top<'_>) -> ScratchSize {
    entries_scratch(context, plan, candidates(plan))
}

/// Fills whole `[count, inner]` blocks of the values and the indices, from the given one on.
pub(super) type Blocks<P> = fn(&P, usize, Scratch<'_>, &mut [u8], &mut [i64]) -> Result<()>;

/// The instance of `$function`, a [`Blocks`] of `$Plan`, for the keys and entries of the [`Top`] `$plan`.
macro_rules! blocks_for {
    ($D:expr, $plan:expr, $function:ident, $Plan:ty) => {
        match_dtype!($D, $plan.input.dtype(), K = {
            Bool | U8 | I8 => u8, I16 | F16 | BF16 => u16, I32 | F32 => u32, I64 | F64 => u64,
        }, {
            let is_wide = size_of::<K>() > 4 || $crate::ops::sorting::top::needs_wide_entries($plan);
            Ok(if is_wide { $function::<K, u128> as Blocks<$Plan> } else { $function::<K, u64> as Blocks<$Plan> })
        })
    };
}
pub(super) use blocks_for;

pub fn top<const D: u32>(
    context: &mut Context<'_>,
    plan: &Top<'_>,
    values: &mut TensorMut<'_>,
    indices: &mut TensorMut<'_>,
) -> Result<()> {
    let blocks = blocks_for!(D, plan, top_of_blocks, Top<'_>)?;
    let each = top_scratch(context, plan).minimum();
    share_blocks(context, plan, plan, blocks, each, values.bytes_mut(), indices.elements_mut())
}

/// Shares the blocks of `top` among threads that have `each` bytes of scratch.
#[inline]
pub(super) fn share_blocks<P: Sync>(
    context: &mut Context<'_>,
    top: &Top<'_>,
    plan: &P,
    blocks: Blocks<P>,
    each: usize,
    values: &mut [u8],
    indices: &mut [i64],
) -> Result<()> {
    let threads = context.threads().at_most(workers(context, top).min(context.scratch().remaining() / each.max(1)));
    let per_part = threads.part_len(top.axis.outer.count());
    let block_len = top.count * top.axis.inner.count();
    let part_len = (per_part * block_len).max(1);
    let parts = values.chunks_mut(part_len * top.input.dtype().size()).zip(indices.chunks_mut(part_len));
    threads.try_for_each_with(
        context.scratch().split(threads.count()),
        parts.enumerate(),
        |scratch, (part, (values, indices))| blocks(plan, part * per_part, scratch.reborrow(), values, indices),
    )
}

fn top_of_blocks<K: Key, E: Entry>(
    plan: &Top<'_>,
    first: usize,
    mut scratch: Scratch<'_>,
    values: &mut [u8],
    indices: &mut [i64],
) -> Result<()> {
    let input = plan.input.elements::<K>();
    let values = crate::cast::elements_mut::<K>(values);
    let encoding = Encoding::<K>::of(plan.input.dtype());
    let flip = if plan.descending { K::MAX } else { K::ZERO };
    let axis = &plan.axis;
    let entries = scratch.take::<E>(candidates(plan))?;
    let len = axis.along.count();
    let stride = axis.along.stride().unwrap_or(1);
    let inner = axis.inner.count();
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
    let mut held = 0;
    let mut worst = E::LAST;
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
