//! `rushlight inspect`

use std::cell::RefCell;
use std::io::Write;
use std::mem::MaybeUninit;

use anyhow::{Context, Result, ensure};
use rushlight::internal::graph::{self, ir::Graph};
use rushlight::internal::prelude::*;
use rushlight::internal::target;
use rushlight::{
    DEFAULT_MEMORY_LIMIT, DType, Device, ErrorKind, Method, Model, Outputs, Port, Program, Registry, ThreadPool,
};
use serde::Serialize;

use super::options::{DeviceName, ProgramFiles};
use crate::engine::device::host_instructions;
use crate::formats::print;

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    files: ProgramFiles,
    /// Also name the instructions that would leave this device for the host
    #[arg(long, value_enum, default_value = "cpu")]
    device: DeviceName,
    /// Size the scratch for this many threads
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: u16,
    /// Print the graph that will run on the device, after optimising
    #[arg(long, conflicts_with = "json")]
    optimized: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct MethodReport {
    name: String,
    inputs: Vec<PortReport>,
    outputs: Vec<PortReport>,
    instructions: usize,
    operators: Vec<String>,
    missing: Vec<String>,
    /// Unknown while anything is missing or delegated, like the scratch.
    host_instructions: Option<Vec<HostInstruction>>,
    arena_bytes: usize,
    slot_bytes: usize,
    minimum_scratch_bytes: Option<usize>,
    preferred_scratch_bytes: Option<usize>,
    /// Why the scratch is unknown although nothing is missing.
    scratch_unknown: Option<String>,
}

#[derive(Serialize)]
struct HostInstruction {
    index: usize,
    operator: &'static str,
}

#[derive(Serialize)]
struct PortReport {
    description: String,
    dtype: Option<&'static str>,
    shape: Option<Vec<usize>>,
    dim_order: Option<Vec<u8>>,
    dynamic: bool,
    unplanned: bool,
    /// What a constant method returns, as it is printed.
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<String>,
}

pub fn run(options: &Options, stdout: &mut dyn Write) -> Result<()> {
    let registry = rushlight::registry();
    let pool = ThreadPool::new(options.threads.into())?;
    if options.optimized {
        let graphs = options.files.open(|program| optimized_graphs(&program, &registry, options.device.into()))?;
        return Ok(write!(stdout, "{graphs}")?);
    }
    let methods = options.files.open(|program| {
        let report = |method: rushlight::Result<_>| {
            MethodReport::new(&program, &method?, &registry, &pool, options.device.into())
        };
        program
            .methods()
            .map(report)
            .collect::<Result<Vec<_>>>()
            .with_context(|| options.files.model.display().to_string())
    })?;
    if options.json {
        return Ok(writeln!(stdout, "{}", serde_json::json!({ "methods": methods }))?);
    }
    methods.iter().try_for_each(|method| method.print(stdout))
}

fn optimized_graphs<'p>(program: &Program<'p>, registry: &Registry<'p>, device: Device) -> Result<String> {
    ensure!(device == Device::Cpu || cfg!(feature = "cuda"), "this build has no {device} support");
    let methods = program.methods().collect::<rushlight::Result<Vec<_>>>()?;
    for method in &methods {
        let missing = rushlight::missing(method, registry)?;
        ensure!(missing.is_empty(), "method {} lacks {}", method.name(), missing.join(", "));
    }
    let text = RefCell::new(String::new());
    let print =
        |step: &str, graph: &Graph<'_>| text.borrow_mut().extend((step == graph::LAST_STEP).then(|| graph.to_string()));
    let options = graph::Options { memory_limit: DEFAULT_MEMORY_LIMIT, observe: &print, ..Default::default() };
    graph::compile(&methods, registry, target(device), graph::passes::PIPELINE, &options)?;
    Ok(text.into_inner())
}

/// Those of the optimised method, which is what runs, unless compiling fails.
fn left_to_host<'p>(
    method: &Method<'p>,
    registry: &Registry<'p>,
    device: Device,
) -> Result<Vec<(usize, &'static str)>> {
    if device == Device::Cpu {
        return Ok(Vec::new());
    }
    let options = graph::Options { memory_limit: DEFAULT_MEMORY_LIMIT, ..Default::default() };
    let Ok(output) =
        graph::compile(std::slice::from_ref(method), registry, target(device), graph::passes::PIPELINE, &options)
    else {
        return host_instructions(device, method);
    };
    let constants = output.constants();
    host_instructions(device, &Program::parse(output.file())?.with_constants(&constants).method(method.name())?)
}

