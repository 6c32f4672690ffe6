//! A bound on the load-time step's searches.
//!
//! They are short in what exporters write. A file with thousands of views of views, say, would make them quadratic.

use core::cell::Cell;

use crate::{Error, ErrorKind, Result};

/// The steps allowed for each of a method's values, instructions and tensor operands.
const STEPS_PER_ITEM: usize = 256;

/// The steps that are left. With none, every search gives up, and the rewritten method must be thrown away.
pub(super) struct Effort(Cell<usize>);

impl Effort {
    pub fn for_items(items: usize) -> Self {
        Self(Cell::new(items.saturating_add(1 << 12).saturating_mul(STEPS_PER_ITEM)))
    }

    /// Returns whether any are left afterwards.
    pub fn spend(&self, steps: usize) -> bool {
        self.0.set(self.0.get().saturating_sub(steps));
        self.0.get() > 0
    }

    pub fn finish(&self) -> Result<()> {
        const TANGLED: &str = "optimising may take at most {} steps for each item of a method: load this one as it is";
        if self.spend(0) { Ok(()) } else { Err(Error::new(ErrorKind::Limit, "", TANGLED).with(STEPS_PER_ITEM)) }
    }
}
