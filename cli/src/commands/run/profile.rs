//! `rushlight run --profile`

use std::collections::BTreeMap;
use std::io::Write;
use std::time::{Duration, Instant};

use anyhow::Result;
use rushlight::{Instruction, Observer};

/// Calls and time, by operator.
#[derive(Default)]
pub struct Profile {
    /// The instructions that leave the GPU for the host.
    pub on_host: Vec<(usize, &'static str)>,
    started: Option<Instant>,
    operators: BTreeMap<&'static str, (usize, Duration)>,
}

impl Observer for Profile {
    fn before(&mut self, _: &Instruction<'_>) {
        self.started = Some(Instant::now());
    }

    fn after(&mut self, instruction: &Instruction<'_>) {
        if let (Some(started), Some(kernel)) = (self.started, instruction.kernel()) {
            let elapsed = started.elapsed();
            let (calls, time) = self.operators.entry(kernel.name()).or_default();
            (*calls, *time) = (*calls + 1, *time + elapsed);
        }
    }
}

impl Profile {
    /// A table of the means over `runs`, the slowest operator first.
    pub fn print(&self, runs: usize, to: &mut dyn Write) -> Result<()> {
        let mut rows: Vec<_> = self.operators.iter().collect();
        rows.sort_by_key(|(_, (_, time))| std::cmp::Reverse(*time));
        let total: Duration = rows.iter().map(|(_, (_, time))| *time).sum();
        writeln!(to, "{:>12} {:>6} {:>6}  operator", "µs", "%", "calls")?;
        for (name, (calls, time)) in rows {
            let (micros, share) = (time.as_secs_f64() * 1e6 / runs as f64, 100.0 * time.div_duration_f64(total));
            writeln!(to, "{micros:12.1} {share:6.1} {:6}  {name}", calls / runs)?;
        }
        writeln!(to, "{:12.1} {:6} {:6}  total", total.as_secs_f64() * 1e6 / runs as f64, "", "")?;
        for (index, operator) in &self.on_host {
            writeln!(to, "on the host: instruction {index}, {operator}")?;
        }
        Ok(())
    }
}
