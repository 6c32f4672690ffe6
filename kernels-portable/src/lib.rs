//! Rushlight's CPU kernels. Nothing here allocates. Depend on the `rushlight` crate, which re-exports what is public.

#![no_std]

#[cfg(test)]
extern crate std;

#[macro_use]
mod select;
#[macro_use]
mod number;

mod cast;
mod gemm;
mod generated {
    include!(concat!(env!("OUT_DIR"), "/table.rs"));
}
mod math;
mod ops;
mod parts;
mod shuffle;
mod simd;
mod stream;
mod strided;
#[cfg(test)]
mod testing;
mod transfer;

pub use generated::{KERNELS, typed};

/// What generated tables and the command line need. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::generated::{DECLARATIONS, entries};
}
