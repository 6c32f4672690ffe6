//! `rushlight run --profile`

use std::collections::BTreeMap;
use std::io::Write;
use std::time::{Duration, Instant};

use anyhow::Result;
use rushlight::{Instruction, Observer};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Rows {
    /// The slowest operator first
    Operators,
    /// Each instruction in order, with its tensors
    Nodes,
}

/// Calls and time, by instruction.
#[derive(Default)]
pub struct Profile {
    /// The instructions that leave the GPU for the host.
    pub on_host: Vec<(usize, &'static str)>,
    methods: Vec<String>,
    /// The position in `methods` of the one that is running.
    method: usize,
    started: Option<Instant>,
    /// By method and index.
    nodes: BTreeMap<(usize, usize), Node>,
}

struct Node {
    operator: &'static str,
    /// With the shapes of its first call.
    description: String,
    cost: Cost,
}

#[derive(Clone, Copy, Default)]
struct Cost {
    calls: usize,
    time: Duration,
}

impl Observer for Profile {
    fn before(&mut self, _: &Instruction<'_>) {
        self.started = Some(Instant::now());
    }

    fn after(&mut self, instruction: &Instruction<'_>) {
        if let (Some(started), Some(kernel)) = (self.started, instruction.kernel()) {
            let time = started.elapsed();
            let new = || Node { operator: kernel.name(), description: instruction.to_string(), cost: Cost::default() };
            self.nodes.entry((self.method, instruction.index())).or_insert_with(new).cost.add(Cost { calls: 1, time });
        }
    }
}

impl Cost {
    fn add(&mut self, other: Self) {
        self.calls += other.calls;
        self.time += other.time;
    }
}

impl Profile {
    /// Notes that `method` runs next. Returns whether that is its first time.
    pub fn start(&mut self, method: &str) -> bool {
        let known = self.methods.iter().position(|name| name == method);
        self.method = known.unwrap_or(self.methods.len());
        self.methods.extend(known.is_none().then(|| method.to_owned()));
        known.is_none()
    }

    /// A table of the means over `runs`.
    pub fn print(&self, rows: Rows, runs: usize, to: &mut dyn Write) -> Result<()> {
        let (heading, rows) = match rows {
            Rows::Operators => ("operator", self.by_operator()),
            Rows::Nodes => ("node", self.by_node()),
        };
        let total: Duration = rows.iter().map(|(_, cost)| cost.time).sum();
        let micros = |time: Duration| time.as_secs_f64() * 1e6 / runs as f64;
        writeln!(to, "{:>12} {:>6} {:>6}  {heading}", "µs", "%", "calls")?;
        for (label, Cost { calls, time }) in rows {
            let share = 100.0 * time.div_duration_f64(total);
            writeln!(to, "{:12.1} {share:6.1} {:6}  {label}", micros(time), calls.div_ceil(runs))?;
        }
        writeln!(to, "{:12.1} {:6} {:6}  total", micros(total), "", "")?;
        for (index, operator) in &self.on_host {
            writeln!(to, "on the host: instruction {index}, {operator}")?;
        }
        Ok(())
    }

    fn by_operator(&self) -> Vec<(String, Cost)> {
        let mut costs = BTreeMap::<_, Cost>::new();
        self.nodes.values().for_each(|node| costs.entry(node.operator).or_default().add(node.cost));
        let mut rows: Vec<_> = costs.into_iter().map(|(operator, cost)| (operator.to_owned(), cost)).collect();
        rows.sort_by_key(|(_, cost)| std::cmp::Reverse(cost.time));
        rows
    }

    fn by_node(&self) -> Vec<(String, Cost)> {
        let row = |(&(method, index), node): (&(usize, usize), &Node)| {
            let method = if self.methods.len() > 1 { format!("{} ", self.methods[method]) } else { String::new() };
            (format!("{method}{index}: {}", node.description), node.cost)
        };
        self.nodes.iter().map(row).collect()
    }
}
