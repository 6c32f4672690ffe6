//! The inside of the `rushlight` command, which the project's tests share. It may change in any release.

#![doc(hidden)]
#![allow(missing_docs)]

pub mod arguments;
pub mod commands;
pub mod engine;
pub mod formats;
pub mod host;
pub mod names;
