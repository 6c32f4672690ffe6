//! The `rushlight` command.

use std::io::ErrorKind;
use std::process::ExitCode;

use clap::Parser;
use rushlight_cli::commands::Command;

fn main() -> ExitCode {
    let Err(error) = Command::parse().run() else { return ExitCode::SUCCESS };
    // A reader that has seen enough, such as `head`, is no failure.
    if error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    eprintln!("rushlight: {}", format!("{error:#}").split_whitespace().collect::<Vec<_>>().join(" "));
    ExitCode::FAILURE
}
