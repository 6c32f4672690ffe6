//! The layers of models that are compiled ahead of time. Generated code calls them, and all of this may change in
//! any release.
//!
//! A *layer* is a constant plan with a `run` method. An int8 layer's is generic over the [`Microkernels`] of one instruction set.
//! Its weights were [packed](pack) for that set at build time. Tensors are bytes, and images are channels-last. Int8 results
//! have the same bits as the `cortex_m::` operators', with every instruction set.
//!
//! Nothing here allocates or panics, and a plan that does not suit its buffers gives an [`Error`].

#![no_std]

mod layers;
mod memory;
mod microkernels;
pub mod pack;
mod scale;
mod window;

pub use layers::*;
pub use memory::{Aligned, take};
#[cfg(dsp)]
pub use microkernels::Dsp;
#[cfg(helium)]
pub use microkernels::Helium;
pub use microkernels::{Isa, Microkernels, Portable};
pub use scale::{Output, Scale};
pub use window::{Axis, Window};

/// There is no such layer, or its buffers do not suit its plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Error;

impl core::fmt::Display for Error {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.write_str("there is no such layer, or its buffers do not suit its plan")
    }
}

impl core::error::Error for Error {}

/// What a layer returns.
pub type Result<T = ()> = core::result::Result<T, Error>;

/// Fails unless `holds`.
#[inline(always)]
fn require(holds: bool) -> Result {
    if holds { Ok(()) } else { Err(Error) }
}
