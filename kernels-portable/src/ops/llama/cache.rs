//! `llama::update_cache.out` and `llama::update_cache_with_indices.out`

use rushlight_runtime::internal::ops::index_out_of_range;
use rushlight_runtime::internal::ops::llama::{CacheUpdate, Slots};
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{Context, Result, TensorMut};

pub fn update_cache<const D: u32>(
    _: &mut Context<'_>,
    plan: &CacheUpdate<'_>,
    cache: &mut TensorMut<'_>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    out.bytes_mut().fill(0);
    write(plan, cache)
}

pub(super) fn write(plan: &CacheUpdate<'_>, cache: &mut TensorMut<'_>) -> Result<()> {
    let CacheUpdate { value, slots, tokens, capacity } = *plan;
    if value.is_empty() {
        return Ok(());
    }
    let sequence_bytes = value.nbytes() / value.size(0);
    let row_bytes = sequence_bytes / tokens;
    let cache = cache.bytes_mut();
    for (batch, rows) in value.bytes().chunks_exact(sequence_bytes).enumerate() {
        let mut put = |slot: usize, rows: &[u8]| {
            cache[(batch * capacity + slot) * row_bytes..][..rows.len()].copy_from_slice(rows);
        };
        match slots {
            Slots::From(start) => put(start, rows),
            Slots::Indexed(indices) => {
                for (row, &index) in rows.chunks_exact(row_bytes).zip(&indices.elements::<i64>()[batch * tokens..]) {
                    let slot = usize::try_from(index).ok().filter(|&slot| slot < capacity);
                    put(slot.ok_or_else(|| index_out_of_range("indices", index, capacity))?, row);
                }
            }
        }
    }
    Ok(())
}
