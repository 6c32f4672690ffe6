//! Where a tensor's data lives.

use core::fmt;

use crate::{Error, Result};

/// The kind of processor whose memory holds a tensor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Device {
    /// The host.
    Cpu,
    /// An NVIDIA GPU.
    Cuda,
}

impl Device {
    /// `cpu` or `cuda`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Cpu => "cpu",
            Self::Cuda => "cuda",
        }
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A range of a device's memory that kernels may use.
#[derive(Clone, Copy, Debug)]
pub struct DeviceMemory {
    address: usize,
    len: usize,
}

impl DeviceMemory {
    /// No memory.
    pub const EMPTY: Self = Self { address: 0, len: 0 };

    /// The `len` bytes at `address`.
    ///
    /// # Safety
    /// They must stay allocated on the device, and be used by nothing else that conflicts, until every kernel that is
    /// given them has finished.
    #[allow(unsafe_code)]
    pub const unsafe fn new(address: usize, len: usize) -> Self {
        Self { address, len }
    }

    /// The address of the first byte.
    pub const fn address(self) -> usize {
        self.address
    }

    /// The number of bytes.
    pub const fn len(self) -> usize {
        self.len
    }

    /// Whether there are no bytes.
    pub const fn is_empty(self) -> bool {
        self.len == 0
    }
}

/// The stream that a tensor's device memory belongs to. Work on another would race with its writes and its freeing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Owner(pub u16);

impl Owner {
    /// For host memory, and for memory whose caller orders the work on it.
    pub const NONE: Self = Self(0);

    /// Refuses `argument` unless its memory is for `stream`, or for any.
    pub fn require(self, stream: Self, argument: &'static str) -> Result<()> {
        let is_allowed = self == Self::NONE || self == stream;
        if is_allowed { Ok(()) } else { Err(Error::invalid(argument, "belongs to another `Gpu`")) }
    }
}
