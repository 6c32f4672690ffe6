//! Generates the checks' kernel tables, and a list of the test programs with their samples.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

use rushlight::DType;
use rushlight_codegen::Table;

const PROGRAMS: &str = "../../../tests/programs/data";

fn main() -> Result<(), Box<dyn Error>> {
    let with = |wanted: &dyn Fn(&str) -> bool| {
        rushlight::KERNELS
            .iter()
            .map(|kernel| kernel.name())
            .filter(|name| wanted(name))
            .fold(Table::new(), Table::operator)
    };
    let core = ["::repeat", "::index_select.", "::nonzero", "::mode."];
    with(&|name| core.iter().any(|stem| name.contains(stem))).write("core.rs")?;
    // `minimum` and `maximum` are the general elementwise kernels, which are not proved free of panics.
    with(&|name| name.starts_with("cortex_m::") && !name.ends_with("imum.out")).write("cortex_m.rs")?;

    println!("cargo::rerun-if-changed={PROGRAMS}");
    let mut folders =
        fs::read_dir(PROGRAMS)?.map(|entry| entry?.path().canonicalize()).collect::<Result<Vec<_>, _>>()?;
    folders.sort();
    let programs = folders.iter().map(|folder| program(folder)).collect::<Result<String, _>>()?;
    fs::write(PathBuf::from(env::var("OUT_DIR")?).join("programs.rs"), format!("&[\n{programs}]\n"))?;

    for binary in ["convolutions", "core_cases", "programs", "runtime_size"] {
        println!("cargo::rustc-link-arg-bin={binary}=-Tlink.x");
    }
    println!("cargo::rustc-link-arg=-Tdefmt.x");
    // Identical functions, and strings that end others, are stored once.
    println!("cargo::rustc-link-arg=--icf=all");
    println!("cargo::rustc-link-arg=-O2");
    Ok(())
}

/// The `Fixture` in `folder`, unless it is one that must be refused, or can't state its memory.
fn program(folder: &Path) -> Result<String, Box<dyn Error>> {
    let manifest: serde_json::Value = serde_json::from_slice(&fs::read(folder.join("manifest.json"))?)?;
    let (None, Some(samples)) = (manifest.get("must_refuse"), manifest["samples"].as_object()) else {
        return Ok(String::new());
    };
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    if name == "unbounded_scratch" {
        return Ok(String::new());
    }
    let file = format!("program_{name}.rs");
    Table::new().write_program(folder.join("model.pte"), rushlight::KERNELS, &file)?;
    let mut listed = String::new();
    for (sample, method) in samples {
        let [inputs, outputs] = ["input", "output"].map(|stem| {
            let paths = (0..).map(|position| folder.join(sample).join(format!("{stem}{position}.npy")));
            paths.take_while(|path| path.exists()).map(|path| stored(&path)).collect::<Result<String, _>>()
        });
        listed += &format!("Sample {{ method: {method}, inputs: &[{}], outputs: &[{}] }},\n", inputs?, outputs?);
    }
    let data = manifest["data"].as_str().map(|file| format!("&Aligned(*include_bytes!({:?})).0", folder.join(file)));
    let [rtol, atol] = ["rtol", "atol"].map(|key| manifest[key].as_f64().unwrap_or(0.0));
    Ok(format!(
        "{{
    mod program {{ include!({file:?}); }}
    Fixture {{
        name: {name:?}, program: program::PROGRAM, kernels: program::KERNELS, data: &[{data}],
        sizes: [program::ARENA_BYTES, program::SLOT_BYTES, program::SCRATCH_BYTES],
        rtol: {rtol:?}, atol: {atol:?}, samples: &[{listed}],
    }}
}},\n",
        data = data.unwrap_or_default(),
    ))
}

/// A version 1 `.npy` file, as a `Stored`.
fn stored(path: &Path) -> Result<String, Box<dyn Error>> {
    let file = fs::read(path)?;
    let (header, bytes) = file[10..].split_at(u16::from_le_bytes([file[8], file[9]]).into());
    let header = str::from_utf8(header)?;
    let between = |start, end| Some(header.split_once(start)?.1.split_once(end)?.0);
    let dtype = match between("'descr': '", "'") {
        Some("|b1") => DType::Bool,
        Some("<i4") => DType::I32,
        Some("<i8") => DType::I64,
        Some("<f2") => DType::F16,
        Some("<f4") => DType::F32,
        other => return Err(format!("{}: the dtype is {other:?}", path.display()).into()),
    };
    let shape = between("'shape': (", ")").ok_or("no shape")?;
    let mut dim_order: Vec<_> = (0..shape.split(',').filter(|size| !size.trim().is_empty()).count()).collect();
    if header.contains("'fortran_order': True") {
        dim_order.reverse();
    }
    let bytes = bytes.escape_ascii();
    Ok(format!(
        "Stored {{ dtype: DType::{dtype:?}, shape: &[{shape}], dim_order: &{dim_order:?}, bytes: &Aligned(*b\"{bytes}\") }},"
    ))
}
