//! A keyword spotter that was compiled ahead of time: no parser, no interpreter and no allocator.

#![no_std]
#![no_main]

use rushlight_cortex_m::{count_instructions, finish, ram_bytes};

mod kws {
    include!(concat!(env!("OUT_DIR"), "/kws.rs"));
}

/// One second of sound, as 49 frames of 10 features, and the scores that PyTorch gives it.
static FEATURES: kws::Input0 = include!(concat!(env!("OUT_DIR"), "/kws_input0.rs"));
static SCORES: kws::Output0 = include!(concat!(env!("OUT_DIR"), "/kws_output0.rs"));

#[cortex_m_rt::entry]
fn main() -> ! {
    static mut ARENA: kws::Arena = kws::Arena::new();

    let mut timer = defmt::unwrap!(cortex_m::Peripherals::take()).SYST;
    let (scores, instructions) = count_instructions(&mut timer, || defmt::unwrap!(kws::run(ARENA, &FEATURES)));
    defmt::info!("scores: {}", scores);
    defmt::println!("instructions: {=u32}", instructions);
    defmt::println!("ram_bytes: {=usize}", ram_bytes());
    defmt::println!("sample_bytes: {=usize}", size_of_val(&FEATURES) + size_of_val(&SCORES));
    finish(Ok(*scores == SCORES))
}
