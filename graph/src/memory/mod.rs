//! Where values live: which share a buffer, and where each buffer lies in the arena.

mod arena;
mod buffers;
mod liveness;

pub(crate) use arena::ALIGNMENT;
pub use buffers::{Home, MemoryPlan};
pub use liveness::{copy_shared_targets, updated_in_place};
