//! Rushlight's CPU kernels. Nothing here allocates. Depend on the `rushlight` crate, which re-exports what is public.

#![no_std]

#[cfg(feature = "graph")]
extern crate alloc;
#[cfg(any(test, feature = "std"))]
extern crate std;

#[macro_use]
mod select;
#[macro_use]
mod number;

mod activation;
mod cast;
mod gemm;
mod generated {
    include!(concat!(env!("OUT_DIR"), "/table.rs"));
}
mod math;
mod microkernels;
mod ops;
mod parts;
mod shuffle;
mod simd;
mod stream;
mod strided;
#[cfg(feature = "graph")]
mod target;
#[cfg(test)]
mod testing;
mod transfer;

pub use generated::{KERNELS, typed};

/// What generated tables and the command line need. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::generated::{DECLARATIONS, entries};
    pub use crate::ops::fused::{IntegerPacking, Packing};
    pub use crate::simd::{Level, MAX_ISA_VALUES};
    #[cfg(feature = "graph")]
    pub use crate::target::Cpu;
}
