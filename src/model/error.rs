//! Errors with the details that need a heap to tell.

use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt;

use crate::Error;

/// A failure of a [`Model`](crate::Model) or a [`call`](crate::call): an [`Error`], with the names and shapes that
/// explain it.
#[derive(Clone)]
pub struct ModelError {
    error: Error,
    details: String,
}

impl ModelError {
    pub(crate) fn new(error: Error, details: String) -> Self {
        Self { error, details }
    }

    /// The error without its details.
    pub fn error(&self) -> &Error {
        &self.error
    }
}

pub(super) fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

impl From<Error> for ModelError {
    fn from(error: Error) -> Self {
        Self::new(error, String::new())
    }
}

impl fmt::Display for ModelError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}{}", self.error, if self.details.is_empty() { "" } else { ": " }, self.details)
    }
}

impl fmt::Debug for ModelError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.error.kind())
    }
}

impl core::error::Error for ModelError {}
