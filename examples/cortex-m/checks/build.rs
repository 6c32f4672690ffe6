//! Generates the checks' kernel tables, and lists of the test programs, interpreted and compiled, with their samples.

use std::collections::BTreeSet;
use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

use rushlight::DType;
use rushlight_codegen::Table;
use rushlight_compile::{Compiler, Module, Port};

const PROGRAMS: &str = "../../../tests/programs/data";

/// The interpreter runs no delegate.
const ONLY_COMPILED: [&str; 2] = ["../../../tests/programs/xnnpack_data", "../../../compile/tests/data"];

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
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

    Compiler::new(format!("{PROGRAMS}/kws_cortex_m/model.pte")).write("kws.rs")?;

    let mut fixtures = Fixture::all_in(PROGRAMS)?;
    let interpreted = fixtures.iter().map(Fixture::interpreted).collect::<Result<String>>()?;
    for parent in ONLY_COMPILED {
        fixtures.extend(Fixture::all_in(parent)?);
    }
    let compiled = fixtures.iter().map(Fixture::compiled).collect::<Result<String>>()?;
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("programs.rs"), format!("&[\n{interpreted}]\n"))?;
    fs::write(out.join("compiled.rs"), format!("&[\n{compiled}]\n"))?;

    for binary in ["convolutions", "core_cases", "programs", "runtime_size"] {
        println!("cargo::rustc-link-arg-bin={binary}=-Tlink.x");
    }
    println!("cargo::rustc-link-arg=-Tdefmt.x");
    // Identical functions, and strings that end others, are stored once.
    println!("cargo::rustc-link-arg=--icf=all");
    println!("cargo::rustc-link-arg=-O2");
    Ok(())
}

/// A test program's folder.
struct Fixture {
    name: String,
    folder: PathBuf,
    manifest: serde_json::Value,
}

impl Fixture {
    /// All but those that must be refused.
    fn all_in(parent: &str) -> Result<Vec<Self>> {
        println!("cargo::rerun-if-changed={parent}");
        let mut all = Vec::new();
        for entry in fs::read_dir(parent)? {
            let folder = entry?.path().canonicalize()?;
            let manifest: serde_json::Value = serde_json::from_slice(&fs::read(folder.join("manifest.json"))?)?;
            let name = folder.iter().skip(folder.iter().count() - 2).map(|part| part.to_string_lossy());
            if manifest.get("must_refuse").is_none() {
                all.push(Self { name: name.collect::<Vec<_>>().join("_"), folder, manifest });
            }
        }
        all.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(all)
    }

    /// Each sample's folder and method.
    fn calls(&self) -> impl Iterator<Item = (&String, &str)> {
        let samples = self.manifest["samples"].as_object().into_iter().flatten();
        samples.map(|(sample, method)| (sample, method.as_str().unwrap_or_default()))
    }

    fn data_file(&self) -> Option<PathBuf> {
        self.manifest["data"].as_str().map(|file| self.folder.join(file))
    }

    /// The fields `name`, `tolerance` and `samples`.
    fn common_fields(&self) -> Result<String> {
        let mut samples = String::new();
        for (sample, method) in self.calls() {
            let [inputs, outputs] = ["input", "output"].map(|stem| {
                let paths = (0..).map(|position| self.folder.join(sample).join(format!("{stem}{position}.npy")));
                paths.take_while(|path| path.exists()).map(|path| stored(&path)).collect::<Result<String>>()
            });
            samples += &format!("Sample {{ method: {method:?}, inputs: &[{}], outputs: &[{}] }},\n", inputs?, outputs?);
        }
        let [rtol, atol] = ["rtol", "atol"].map(|key| self.manifest[key].as_f64().unwrap_or(0.0));
        let name = &self.name;
        Ok(format!("name: {name:?}, tolerance: Tolerance {{ rtol: {rtol:?}, atol: {atol:?} }}, samples: &[{samples}]"))
    }

    /// Its item in the interpreter's list, unless it can't state its memory.
    fn interpreted(&self) -> Result<String> {
        if self.folder.ends_with("unbounded_scratch") {
            return Ok(String::new());
        }
        let file = format!("program_{}.rs", self.name);
        Table::new().write_program(self.folder.join("model.pte"), rushlight::KERNELS, &file)?;
        let data = self.data_file().map(|path| format!("&Aligned(*include_bytes!({path:?})).0")).unwrap_or_default();
        Ok(format!(
            "{{
    mod program {{ include!({file:?}); }}
    Fixture {{
        program: program::PROGRAM, kernels: program::KERNELS, data: &[{data}],
        sizes: [program::ARENA_BYTES, program::SLOT_BYTES, program::SCRATCH_BYTES], {fields}
    }}
}},\n",
            fields = self.common_fields()?,
        ))
    }

    /// Its item in the compiler's list, if it compiles. The compiler's own tests pin which programs do.
    fn compiled(&self) -> Result<String> {
        let compiler = self.data_file().iter().fold(Compiler::new(self.folder.join("model.pte")), Compiler::data);
        let mut arenas = String::new();
        let mut arms = String::new();
        for method in self.calls().map(|(_, method)| method).collect::<BTreeSet<_>>() {
            let file = format!("compiled_{}_{method}.rs", self.name);
            let Ok(module) = compiler.clone().method(method).write(&file) else { return Ok(String::new()) };
            arenas +=
                &format!("mod {method} {{ include!({file:?}); }} let {method}_arena = &mut {method}::Arena::new();\n");
            arms += &format!(
                "{method:?} => {{ use {method} as model; let arena = &mut *{method}_arena; {} }}\n",
                check(&module)
            );
        }
        Ok(format!(
            "Compiled {{
    check: |this| {{
        {arenas}
        let mut matches = true;
        let mut shared_state = None;
        for sample in this.samples {{
            match sample.method {{ {arms} _ => matches = false }}
        }}
        Ok(matches)
    }},
    {fields}
}},\n",
            fields = self.common_fields()?,
        ))
    }
}

/// The statements that run one sample through a module.
fn check(module: &Module) -> String {
    let position = |port: &Port| port.name().trim_start_matches(char::is_alphabetic).to_owned();
    let fill = |port: &Port| {
        format!("fill(arena.input{0}(), &model::INPUT{0}_DIM_ORDER, &sample.inputs[{0}])?;", position(port))
    };
    let compare = |port: &Port| {
        format!(
            "let got = tensor(arena.output{0}(), DType::{1:?}, &model::OUTPUT{0}_SHAPE, &model::OUTPUT{0}_DIM_ORDER)?;
            matches &= this.tolerance.allows(&got, &sample.outputs[{0}].tensor()?)?;",
            position(port),
            port.meta().dtype(),
        )
    };
    format!(
        "*arena.shared_state() = shared_state.unwrap_or(*arena.shared_state());
        {fills}
        matches &= arena.run().inspect_err(|error| defmt::error!(\"{{}}\", error)).is_ok();
        matches &= sample.outputs.len() == {outputs};
        {comparisons}
        shared_state = Some(*arena.shared_state());",
        fills = module.inputs().iter().map(fill).collect::<String>(),
        outputs = module.outputs().len(),
        comparisons = module.outputs().iter().map(compare).collect::<String>(),
    )
}

/// A version 1 `.npy` file, as a `Stored`.
fn stored(path: &Path) -> Result<String> {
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
