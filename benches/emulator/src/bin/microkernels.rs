//! Runs the test of the micro-kernels on emulated cores.

use anyhow::Result;
use clap::Parser;
use rushlight_emulator::{Core, output_of, repository};

/// Holds each core's micro-kernels to the portable loops, under QEMU
#[derive(Parser)]
struct Options {
    #[arg(required = true)]
    cores: Vec<Core>,
}

fn main() -> Result<()> {
    for board in Options::parse().cores.into_iter().map(Core::board) {
        eprintln!("{}:", board.cpu);
        let firmware = board.build(&repository().join("benches/board"), "microkernels")?;
        output_of(&mut board.qemu(&firmware, &board.folder()?))?;
    }
    Ok(())
}
