//! Finds the target's M-profile extensions, and tells the crates that depend on this one.
//!
//! Stable Rust reports neither `dsp` nor `mve` as a target feature, so this asks the assembler for an instruction of each.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let target = env::var("TARGET").unwrap_or_default();
    let is_m_profile = target.starts_with("thumbv7em-") || target.starts_with("thumbv8m.main-");
    let dsp = is_m_profile && assembles(&target, "smlad r0, r0, r0, r0")?;
    // Start-up code turns the vector unit on only for a hard-float target.
    let helium = dsp && target.ends_with("hf") && assembles(&target, "vmladava.s8 r0, q0, q1")?;
    let helium_float = helium && assembles(&target, "vmul.f32 q0, q0, r0")?;
    for (name, holds) in [("dsp", dsp), ("helium", helium), ("helium_float", helium_float)] {
        println!("cargo::rustc-check-cfg=cfg({name})");
        if holds {
            println!("cargo::rustc-cfg={name}");
        }
    }
    let isa = match (helium, dsp) {
        (true, _) => "helium",
        (_, true) => "dsp",
        _ => "portable",
    };
    println!("cargo::metadata=ISA={isa}");
    Ok(())
}

/// Whether the target has `instruction`, under the flags of this build.
fn assembles(target: &str, instruction: &str) -> io::Result<bool> {
    let folder = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default());
    let source =
        format!("#![no_std] #[unsafe(no_mangle)] fn probe() {{ unsafe {{ core::arch::asm!({instruction:?}) }} }}");
    fs::write(folder.join("probe.rs"), source)?;
    let flags = env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
    let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()));
    rustc.args(flags.split('\x1f').filter(|flag| !flag.is_empty()));
    rustc.args(["--edition=2024", "--crate-type=lib", "--emit=obj", "--cap-lints=allow", "-Clinker-plugin-lto=no"]);
    rustc.args(["--target", target, "--out-dir"]).arg(&folder).arg(folder.join("probe.rs"));
    Ok(rustc.output()?.status.success())
}
