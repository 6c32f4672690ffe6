//! The keyword spotter with int8 inputs and outputs, filled in place and timed layer by layer.

#![no_std]
#![no_main]

use cortex_m::peripheral::SYST;
use rushlight_cortex_m::{count_instructions, finish};

mod kws {
    include!(concat!(env!("OUT_DIR"), "/kws_int8_io.rs"));
}

static FEATURES: [f32; 490] = include!(concat!(env!("OUT_DIR"), "/kws_input0.rs"));
static SCORES: [f32; 12] = include!(concat!(env!("OUT_DIR"), "/kws_output0.rs"));

#[cortex_m_rt::entry]
fn main() -> ! {
    static mut ARENA: kws::Arena = kws::Arena::new();

    let mut timer = defmt::unwrap!(cortex_m::Peripherals::take()).SYST;
    finish(Ok(defmt::unwrap!(spot(ARENA, &mut timer))))
}

fn spot(arena: &mut kws::Arena, timer: &mut SYST) -> Result<bool, kws::Error> {
    // A device's front end would write each feature here as it works it out.
    for (slot, feature) in arena.input0().iter_mut().zip(&FEATURES) {
        *slot = (libm::roundevenf(feature / kws::INPUT0_SCALE) + f32::from(kws::INPUT0_ZERO_POINT)) as i8;
    }

    let mut layer = 0;
    while let Some(name) = kws::LAYERS.get(layer) {
        let (next, instructions) = count_instructions(timer, || arena.run_layer(layer));
        defmt::println!("{=str}: {=u32}", name, instructions);
        layer = next?;
    }

    let real = |&score: &i8| (f32::from(score) - f32::from(kws::OUTPUT0_ZERO_POINT)) * kws::OUTPUT0_SCALE;
    Ok(arena.output0().iter().map(real).eq(SCORES))
}
