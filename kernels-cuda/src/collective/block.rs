//! Prefix sums across a grid.

use rushlight_runtime::Result;

use crate::compiler::{Mirror, fields};
use crate::launch::{Call, Grid, MAX_THREADS, scratch_bytes};

/// Each block re-adds all the sizes before its own, so there must be few.
const MAX_PLACING_BLOCKS: usize = 64;

/// Where each tile's share of an output starts.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct TileStarts {
    pub count: usize,
    sizes: usize,
    starts: usize,
}

impl Mirror for TileStarts {
    fields!(count, sizes, starts);
}

impl TileStarts {
    pub fn scratch_bytes(count: usize) -> usize {
        scratch_bytes([Self::array_bytes(count); 2])
    }

    pub fn new(call: &mut Call<'_>, count: usize) -> Result<Self> {
        let bytes = Self::array_bytes(count);
        Ok(Self { count, sizes: call.take_scratch(bytes)?, starts: call.take_scratch(bytes)? })
    }

    /// For the kernel that turns sizes into starts.
    pub fn placing_grid(&self) -> Grid {
        Grid::of(self.count.div_ceil(MAX_THREADS).min(MAX_PLACING_BLOCKS)).with_threads(MAX_THREADS)
    }

    fn array_bytes(count: usize) -> usize {
        (count + 1) * size_of::<u64>()
    }
}
