//! Rushlight's C interface. `include/rushlight.h` is generated from this crate, and `docs/linking.md` is its manual.
//!
//! # Safety
//! The rules that head the header bind every caller: a pointer that is neither null nor misaligned points to what its
//! type and its count say, and no other thread changes that memory during the call, or uses it if the call writes it.
//! Null, misalignment, impossible lengths and overlaps are not left to the caller: `pointer` and `claims` refuse them.

#![no_std]
#![allow(unsafe_code, non_camel_case_types, clippy::missing_safety_doc)]

// Wherever there is an operating system, panics unwind and must be caught.
#[cfg(not(target_os = "none"))]
extern crate std;

mod claims;
mod operands;
mod outputs;
#[cfg(feature = "std")]
mod owned;
mod pointer;

// The header has these in the same order, which is the one that a reader needs them in.
mod error;
mod tensor;
mod value;

mod context;
mod param;

mod operator;

mod call;
mod source;

mod program;

#[cfg(feature = "std")]
mod model;

mod method;

mod kernel;
mod registry;
#[cfg(feature = "std")]
mod thread_pool;

mod gpu;

#[cfg(feature = "llm")]
mod generator;

use core::ffi::c_char;

pub use call::*;
pub use context::*;
pub use error::*;
#[cfg(feature = "llm")]
pub use generator::*;
pub use gpu::*;
pub use kernel::*;
pub use method::*;
#[cfg(feature = "std")]
pub use model::*;
pub use operator::*;
pub use param::*;
pub use program::*;
pub use registry::*;
pub use source::*;
pub use tensor::*;
#[cfg(feature = "std")]
pub use thread_pool::*;
pub use value::*;

/// The library's version, such as `0.1.0`.
#[unsafe(no_mangle)]
pub extern "C" fn rushlight_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// Only a bug panics. With nothing to unwind to, it ends as a failed C `assert` does.
#[cfg(target_os = "none")]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    unsafe extern "C" {
        /// cbindgen:ignore
        safe fn abort() -> !;
    }
    abort()
}
