//! What a kernel answers when it is asked, not run.

use crate::ScratchSize;

/// What a call needs, besides the outputs' dtypes and shapes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Requirements {
    pub(super) scratch: ScratchSize,
    pub(super) depends_on_data: bool,
}

impl Requirements {
    /// The scratch, in the memory of the kernel's device.
    pub fn scratch(&self) -> ScratchSize {
        self.scratch
    }

    /// Whether an output's shape depends on the inputs' data. The shape reported is then an upper bound, or has a size
    /// of 0 where there is none; a call with too little room says how much it
    /// [needed](crate::Error::needed).
    pub fn depends_on_data(&self) -> bool {
        self.depends_on_data
    }
}
