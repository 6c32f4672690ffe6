//! Compiles a model's folder, runs its samples under QEMU, and prints what that took as JSON.

mod cycles;
mod harness;
mod samples;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Parser;
use harness::Start;
use rushlight_compile::{Compiler, Package};
use rushlight_emulator::Core;
use samples::Manifest;
use serde::Serialize;

/// Compiles a model, runs all its samples under QEMU, and fails on a wrong output
#[derive(Parser)]
#[command(name = "benches/firmware", bin_name = "benches/firmware")]
struct Options {
    /// A folder with manifest.json, the program and its samples
    #[arg(value_name = "MODEL_DIR")]
    folder: PathBuf,
    core: Core,
    /// The program's file in the folder
    #[arg(long, value_name = "NAME", default_value = "model.pte")]
    program: PathBuf,
    /// Quantize the inputs and dequantize the outputs on the host
    #[arg(long)]
    int8_io: bool,
    /// Also count each layer's instructions. The other figures then include the counting
    #[arg(long)]
    layers: bool,
    /// Also model a Cortex-M4's cycles. This needs llvm-objdump
    #[arg(long, conflicts_with = "layers")]
    cycles: bool,
}

/// The most that any sample of any method took.
#[derive(Default, Serialize)]
struct Figures {
    instructions: u64,
    /// The image, less the weights and the same harness with no model.
    code_bytes: u64,
    weight_bytes: u64,
    /// The arena, the other statics and the deepest stack.
    ram_bytes: u64,
    /// Whether every output was equal to the expected one, and not just within the manifest's tolerance.
    exact: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    modelled_cycles: Option<u64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    layers: Vec<(String, u64)>,
}

/// What the samples so far have left. Each method is a firmware of its own.
#[derive(Default)]
struct History {
    /// Each method's inputs, and how many samples they are. Replaying them restores its own state.
    inputs: BTreeMap<String, (Vec<u8>, usize)>,
    shared_state: Option<Vec<u8>>,
}

fn main() -> Result<()> {
    let options = Options::parse();
    ensure!(!options.cycles || matches!(options.core, Core::M4), "the timing model is a Cortex-M4's");
    let manifest = Manifest::read(&options.folder)?;
    let turns = manifest.turns();
    ensure!(!turns.is_empty(), "the manifest lists no samples");
    let mut figures = Figures { exact: true, ..Figures::default() };
    let mut history = History::default();
    for (method, samples) in turns {
        measure(&options, &manifest, method, &samples, &mut history, &mut figures)?;
    }
    println!("{}", serde_json::to_string(&figures)?);
    Ok(())
}

fn measure(
    options: &Options,
    manifest: &Manifest,
    method: &str,
    samples: &[&str],
    history: &mut History,
    figures: &mut Figures,
) -> Result<()> {
    let board = options.core.board();
    let folder = board.folder()?.join("harness");
    fs::create_dir_all(&folder)?;
    // Benchmarks of one core share the folder, and so take turns.
    let lock = File::create(folder.join("lock"))?;
    lock.lock()?;

    let compiler = Compiler::new(options.folder.join(&options.program)).method(method).int8_io(options.int8_io);
    let compiler = manifest.data.iter().map(|file| options.folder.join(file)).fold(compiler, Compiler::data);
    let module = compiler.write_package(&Package::new(board.target).cpu(board.cpu), folder.join("model"))?;
    harness::write(&folder, &module, options.layers)?;

    let (inputs, count) = history.inputs.entry(method.into()).or_default();
    let replayed = *count;
    *count += samples.len();
    for (index, sample) in samples.iter().enumerate() {
        let start = match &history.shared_state {
            _ if !manifest.stateful && !inputs.is_empty() => Start::Reset,
            Some(state) if manifest.stateful && index == 0 => Start::Shared(state),
            _ => Start::Kept,
        };
        inputs.extend(start.bytes());
        for port in module.inputs() {
            inputs.extend(samples::input(&options.folder.join(sample), port)?.bytes());
        }
    }
    let (_, baseline) = harness::run(&board, &folder, "no_model", &[], &module)?;
    let (firmware, report) = harness::run(&board, &folder, "with_model", inputs, &module)?;
    ensure!(report.runs.len() == *count, "only {} of {count} samples ran", report.runs.len());
    history.shared_state = report.runs.last().map(|run| run.shared_state.clone());
    for (sample, run) in samples.iter().zip(&report.runs[replayed..]) {
        for (port, output) in module.outputs().iter().zip(&run.outputs) {
            figures.exact &= manifest.compare(&options.folder.join(sample), port, output)?;
        }
        figures.instructions = figures.instructions.max(run.instructions);
        figures.ram_bytes = figures.ram_bytes.max(report.static_bytes + run.stack_bytes);
    }
    let weight_bytes = module.weights().len() as u64;
    figures.weight_bytes = figures.weight_bytes.max(weight_bytes);
    figures.code_bytes = figures.code_bytes.max(report.flash_bytes.saturating_sub(baseline.flash_bytes + weight_bytes));

    let names: Vec<&str> = module.layers().collect();
    figures.layers.extend(report.runs[replayed].layers.iter().map(|&(layer, count)| (names[layer].to_owned(), count)));
    if options.cycles {
        let [traced, cycles] = cycles::model(&board, &firmware, &folder)?;
        eprintln!("the trace of {method}'s first sample has {traced} instructions");
        figures.modelled_cycles = figures.modelled_cycles.max(Some(cycles));
    }
    Ok(())
}
