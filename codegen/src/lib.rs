//! Generates Rushlight's kernel tables, from a build script.
//!
//! A [`Table`] holds the built-in operators that you name, in the dtypes that you name, and kernels of your own.
//! Nothing else is linked.
//!
//! ```no_run
//! // build.rs, in a crate that depends on `rushlight`
//! fn main() -> Result<(), rushlight_codegen::Error> {
//!     rushlight_codegen::Table::new()
//!         .operator("aten::nonzero.out")
//!         .operator_in("aten::mode.values", &["int32", "float32"])
//!         .functions("functions.yaml")
//!         .write("kernels.rs")
//! }
//! ```
//!
//! ```text
//! static KERNELS: &[rushlight::Kernel] = include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
//! ```

mod backend;
mod cargo;
mod catalog;
mod device;
mod dtypes;
mod emit;
mod error;
mod functions;
#[cfg(feature = "program")]
mod program;
mod schema;
mod table;
mod yaml;

pub use error::Error;
pub use table::Table;

/// What Rushlight's own build scripts and tests need. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::backend::Backend;
    pub use crate::device::Device;
    pub use crate::emit::{executorch_operators, operator_page};
    pub use crate::table::table_source;
}
