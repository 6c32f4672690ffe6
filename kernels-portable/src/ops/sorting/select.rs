//! `kthvalue` and `median`: a quickselect over the entries that [`top`](mod@super::top) sorts.

use rushlight_runtime::internal::Scratch;
use rushlight_runtime::internal::ops::sorting::Select;
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{Context, Result, ScratchSize, TensorMut};

use super::mode::key::{Encoding, Key};
use super::top::{Blocks, Entry, blocks_for, entries_scratch, share_blocks};
use crate::cast::{elements_mut, scalar_bytes};

pub fn select_scratch(context: &Context<'_>, plan: &Select<'_>) -> ScratchSize {
    entries_scratch(context, &plan.top, plan.top.axis.along.count())
}

pub fn select<const D: u32>(
    context: &mut Context<'_>,
    plan: &Select<'_>,
    values: &mut TensorMut<'_>,
    indices: &mut TensorMut<'_>,
) -> Result<()> {
    select_into::<D>(context, plan, values.bytes_mut(), indices.elements_mut())
}

/// The median of a whole tensor.
pub fn select_value<const D: u32>(context: &mut Context<'_>, plan: &Select<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    if plan.top.input.is_empty() {
        let nan = scalar_bytes::<D>(f64::NAN.into(), out.dtype())?;
        let width = out.dtype().size();
        out.bytes_mut().copy_from_slice(&nan[..width]);
        return Ok(());
    }
    select_into::<D>(context, plan, out.bytes_mut(), &mut [0])
}

fn select_into<const D: u32>(
    context: &mut Context<'_>,
    plan: &Select<'_>,
    values: &mut [u8],
    indices: &mut [i64],
) -> Result<()> {
    let blocks = blocks_for!(D, &plan.top, select_in_blocks, Select<'_>)?;
    let each = select_scratch(context, plan).minimum();
    share_blocks(context, &plan.top, plan, blocks, each, values, indices)
}

fn select_in_blocks<K: Key, E: Entry>(
    plan: &Select<'_>,
    first: usize,
    mut scratch: Scratch<'_>,
    values: &mut [u8],
    indices: &mut [i64],
) -> Result<()> {
    let axis = &plan.top.axis;
    let dtype = plan.top.input.dtype();
    let input = plan.top.input.elements::<K>();
    let encoding = Encoding::<K>::of(dtype);
    let stride = axis.along.stride().unwrap_or(1);
    let entries = scratch.take::<E>(axis.along.count())?;
    let starts =
        axis.outer.offsets_from(first).flat_map(|block| axis.inner.offsets().map(move |offset| block + offset));
    for ((value, index), start) in elements_mut::<K>(values).iter_mut().zip(indices).zip(starts) {
        let slice = &input[start..];
        let mut greatest = K::ZERO;
        for (position, entry) in entries.iter_mut().enumerate() {
            let key = encoding.key(slice[position * stride]);
            (*entry, greatest) = (E::new(key.into(), position), greatest.max(key));
        }
        let position = if plan.prefers_nan && dtype.is_float() && greatest == K::MAX {
            entries.iter().position(|&entry| entry >= E::new(greatest.into(), 0)).unwrap_or(0)
        } else {
            entries.select_nth_unstable(plan.rank).1.index()
        };
        (*value, *index) = (slice[position * stride], position as i64);
    }
    Ok(())
}
