//! Reads a handwritten digit with `Model`, which owns its memory, and outlives a heap that is too full for it.

#![no_std]
#![no_main]

extern crate alloc;

use alloc::vec::Vec;
use core::hint::black_box;

use embedded_alloc::LlffHeap;
use rushlight::{Model, ModelError, Program, Registry, Tensor};
use rushlight_cortex_m::finish;

#[allow(dead_code, reason = "`Model` sizes its own buffers")]
mod digits {
    include!(concat!(env!("OUT_DIR"), "/digits_program.rs"));
}

/// An image of 8 by 8 pixels, and the scores that PyTorch gives it.
static IMAGE: [f32; 64] = include!(concat!(env!("OUT_DIR"), "/digits_input0.rs"));
static SCORES: [f32; 10] = include!(concat!(env!("OUT_DIR"), "/digits_output0.rs"));

const HEAP_BYTES: usize = 128 * 1024;

#[global_allocator]
static HEAP: LlffHeap = LlffHeap::empty();

#[cortex_m_rt::entry]
fn main() -> ! {
    // SAFETY: this runs once, before anything is allocated.
    unsafe {
        embedded_alloc::init!(HEAP, HEAP_BYTES);
    }

    let ballast = black_box(Vec::<u8>::with_capacity(HEAP_BYTES - 1024));
    let Err(refusal) = read_digit() else { finish(Ok(false)) };
    defmt::info!("with 1 KiB of heap: {}", refusal.error());
    drop(ballast);

    finish(read_digit().map_err(|failure| *failure.error()))
}

fn read_digit() -> Result<bool, ModelError> {
    let mut registry = Registry::new();
    registry.add_table(digits::KERNELS)?;
    let mut model = Model::builder(&Program::parse(digits::PROGRAM)?, &registry).build()?;
    let outputs = model.run(&[Tensor::new(&IMAGE, &[1, 1, 8, 8])?])?;
    let scores = outputs[0].tensor()?.data::<f32>()?;
    defmt::info!("scores: {}", scores);
    Ok(scores.len() == SCORES.len() && scores.iter().zip(SCORES).all(|(got, want)| (got - want).abs() < 1e-4))
}
