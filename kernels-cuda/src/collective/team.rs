//! How a block's threads share out slices of a tensor.

use crate::compiler::{Mirror, fields};
use crate::launch::THREADS;

const WARP: usize = 32;
/// Enough blocks to fill any card. It is no property of the card, so that a sum's bits aren't either.
const ENOUGH_BLOCKS: usize = 2048;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Teams {
    members: u32,
    distance: u32,
}

impl Mirror for Teams {
    fields!(members, distance);
}

impl Teams {
    /// For `slices` of `len` elements. A thread takes up to `each` of them, if a team can be large enough for that.
    pub fn new(slices: usize, len: usize, is_contiguous: bool, each: usize) -> Self {
        let power = |count: usize| count.min(THREADS).next_power_of_two();
        // A small job is over soonest with all the threads that it can use.
        let is_small = slices.saturating_mul(len) <= ENOUGH_BLOCKS * THREADS;
        let wanted = power(len.div_ceil(if is_small { each.min(4) } else { each }));
        let members = if is_contiguous { wanted } else { wanted.min(THREADS / power(slices).min(WARP)) };
        Self { members: members as u32, distance: if is_contiguous { 1 } else { (THREADS / members) as u32 } }
    }

    pub fn members(self) -> usize {
        self.members as usize
    }

    pub fn blocks(self, slices: usize) -> usize {
        slices.div_ceil(THREADS / self.members())
    }

    /// The length of the parts that few, long slices are cut into, and how many each has.
    pub fn parts(self, slices: usize, len: usize) -> (usize, usize) {
        let grain = 32 * self.members();
        let part_len = len.div_ceil((ENOUGH_BLOCKS / self.blocks(slices).max(1)).max(1)).max(1).next_multiple_of(grain);
        (part_len, len.div_ceil(part_len).max(1))
    }
}
