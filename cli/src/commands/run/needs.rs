//! Whether there is memory for a method, before any is taken.

use std::mem::MaybeUninit;

use anyhow::Result;
use rushlight::{Method, OPTIMIZER};

use crate::memory;

/// Fails unless there is memory to run `method` as it is. Returns the bytes that it needs besides its arena and slots.
pub fn require_memory(method: &Method<'_>) -> Result<usize> {
    memory::require_all([method.arena_bytes(), method.slot_bytes()])?;
    let slots = || vec![MaybeUninit::uninit(); method.slot_bytes()];
    let scratch = method.scratch_size(&rushlight::registry(), &mut rushlight::Context::new(), &mut slots());
    let besides = output_bytes(method).saturating_add(scratch.unwrap_or_default().minimum());
    memory::require_all([method.arena_bytes(), method.slot_bytes(), besides]).map(|()| besides)
}

/// Packed weights and evaluated constants may be many times the size of the file.
pub fn require_memory_to_optimize(method: &Method<'_>, besides: usize) -> Result<()> {
    let slot_bytes = OPTIMIZER.slot_bytes(method);
    memory::require(slot_bytes)?;
    let size = OPTIMIZER.size(method, &rushlight::registry(), &mut vec![MaybeUninit::uninit(); slot_bytes])?;
    memory::require_all([slot_bytes, size.arena_bytes(), size.constant_bytes(), besides])
}

pub fn output_bytes(method: &Method<'_>) -> usize {
    method.outputs().filter_map(|port| port.meta()).map(|meta| meta.nbytes()).fold(0, usize::saturating_add)
}
