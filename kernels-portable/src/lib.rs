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
mod math;
mod ops;
mod optimize;
mod parts;
mod shuffle;
mod simd;
mod stream;
mod strided;
#[cfg(test)]
mod testing;
mod transfer;

pub use optimize::OPTIMIZER;

/// The code generated from `functions.yaml`. It may change in any release.
#[doc(hidden)]
pub mod internal {
    include!(concat!(env!("OUT_DIR"), "/table.rs"));
}
