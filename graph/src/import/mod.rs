//! From a file to a graph. Views, writes in place and the file's memory plan are resolved here, once.

mod call;
mod pte;
mod storage;
pub mod xnnpack;

pub use pte::method;
use rushlight_runtime::{Error, ErrorKind};

/// A method that no exporter would write.
fn unusual(what: &'static str, number: usize) -> Error {
    Error::new(ErrorKind::Program, "", what).with(number)
}
