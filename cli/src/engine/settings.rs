//! Where and how calls run.

use rushlight::{DEFAULT_MEMORY_LIMIT, Device};

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub device: Device,
    /// 0 means one for each core.
    pub threads: usize,
    pub seed: u64,
    pub tf32: bool,
    /// The most bytes that a call's operands and scratch, or a model, may take.
    pub memory_limit: usize,
    /// Whether outputs and scratch start poisoned.
    pub poison: bool,
    /// Elements to put on both sides of each poisoned tensor. If there are any, writing outside a result is an error.
    pub guard: usize,
    /// Gives kernels only the scratch that they can't do without.
    pub minimum_scratch: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            device: Device::Cpu,
            threads: 1,
            seed: 0,
            tf32: false,
            memory_limit: DEFAULT_MEMORY_LIMIT,
            poison: true,
            guard: 0,
            minimum_scratch: false,
        }
    }
}
