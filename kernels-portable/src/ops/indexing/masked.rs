//! `masked_select` and `masked_scatter`

use rushlight_runtime::internal::ops::Loop;
use rushlight_runtime::internal::ops::indexing::{Masked, MaskedScatter, MaskedSelect};
use rushlight_runtime::{Context, Result, Tensor, TensorMut};

use super::moves::{BLOCK, Mover};
use crate::ops::copy;

pub fn masked_select<const D: u32>(
    _: &mut Context<'_>,
    plan: &MaskedSelect<'_>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    out.resize(&[trues(&plan.masked)])?;
    pair_up(&plan.masked, false, &mut Mover::assigning::<D>(out.dtype(), plan.input.bytes(), out.bytes_mut())?)
}

pub fn masked_scatter<const D: u32>(
    context: &mut Context<'_>,
    plan: &MaskedScatter<'_>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    plan.require_enough(trues(&plan.masked))?;
    copy::view::<D>(context, &plan.base, out)?;
    pair_up(&plan.masked, true, &mut Mover::assigning::<D>(out.dtype(), plan.source.bytes(), out.bytes_mut())?)
}

pub(super) fn count_trues(mask: &Tensor<'_>) -> usize {
    // Counting in bytes keeps the vectors full.
    mask.bytes()
        .chunks(255)
        .map(|chunk| usize::from(chunk.iter().map(|&byte| byte.min(1)).fold(0, u8::wrapping_add)))
        .sum()
}

/// Broadcasting repeats every element of the mask equally often.
fn trues(masked: &Masked<'_>) -> usize {
    count_trues(masked.mask) * (masked.nest.count() / masked.mask.numel().max(1))
}

/// Pairs the masked elements with consecutive ones, which are the source if `scatters`.
fn pair_up(masked: &Masked<'_>, scatters: bool, mover: &mut Mover<'_>) -> Result<()> {
    let mask = masked.mask.bytes();
    let mut pairs = [[0; 2]; BLOCK];
    let mut filled = 0;
    let mut done = 0;
    masked.nest.try_lines(&mut |start, line| {
        let mut count = filled;
        for [flag, element] in (0..line.size).map(|turn| line.advanced(start, turn)) {
            // Always written and only sometimes kept, since a branch on the mask is hard to predict.
            pairs[count % BLOCK] = if scatters { [element, done + count] } else { [done + count, element] };
            count += usize::from(mask.get(flag).is_some_and(|&flag| flag != 0));
            if count == BLOCK {
                mover.apply(&pairs, Loop::default());
                (count, done) = (0, done + BLOCK);
            }
        }
        filled = count;
        Ok(())
    })?;
    mover.apply(&pairs[..filled % BLOCK], Loop::default());
    Ok(())
}
