//! Runs every test program against PyTorch's outputs: in the interpreter, and compiled ahead of time.

#![no_std]
#![no_main]

mod compiled;
mod interpreted;

use rushlight::{Bool, DType, Result, Tensor, f16};
use rushlight_cortex_m::finish;
use rushlight_cortex_m_checks::Stored;

struct Sample {
    method: &'static str,
    inputs: &'static [Stored],
    outputs: &'static [Stored],
}

#[derive(Clone, Copy)]
struct Tolerance {
    rtol: f64,
    atol: f64,
}

#[cortex_m_rt::entry]
fn main() -> ! {
    let interpreted = interpreted::FIXTURES.iter().map(|fixture| (fixture.name, interpreted::check(fixture)));
    let compiled = compiled::FIXTURES.iter().map(|fixture| (fixture.name, (fixture.check)(fixture)));
    let wrong = count_wrong("interpreted programs", interpreted) + count_wrong("compiled programs", compiled);
    finish(Ok(wrong == 0))
}

fn count_wrong(kind: &str, outcomes: impl ExactSizeIterator<Item = (&'static str, Result<bool>)>) -> usize {
    let count = outcomes.len();
    let mut wrong = 0;
    for (name, outcome) in outcomes.filter(|(_, outcome)| *outcome != Ok(true)) {
        defmt::error!("{=str}: {}", name, outcome);
        wrong += 1;
    }
    defmt::println!("{=usize} {=str}, {=usize} wrong", count, kind, wrong);
    wrong
}

impl Tolerance {
    fn allows(self, got: &Tensor<'_>, want: &Tensor<'_>) -> Result<bool> {
        if (got.dtype(), got.shape()) != (want.dtype(), want.shape()) {
            return Ok(false);
        }
        let mut matches = true;
        for index in 0..want.numel() {
            let (got, want) = (element(got, index)?, element(want, index)?);
            matches &= (got - want).abs() <= self.atol + self.rtol * want.abs();
        }
        Ok(matches)
    }
}

/// The element at `index` in row-major order.
fn element(tensor: &Tensor<'_>, mut index: usize) -> Result<f64> {
    let mut at = 0;
    for (dim, size) in tensor.shape().iter().enumerate().rev() {
        at += index % size * tensor.stride(dim);
        index /= size;
    }
    Ok(match tensor.dtype() {
        DType::Bool => tensor.data::<Bool>()?[at].get().into(),
        DType::I32 => tensor.data::<i32>()?[at].into(),
        DType::I64 => tensor.data::<i64>()?[at] as f64,
        DType::F16 => tensor.data::<f16>()?[at].into(),
        _ => tensor.data::<f32>()?[at].into(),
    })
}
