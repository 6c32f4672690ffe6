//! Compiles the keyword spotter, and generates the kernel tables of the binaries that interpret a program.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

use rushlight_codegen::Table;
use rushlight_compile::Compiler;

const PROGRAMS: &str = "../../tests/programs/data";

const CORE_OPERATORS: [&str; 9] = [
    "aten::index_select.out",
    "aten::mode.values",
    "aten::nonzero.out",
    "aten::nonzero_static.out",
    "aten::repeat.out",
    "aten::repeat_interleave.Tensor_out",
    "rushlight::repeat_interleave.self_Tensor_out",
    "rushlight::repeat_interleave.self_int_out",
    "rushlight::repeat_interleave_backward.out",
];

fn main() -> Result<(), Box<dyn Error>> {
    let kws = Compiler::new(format!("{PROGRAMS}/kws_cortex_m/model.pte"));
    kws.write("kws.rs")?;
    kws.int8_io(true).write("kws_int8_io.rs")?;

    let out = PathBuf::from(env::var("OUT_DIR")?);
    for (name, folder) in [("kws", "kws_cortex_m"), ("digits", "digits")] {
        Table::new().write_program(
            format!("{PROGRAMS}/{folder}/model.pte"),
            rushlight::KERNELS,
            &format!("{name}_program.rs"),
        )?;
        for port in ["input0", "output0"] {
            fs::write(
                out.join(format!("{name}_{port}.rs")),
                floats(&format!("{PROGRAMS}/{folder}/sample0/{port}.npy"))?,
            )?;
        }
    }

    let in_integers = |table: Table, name| table.operator_in(name, &["int32", "int64"]);
    CORE_OPERATORS.into_iter().fold(Table::new(), in_integers).write("operators.rs")?;

    println!("cargo::rerun-if-changed=memory.x");
    println!("cargo::rustc-link-search={}", env::var("CARGO_MANIFEST_DIR")?);
    println!("cargo::rustc-link-arg=-Tlink.x");
    println!("cargo::rustc-link-arg=-Tdefmt.x");
    // Identical functions, and strings that end others, are stored once.
    println!("cargo::rustc-link-arg=--icf=all");
    println!("cargo::rustc-link-arg=-O2");
    Ok(())
}

/// A version 1 `.npy` file of float32, as a Rust array.
fn floats(path: &str) -> std::io::Result<String> {
    println!("cargo::rerun-if-changed={path}");
    let file = fs::read(path)?;
    let data = &file[10 + usize::from(u16::from_le_bytes([file[8], file[9]]))..];
    Ok(format!("{:?}", data.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect::<Vec<_>>()))
}
