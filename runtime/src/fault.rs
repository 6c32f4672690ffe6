//! Errors that fit in two registers, for the inner functions of the reader and the executor.
//!
//! Every `?` copies its error, which for an [`Error`] would take a quarter of the runtime's flash.

use crate::{Error, ErrorKind};

/// A message and the number for its first hole, on its way to becoming an [`Error`].
#[derive(Clone, Copy, Debug)]
pub struct Fault {
    what: &'static (ErrorKind, &'static str),
    number: usize,
}

impl Fault {
    #[inline(always)]
    pub(crate) const fn new(what: &'static (ErrorKind, &'static str)) -> Self {
        Self { what, number: 0 }
    }

    #[inline(always)]
    pub(crate) const fn with(self, number: usize) -> Self {
        Self { number, ..self }
    }

    #[inline(always)]
    pub(crate) fn is_limit(self) -> bool {
        self.what.0 == ErrorKind::Limit
    }

    /// The error, with a second number.
    #[cold]
    #[inline(never)]
    pub(crate) fn and(self, second: usize) -> Error {
        self.and_both(second, 0)
    }

    /// The error, with a second and a third number.
    #[cold]
    #[inline(never)]
    pub(crate) fn and_both(self, second: usize, third: usize) -> Error {
        Error::new(self.what.0, "", self.what.1).with(self.number).with(second).with(third)
    }
}

impl From<Fault> for Error {
    #[cold]
    #[inline(never)]
    fn from(fault: Fault) -> Self {
        fault.and(0)
    }
}
