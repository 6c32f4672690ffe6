//! Rushlight's CUDA kernels. Depend on the `rushlight` crate with its `cuda` feature, which re-exports what is public.
//!
//! Each layer uses only those before it: `compiler`, `driver`, `gpu`, `launch`; the building blocks `types`, `layout`,
//! `collective`, `elementwise`, `copy` and `gemm`; then `ops` and `program`.

mod collective;
mod compiler;
mod copy;
mod driver;
mod elementwise;
mod error;
mod gemm;
mod generated {
    include!(concat!(env!("OUT_DIR"), "/table.rs"));
}
mod gpu;
mod launch;
mod layout;
mod ops;
mod program;
mod target;
mod types;

pub use generated::{KERNELS, typed};
pub use gpu::{Buffer, Gpu};

/// Whole methods, for the facade's `Model`, and the entries of generated tables. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::generated::{DECLARATIONS, entries};
    pub use crate::program::{GpuMethod, GpuProgram, runs_on_host};
    pub use crate::target::Cuda;
}
