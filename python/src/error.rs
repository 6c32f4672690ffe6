//! Our errors as the exceptions of `rushlight._errors`.

use pyo3::{PyErr, PyResult, import_exception};
use rushlight::{Error, ErrorKind, ModelError};

import_exception!(rushlight._errors, DeviceError);
import_exception!(rushlight._errors, DimOrderError);
import_exception!(rushlight._errors, FileError);
import_exception!(rushlight._errors, InternalError);
import_exception!(rushlight._errors, InvalidArgumentError);
import_exception!(rushlight._errors, LimitError);
import_exception!(rushlight._errors, OperatorMissingError);
import_exception!(rushlight._errors, ProgramError);

pub trait Failure {
    fn exception(self) -> PyErr;
}

impl Failure for ModelError {
    fn exception(self) -> PyErr {
        let message = self.to_string();
        match self.error().kind() {
            ErrorKind::InvalidArgument => InvalidArgumentError::new_err(message),
            ErrorKind::DimOrder => DimOrderError::new_err(message),
            ErrorKind::OperatorMissing => OperatorMissingError::new_err(message),
            ErrorKind::Capacity | ErrorKind::Limit | ErrorKind::Memory => LimitError::new_err(message),
            ErrorKind::Program => ProgramError::new_err(message),
            ErrorKind::Device => DeviceError::new_err(message),
            _ => InternalError::new_err(message),
        }
    }
}

impl Failure for Error {
    fn exception(self) -> PyErr {
        ModelError::from(self).exception()
    }
}

impl Failure for rushlight_llm::Error {
    fn exception(self) -> PyErr {
        match self {
            Self::Model(error) => error.exception(),
            Self::File { .. } => FileError::new_err(self.to_string()),
            Self::PromptTooLong { .. } => LimitError::new_err(self.to_string()),
            Self::NotALanguageModel(_) | Self::Logits => ProgramError::new_err(self.to_string()),
            _ => InvalidArgumentError::new_err(self.to_string()),
        }
    }
}

pub trait OrRaise<T> {
    fn or_raise(self) -> PyResult<T>;
}

impl<T, E: Failure> OrRaise<T> for Result<T, E> {
    fn or_raise(self) -> PyResult<T> {
        self.map_err(Failure::exception)
    }
}
