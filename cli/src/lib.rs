//! The inside of the `rushlight` command, which the Python package and the project's tests share. It may change in any release.

#![doc(hidden)]
#![allow(missing_docs)]

pub mod arguments;
pub mod commands;
pub mod engine;
pub mod formats;
pub mod host;
pub mod names;

use std::ffi::OsString;
use std::io::ErrorKind;

use clap::Parser;

/// Runs the command and returns its exit status. As with `--help`, bad usage ends the process.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let Err(error) = commands::Command::parse_from(arguments).run() else { return 0 };
    // A reader that has seen enough, such as `head`, is no failure.
    if error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe) {
        return 0;
    }
    eprintln!("rushlight: {}", format!("{error:#}").split_whitespace().collect::<Vec<_>>().join(" "));
    1
}
