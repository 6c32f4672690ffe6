//! Holds each instruction set that the core has to the portable loops, and those to the layers' definitions.

#![no_std]
#![no_main]

#[path = "../../../../kernels-micro/tests/layers/cases.rs"]
mod cases;

use core::fmt::{self, Write};

use rushlight_kernels_micro::{self as micro, Microkernels};

struct Console;

impl Write for Console {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        text.bytes()
            .for_each(|byte| board::print(core::ffi::CStr::from_bytes_until_nul(&[byte, 0]).unwrap_or_default()));
        Ok(())
    }
}

fn failures<K: Microkernels>() -> usize {
    let mut failures = 0;
    for (name, case) in cases::all::<K>() {
        let failed = (0..cases::SEEDS).find(|&seed| !case(&mut cases::Random::new(seed)));
        failures += usize::from(failed.is_some());
        _ = match failed {
            Some(seed) => writeln!(Console, "{:?} {name}: WRONG with seed {seed}", K::ISA),
            None => writeln!(Console, "{:?} {name}: {} cases agree", K::ISA, cases::SEEDS),
        };
    }
    failures
}

#[unsafe(no_mangle)]
extern "C" fn main() -> usize {
    let failures = cfg_select! {
        isa = "helium" => failures::<micro::Helium>() + failures::<micro::Dsp>(),
        isa = "dsp" => failures::<micro::Dsp>(),
        _ => failures::<micro::Portable>(),
    };
    usize::from(failures > 0)
}
