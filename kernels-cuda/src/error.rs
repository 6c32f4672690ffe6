//! Errors from the driver and the compiler.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use rushlight_runtime::{Error, ErrorKind};

pub fn unavailable(message: &'static str) -> Error {
    Error::new(ErrorKind::Device, "", message)
}

/// An error holds only static text, so each distinct message is kept for the life of the process.
pub fn described(message: String) -> Error {
    static MESSAGES: Mutex<BTreeSet<&'static str>> = Mutex::new(BTreeSet::new());
    let mut messages = MESSAGES.lock().unwrap_or_else(PoisonError::into_inner);
    let kept = messages.get(message.as_str()).copied().unwrap_or_else(|| message.leak());
    messages.insert(kept);
    unavailable(kept)
}
