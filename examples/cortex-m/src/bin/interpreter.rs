//! The keyword spotter in the interpreter, which reads the program in place, in static buffers, with no allocator.

#![no_std]
#![no_main]

use core::mem::MaybeUninit;

use cortex_m::peripheral::SYST;
use rushlight::{Context, Executor, Program, Registry, Result, Tensor};
use rushlight_cortex_m::{count_instructions, finish, ram_bytes};

mod kws {
    include!(concat!(env!("OUT_DIR"), "/kws_program.rs"));
}

/// One second of sound, as 49 frames of 10 features, and the scores that PyTorch gives it.
static FEATURES: [f32; 490] = include!(concat!(env!("OUT_DIR"), "/kws_input0.rs"));
static SCORES: [f32; 12] = include!(concat!(env!("OUT_DIR"), "/kws_output0.rs"));

#[repr(align(16))]
struct Arena([u8; kws::ARENA_BYTES]);

#[cortex_m_rt::entry]
fn main() -> ! {
    static mut ARENA: Arena = Arena([0; _]);
    static mut SLOTS: [MaybeUninit<u8>; kws::SLOT_BYTES] = [MaybeUninit::uninit(); _];
    static mut SCRATCH: [u8; kws::SCRATCH_BYTES] = [0; _];

    let mut timer = defmt::unwrap!(cortex_m::Peripherals::take()).SYST;
    finish(match &mut load(&mut ARENA.0, SLOTS) {
        Ok(executor) => spot(executor, SCRATCH, &mut timer),
        Err(error) => Err(*error),
    })
}

/// Out of line, so that its stack is free again for the run.
#[inline(never)]
fn load<'m>(arena: &'m mut [u8], slots: &'m mut [MaybeUninit<u8>]) -> Result<Executor<'m>> {
    let mut registry = Registry::new();
    registry.add_table(kws::KERNELS)?;
    let method = Program::parse(kws::PROGRAM)?.method("forward")?;
    method.load(&registry, arena, slots)
}

fn spot(executor: &mut Executor<'_>, scratch: &mut [u8], timer: &mut SYST) -> Result<bool> {
    let features = Tensor::new(&FEATURES, &[1, 1, 49, 10])?;
    let context = &mut Context::new().with_scratch(scratch);
    let inputs = [(&features).into()];
    let (outputs, instructions) = count_instructions(timer, || executor.run(context, &inputs, &mut []));
    let scores = outputs?.tensor(0)?.data::<f32>()?;
    defmt::info!("scores: {}", scores);
    defmt::println!("instructions: {=u32}", instructions);
    defmt::println!("ram_bytes: {=usize}", ram_bytes());
    defmt::println!("sample_bytes: {=usize}", size_of_val(&FEATURES) + size_of_val(&SCORES));
    Ok(scores == SCORES)
}