impl MethodReport {
    fn new<'p>(
        program: &Program<'p>,
        method: &Method<'p>,
        registry: &Registry<'p>,
        pool: &ThreadPool,
        device: Device,
    ) -> Result<Self> {
        let missing = rushlight::missing(method, registry)?;
        // These describe the file's own instructions, and a delegate's have yet to be made.
        let runs_as_stored = missing.is_empty() && method.plan().delegates.len() == 0;
        let scratch = runs_as_stored.then(|| {
            let slots = &mut vec![MaybeUninit::uninit(); method.slot_bytes()];
            method.scratch_size(registry, &mut rushlight::Context::new().with_parallel(pool), slots)
        });
        let (scratch, scratch_unknown) = match scratch {
            Some(Err(error)) if error.kind() == ErrorKind::Limit => (None, Some(error.to_string())),
            other => (other.transpose()?, None),
        };
        let mut outputs: Vec<_> = method.outputs().map(PortReport::new).collect();
        if let Some(values) = constant_values(program, method, registry) {
            outputs.iter_mut().zip(values).for_each(|(output, value)| output.value = value);
        }
        let on_host = missing.is_empty().then(|| left_to_host(method, registry, device)).transpose()?;
        let on_host = on_host.map(|all| all.into_iter().map(|(index, operator)| HostInstruction { index, operator }));
        let operator = |(name, overload): (&str, &str)| [name, overload].join(".").trim_end_matches('.').to_owned();
        Ok(Self {
            name: method.name().into(),
            inputs: method.inputs().map(PortReport::new).collect(),
            outputs,
            instructions: method.instruction_count(),
            operators: method.operators().map(operator).collect(),
            missing,
            host_instructions: on_host.map(Iterator::collect),
            arena_bytes: method.arena_bytes(),
            slot_bytes: method.slot_bytes(),
            minimum_scratch_bytes: scratch.map(|size| size.minimum()),
            preferred_scratch_bytes: scratch.map(|size| size.preferred()),
            scratch_unknown,
        })
    }

    fn print(&self, stdout: &mut dyn Write) -> Result<()> {
        writeln!(stdout, "method {}", self.name)?;
        let mut line = |label: &str, text: &str| writeln!(stdout, "  {label:14}{text}");
        for (kind, ports) in [("input", &self.inputs), ("output", &self.outputs)] {
            for (position, port) in ports.iter().enumerate() {
                let place = if port.unplanned { ", in the caller's memory" } else { "" };
                let value = port.value.as_ref().map(|value| format!(" = {value}")).unwrap_or_default();
                line(&format!("{kind}{position}"), &format!("{}{value}{place}", port.description))?;
            }
        }
        line("instructions", &self.instructions.to_string())?;
        self.operators.iter().try_for_each(|operator| line("operator", operator))?;
        self.missing.iter().try_for_each(|item| line("MISSING", item))?;
        for HostInstruction { index, operator } in self.host_instructions.iter().flatten() {
            line("on the host", &format!("instruction {index}, {operator}"))?;
        }
        line("arena", &format!("{} bytes", self.arena_bytes))?;
        line("slots", &format!("{} bytes", self.slot_bytes))?;
        if let (Some(minimum), Some(preferred)) = (self.minimum_scratch_bytes, self.preferred_scratch_bytes) {
            line("scratch", &format!("{minimum} bytes, or {preferred} for full speed"))?;
        }
        self.scratch_unknown.iter().try_for_each(|reason| line("scratch", &format!("unknown: {reason}")))?;
        Ok(())
    }
}

/// The outputs of a method that takes nothing and does nothing, unless it needs much memory to say so.
fn constant_values<'p>(
    program: &Program<'p>,
    method: &Method<'p>,
    registry: &Registry<'p>,
) -> Option<Vec<Option<String>>> {
    const MOST_BYTES: usize = 64 << 20;
    if method.instruction_count() > 0 || method.inputs().len() > 0 {
        return None;
    }
    let value = |outputs: &Outputs<'_>, position| match outputs.tensor(position) {
        Ok(tensor) => Some(print::elements(&tensor).to_string()),
        Err(_) => match outputs.scalar(position) {
            Some(number) => Some(print::number(DType::F64, number)),
            None => outputs.str(position).map(|text| format!("{text:?}")),
        },
    };
    let builder = Model::builder(program, registry).method(method.name()).optimize(false).memory_limit(MOST_BYTES);
    let values = |outputs: Outputs<'_>| (0..outputs.len()).map(|position| value(&outputs, position)).collect();
    builder.build().ok()?.run_with(&[], None, values).ok()
}

impl PortReport {
    fn new(port: Port<'_>) -> Self {
        let meta = port.meta();
        Self {
            description: port.to_string(),
            dtype: meta.map(|meta| meta.dtype().name()),
            shape: meta.map(|meta| meta.shape().into()),
            dim_order: meta.map(|meta| meta.dim_order().into()),
            dynamic: port.is_dynamic(),
            unplanned: port.is_unplanned(),
            value: None,
        }
    }
}
