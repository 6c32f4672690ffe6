//! Why a program was not compiled.

use std::fmt::{self, Display};

/// Why a program was not compiled. Its `Debug` form is the message, since that is what a build script prints.
pub struct Error(String);

impl Error {
    pub(crate) fn new(message: impl Display) -> Self {
        Self(message.to_string())
    }

    pub(crate) fn about(self, subject: impl Display) -> Self {
        Self(format!("{subject}: {}", self.0))
    }
}

impl From<rushlight::Error> for Error {
    fn from(error: rushlight::Error) -> Self {
        Self::new(error)
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::new(error)
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}
