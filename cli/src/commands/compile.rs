//! `rushlight compile`: a program as a crate.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use rushlight_compile::{Compiler, Package};

use super::options::ProgramFiles;

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    files: ProgramFiles,
    /// Rust's name for the target, such as thumbv7em-none-eabihf
    #[arg(long, value_name = "TRIPLE")]
    target: String,
    /// The core, such as cortex-m33 or cortex-m55. On Armv8-M, this selects the DSP or Helium kernels
    #[arg(long, value_name = "NAME")]
    cpu: Option<String>,
    /// The folder to write the crate to
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The crate's name, and the prefix of its C names
    #[arg(long, value_name = "NAME", default_value = "model")]
    name: String,
    /// The method to compile
    #[arg(long, value_name = "NAME", default_value = "forward")]
    method: String,
    /// Take and give int8, where the program quantizes an input or dequantizes an output
    #[arg(long)]
    int8_io: bool,
    /// Rushlight's source, which the crate depends on [default: where this command was built from]
    #[arg(long, value_name = "DIR")]
    source: Option<PathBuf>,
}

pub fn run(options: &Options, stdout: &mut dyn Write) -> Result<()> {
    let compiler = options.files.data.iter().fold(Compiler::new(&options.files.model), Compiler::data);
    let package = Package::new(&options.target).name(&options.name);
    let package = options.cpu.as_deref().into_iter().fold(package, Package::cpu);
    let package = options.source.iter().fold(package, Package::source);
    let module = compiler.method(&options.method).int8_io(options.int8_io).write_package(&package, &options.out)?;

    for port in module.inputs().iter().chain(module.outputs()) {
        writeln!(stdout, "{}: {}", port.name(), port.meta())?;
    }
    writeln!(stdout, "arena: {} bytes\nweights: {} bytes\nlayers:", module.arena_bytes(), module.weights().len())?;
    let mut counts = BTreeMap::<&str, usize>::new();
    module.layers().for_each(|layer| *counts.entry(layer).or_default() += 1);
    for (layer, count) in counts {
        writeln!(stdout, "{count:5}  {layer}")?;
    }
    Ok(())
}
