//! Rushlight's CUDA kernels. Depend on the `rushlight` crate with its `cuda` feature, which re-exports what is public.

mod ops;

/// The code generated from `functions.yaml`. It may change in any release.
#[doc(hidden)]
pub mod internal {
    include!(concat!(env!("OUT_DIR"), "/table.rs"));
}
