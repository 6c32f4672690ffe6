//! Generates the kernel table from `functions.yaml`.

use rushlight_codegen::Error;
use rushlight_codegen::internal::{Backend, Device};

fn main() -> Result<(), Error> {
    // Stable Rust does not report the `dsp` target feature, which every Armv7E-M core has.
    println!("cargo::rustc-check-cfg=cfg(arm_dsp)");
    if std::env::var("TARGET").is_ok_and(|target| target.starts_with("thumbv7em-")) {
        println!("cargo::rustc-cfg=arm_dsp");
    }
    Backend::build(Device::Cpu)
}
