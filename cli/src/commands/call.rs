//! `rushlight call`

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, anyhow};
use rushlight::DType;

use super::options::{Report, RunOptions};
use crate::arguments::{Argument, Call, OutSpec, is_result};
use crate::engine::{Engine, Output, Settings, encode_outputs};
use crate::formats::{files, literal, print};
use crate::names::{dtype, find_operator};

#[derive(clap::Args)]
pub struct Options {
    /// The operator: `aten::mode.values`, or just `mode` where that is unambiguous
    operator: String,
    /// Its arguments: a JSON or Python literal, DTYPE:LITERAL, FILE.npy, FILE.npz:NAME or FILE.safetensors:NAME
    #[arg(value_name = "NAME=VALUE")]
    arguments: Vec<String>,
    /// Write each result to DIR, as a .npy file named for its argument, in place of printing it
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// The dtype of the first output, in place of the one inferred
    #[arg(long, value_name = "DTYPE", value_parser = dtype)]
    out_dtype: Option<DType>,
    #[command(flatten)]
    run: RunOptions,
    #[command(flatten)]
    report: Report,
}

pub fn run(options: &Options, stdout: &mut dyn Write) -> Result<()> {
    let engine = Engine::new(Settings { poison: false, ..options.run.settings() })?;
    let call = options.bind(&engine)?;
    let (outputs, times) = engine.bench(&call, options.report.repetitions())?;
    let mut tensors = outputs.iter().flat_map(Output::labelled).map(|(label, tensor)| (label, tensor.as_tensor()));
    if let Some(folder) = &options.out {
        let named = tensors.by_ref().map(|(label, tensor)| (format!("{label}.npy").into(), tensor));
        let written = files::write_all(folder, named)?;
        let mut lists = outputs.iter().filter(|output| output.is_list);
        lists.try_for_each(|list| files::remove_stale(folder, list.name, &written))?;
    }
    if !times.is_empty() {
        options.report.print_times(times, stdout)?;
    } else if options.report.json {
        writeln!(stdout, "{}", encode_outputs(&outputs)?)?;
    } else {
        for (label, tensor) in tensors {
            writeln!(stdout, "{label}: {}", print::tensor(&tensor))?;
        }
    }
    Ok(())
}

impl Options {
    fn bind(&self, engine: &Engine) -> Result<Call> {
        let schema = find_operator(engine.registry(), &self.operator)?;
        let pairs =
            self.arguments.iter().map(|text| text.split_once('=').ok_or_else(|| anyhow!("`{text}` is not NAME=VALUE")));
        let mut call = Call::bind(schema, pairs.collect::<Result<Vec<_>>>()?, &OutSpec::default(), |param, text| {
            Argument::from_json(param, &literal::parse(text)?, &literal::tensor)
        })?;
        let first_result = schema.params().iter().position(is_result).map(|position| &mut call.arguments[position]);
        if let Some(Argument::Out(spec) | Argument::Outs(spec, _)) = first_result {
            spec.dtype = self.out_dtype;
        }
        Ok(call)
    }
}
