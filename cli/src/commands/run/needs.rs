//! Whether there is memory for a method, before any is taken.

use std::mem::MaybeUninit;

use anyhow::Result;
use rushlight::Method;

use crate::memory;

/// Fails unless there is memory to run `method` as it is. Returns the bytes that it needs besides its arena and slots.
pub fn require_memory(method: &Method<'_>) -> Result<usize> {
    memory::require_all([method.arena_bytes(), method.slot_bytes()])?;
    let slots = || vec![MaybeUninit::uninit(); method.slot_bytes()];
    let scratch = method.scratch_size(&rushlight::registry(), &mut rushlight::Context::new(), &mut slots());
    let besides = output_bytes(method).saturating_add(scratch.unwrap_or_default().minimum());
    memory::require_all([method.arena_bytes(), method.slot_bytes(), besides]).map(|()| besides)
}

pub fn output_bytes(method: &Method<'_>) -> usize {
    method.outputs().filter_map(|port| port.meta()).map(|meta| meta.nbytes()).fold(0, usize::saturating_add)
}
