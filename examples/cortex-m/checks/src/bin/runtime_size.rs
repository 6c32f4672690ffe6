//! The reader, the executor and the registry with no kernels, to be measured. The compiler can't see their inputs.

#![no_std]
#![no_main]

use core::hint::black_box;

use rushlight::{Context, Program, Registry, Result};
use rushlight_cortex_m::finish;

#[cortex_m_rt::entry]
fn main() -> ! {
    // No bytes are no program.
    finish(Ok(black_box(run()).is_err()))
}

fn run() -> Result<usize> {
    let mut registry = Registry::new();
    black_box(&mut registry).add_table(black_box(&[]))?;
    let method = Program::parse(black_box(&[]))?.method(black_box("forward"))?;
    let mut executor = method.load(&registry, black_box(&mut []), black_box(&mut []))?;
    let mut context = Context::new();
    let outputs = executor.run(black_box(&mut context), black_box(&[]), black_box(&mut []))?;
    Ok(black_box(&outputs.tensor(black_box(0))?).numel())
}
