//! `rushlight run`

mod further_calls;
mod inputs;
mod profile;

use std::io::Write;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use further_calls::FurtherCalls;
use inputs::Inputs;
use profile::{Profile, Rows};
use rushlight::internal::executed_program;
use rushlight::{Model, Observer, Output, OwnedTensor, Port, Program, ThreadPool};

use super::options::{ProgramFiles, Report, RunOptions};
use crate::engine::device::{Backend, host_instructions};
use crate::formats::{files, print, wire};
use crate::host;

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    files: ProgramFiles,
    /// The inputs: FILE.npy, FILE.npz:NAME, FILE.safetensors:NAME or a literal
    #[arg(value_name = "INPUT.npy", allow_negative_numbers = true)]
    inputs: Vec<String>,
    #[command(flatten)]
    then: FurtherCalls,
    /// The method to run
    #[arg(long, value_name = "NAME", default_value = "forward")]
    method: String,
    /// Write the results to DIR/output0.npy and so on, and those of further calls to DIR/call1/ and so on
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Show the time taken by each operator, or by each node with its shapes, on standard error
    #[arg(long, value_enum, value_name = "ROWS")]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "operators")]
    profile: Option<Rows>,
    /// Run each instruction as the file has it, without packing weights or fusing operators at load
    #[arg(long)]
    no_optimize: bool,
    /// Stop a call after this many instructions, in case it loops for ever
    #[arg(long, value_name = "N", default_value_t = 100_000_000)]
    max_instructions: u64,
    #[command(flatten)]
    run: RunOptions,
    #[command(flatten)]
    report: Report,
}

#[derive(Default)]
struct Results {
    calls: Vec<Vec<Output>>,
    times: Vec<Duration>,
    profile: Profile,
}

pub fn run(options: &Options, stdout: &mut dyn Write) -> Result<()> {
    let settings = options.run.settings();
    let pool = (settings.threads != 1).then(|| ThreadPool::new(settings.threads)).transpose()?;
    let results = options.files.open(|program| options.execute(&program, pool.as_ref()))?;
    if let Some(rows) = options.profile {
        let runs = if results.times.is_empty() { results.calls.len() } else { results.times.len() };
        results.profile.print(rows, runs, &mut std::io::stderr())?;
    }
    options.present(results, stdout)
}

impl Options {
    fn execute(&self, program: &Program<'_>, pool: Option<&ThreadPool>) -> Result<Results> {
        let in_file = || self.files.model.display().to_string();
        let settings = self.run.settings();
        let backend = Backend::open(&settings)?;
        let registry = rushlight::registry();
        let mut builder = Model::builder(program, &registry).method(&self.method).seed(self.run.seed);
        if let Some(pool) = pool {
            builder = builder.parallel(pool);
        }
        let mut model = backend
            .load(builder.optimize(!self.no_optimize).memory_limit(settings.memory_limit))
            .with_context(in_file)?;
        if let Some(error) = model.optimizer_error() {
            eprintln!("rushlight: {}: not optimised: {error}", in_file());
        }
        model.set_instruction_limit(self.max_instructions);

        // Everything is loaded and read first, so that a mistake in the last call costs no time.
        let mut calls = Vec::new();
        let mut method = self.method.as_str();
        for (number, texts) in [&self.inputs].into_iter().chain(&self.then.0).enumerate() {
            let named = texts.first().and_then(|text| text.strip_prefix('@')).filter(|_| number > 0);
            method = named.unwrap_or(method);
            let ports: Vec<Port<'_>> = model.select(method).with_context(in_file)?.method().inputs().collect();
            calls.push((method, Inputs::read(&texts[usize::from(named.is_some())..], &ports, &backend)?));
        }
        let mut results = Results::default();
        let repetitions = self.report.repetitions();
        let profiles = self.profile.is_some();
        for (method, inputs) in &calls {
            model.select(method)?;
            if profiles && results.profile.start(method) {
                let executed = executed_program(&model).method(method)?;
                results.profile.on_host.extend(host_instructions(backend.device(), &executed)?);
            }
            // When there is a benchmark, the profile is of that alone: a first call pays for cold memory.
            let observer = (profiles && repetitions == 0).then_some(&mut results.profile as &mut dyn Observer);
            results
                .calls
                .push(inputs.lend(|values| model.run_with(values, observer, |outputs| Output::copies(&outputs)))???);
        }
        if repetitions > 0 {
            self.bench(&mut model, &calls[0].1, &mut results)?;
        }
        Ok(results)
    }

    /// Times the first call. Its results become those of the last round, which starts from the same state.
    fn bench(&self, model: &mut Model<'_>, inputs: &Inputs, results: &mut Results) -> Result<()> {
        let warm_up = self.report.repetitions().div_ceil(10);
        let rounds = warm_up + self.report.repetitions();
        model.select(&self.method)?;
        results.profile.start(&self.method);
        inputs.lend(|values| {
            for round in 0..rounds {
                let is_timed = round >= warm_up;
                let is_last = round + 1 == rounds;
                if is_last {
                    model.reset()?;
                }
                let observer =
                    (self.profile.is_some() && is_timed).then_some(&mut results.profile as &mut dyn Observer);
                let start = Instant::now();
                let (time, copies) = model.run_with(values, observer, |outputs| {
                    (start.elapsed(), is_last.then(|| Output::copies(&outputs)))
                })?;
                results.times.extend(is_timed.then_some(time));
                if let Some(copies) = copies {
                    results.calls[0] = copies?;
                }
            }
            Ok(())
        })?
    }

    fn present(&self, results: Results, stdout: &mut dyn Write) -> Result<()> {
        let mut tensors = Vec::new();
        for (call, outputs) in results.calls.into_iter().enumerate() {
            let folder = if call == 0 { String::new() } else { format!("call{call}/") };
            for (position, output) in outputs.into_iter().enumerate() {
                let label = format!("{folder}output{position}");
                match output {
                    Output::Tensor(tensor) => tensors.push((label, tensor)),
                    Output::Scalar(number) => tensors.push((label, host::from_scalar(number)?)),
                    // NumPy's nearest thing to a string that needs no pickling.
                    Output::Str(text) => tensors.push((label, OwnedTensor::new(text.as_bytes(), &[text.len()])?)),
                    _ => {}
                }
            }
        }
        let labelled = tensors.iter().map(|(label, tensor)| (label, tensor.as_tensor()));
        if let Some(folder) = &self.out {
            let named = labelled.clone().map(|(label, tensor)| (format!("{label}.npy").into(), tensor));
            let written = files::write_all(folder, named)?;
            files::remove_stale(folder, "output", &written)?;
            for call in files::numbered(folder, "call", "") {
                files::remove_stale(&call, "output", &written)?;
                // This fails, as it should, unless the folder is now empty.
                _ = std::fs::remove_dir(call);
            }
        }
        if !results.times.is_empty() {
            self.report.print_times(results.times, stdout)?;
        } else if self.report.json {
            let encoded = labelled.map(|(label, tensor)| Ok((label.clone(), wire::encode_tensor(&tensor)?)));
            writeln!(stdout, "{}", encoded.collect::<Result<serde_json::Value>>()?)?;
        } else if self.out.is_none() {
            for (label, tensor) in labelled {
                writeln!(stdout, "{label}: {}", print::tensor(&tensor))?;
            }
        }
        Ok(())
    }
}
