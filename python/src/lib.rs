//! `rushlight._native`, under the Python package. `rushlight/_native.pyi` describes it.
//!
//! Results are arrays that the caller's framework allocates, so no tensor is ever exported from here.

mod calls;
mod device;
mod dtypes;
mod error;
mod lent;
mod model;
mod operator;
mod results;
mod text;
mod values;

use std::ffi::OsString;

use pyo3::prelude::*;

/// Runs the `rushlight` command, and returns its exit status.
#[pyfunction]
fn command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| rushlight_cli::main(arguments))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::calls::{finish_calls, forget_calls};
    #[pymodule_export]
    use super::command;
    #[pymodule_export]
    use super::model::{Model, missing};
    #[pymodule_export]
    use super::operator::{call, call_into, schemas};
    #[pymodule_export]
    use super::text::Generator;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
