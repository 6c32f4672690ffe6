//! What the compiler makes of the repository's programs. `.ci/firmware` runs the results, under QEMU.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use rushlight::{ModelFile, Program};
use rushlight_compile::{Compiler, Error, Module, Package};

const PROGRAMS: &str = "../tests/programs";
const M4: &str = "thumbv7em-none-eabihf";

fn folder(name: &str) -> PathBuf {
    Path::new(PROGRAMS).join("data").join(name)
}

fn compiler(name: &str) -> Compiler {
    Compiler::new(folder(name).join("model.pte"))
}

fn compile(compiler: &Compiler, package: &Package) -> Result<Module, Error> {
    compiler.write_package(package, tempfile::tempdir().unwrap())
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

/// How many layers there are of each kind.
fn layers(module: &Module) -> String {
    let mut counts = BTreeMap::<&str, usize>::new();
    module.layers().for_each(|layer| *counts.entry(layer).or_default() += 1);
    counts.iter().map(|(layer, count)| format!("{count} {layer}")).collect::<Vec<_>>().join(", ")
}

#[test]
fn a_method_with_static_inputs_compiles_or_is_refused_by_name() {
    let mut transcript = String::new();
    for folder in ["data", "xnnpack_data"].iter().flat_map(|parent| entries(&Path::new(PROGRAMS).join(parent))) {
        let path = folder.join("model.pte");
        let data = entries(&folder).into_iter().filter(|file| file.extension().is_some_and(|it| it == "ptd"));
        let compiler = data.fold(Compiler::new(&path), Compiler::data);
        let file = ModelFile::open(&path).unwrap();
        let program = Program::parse(file.as_ref()).unwrap();
        for name in program.method_names() {
            let refusal = compile(&compiler.clone().method(name), &Package::new(M4)).err().map(|it| it.to_string());
            if program.method(name).is_ok_and(|method| method.inputs().any(|input| input.is_dynamic())) {
                assert!(refusal.unwrap().contains("has a dynamic shape"), "{}", path.display());
            } else if let Some(refusal) = refusal {
                transcript += &format!("{}\n", refusal.trim_start_matches(PROGRAMS).trim_start_matches('/'));
            }
        }
    }
    insta::assert_snapshot!(transcript);
}

#[test]
fn float32_and_every_kind_of_int8_file_reach_the_layers() {
    let shared = [
        "data/digits",
        "data/kws",
        "xnnpack_data/convolutions",
        "xnnpack_data/pools",
        "data/kws_cortex_m",
        "data/kws_int8",
        "data/digits_int8",
        "xnnpack_data/int8_per_channel",
    ];
    let folders = shared.iter().map(|it| Path::new(PROGRAMS).join(it)).chain(entries(Path::new("tests/data")));
    let describe = |folder: PathBuf| {
        let module = compile(&Compiler::new(folder.join("model.pte")), &Package::new(M4)).unwrap();
        format!("{}, in {} bytes: {}\n", folder.file_name().unwrap().display(), module.arena_bytes(), layers(&module))
    };
    insta::assert_snapshot!(folders.map(describe).collect::<String>());
}

#[test]
fn the_core_selects_the_micro_kernels() {
    let mainline = || Package::new("thumbv8m.main-none-eabihf");
    for (package, isa) in [
        (Package::new(M4), "Dsp"),
        (mainline(), "Portable"),
        (mainline().cpu("cortex-m33"), "Dsp"),
        (mainline().cpu("cortex-m55"), "Helium"),
        (Package::new("thumbv8m.main-none-eabi").cpu("cortex-m55"), "Dsp"),
        (Package::new("riscv32imac-unknown-none-elf"), "Portable"),
    ] {
        let module = compile(&compiler("kws_cortex_m"), &package).unwrap();
        assert!(module.layers().any(|layer| layer == format!("Convolution ({isa})")), "{package:?}");
    }
}

#[test]
fn int8_ports_replace_the_first_and_the_last_layer() {
    let [float, int8] =
        [false, true].map(|is_int8| compile(&compiler("kws_cortex_m").int8_io(is_int8), &Package::new(M4)).unwrap());
    let inner: Vec<_> = float.layers().skip(1).take(float.layers().len() - 2).collect();
    assert_eq!(int8.layers().collect::<Vec<_>>(), inner);
    assert_eq!(int8.inputs()[0].meta().nbytes(), 49 * 10);
    assert_eq!(int8.outputs()[0].quantization(), Some((1.0 / 256.0, -128)));
}

#[test]
fn a_name_from_the_file_stays_text() {
    const NAME: &str = "\";\n*/{}";
    let mut file = fs::read(folder("digits").join("model.pte")).unwrap();
    let at = file.windows(NAME.len()).position(|bytes| bytes == b"forward").unwrap();
    file[at..][..NAME.len()].copy_from_slice(NAME.as_bytes());
    let work = tempfile::tempdir().unwrap();
    let (program, out) = (work.path().join("model.pte"), work.path().join("out"));
    fs::write(&program, file).unwrap();

    Compiler::new(program).method(NAME).write_package(&Package::new(M4), &out).unwrap();
    let source = fs::read_to_string(out.join("src/model.rs")).unwrap();
    let mentions: Vec<_> = source.lines().filter(|line| line.contains("*/{}")).map(str::trim).collect();
    assert_eq!(mentions, [r#"pub const METHOD: &str = "\";\n*/{}";"#]);
    assert!(!fs::read_to_string(out.join("c/include/model.h")).unwrap().contains("*/{}"));
}

#[test]
fn mistakes_are_named() {
    let (digits, m4) = (compiler("digits"), Package::new(M4));
    let mistakes = [
        compile(&compiler("absent"), &m4),
        compile(&Compiler::new("Cargo.toml"), &m4),
        compile(&compiler("external_weights"), &m4),
        compile(&digits.clone().method("backward"), &m4),
        compile(&digits.clone().int8_io(true), &m4),
        compile(&digits, &Package::new("m4")),
        compile(&digits, &m4.clone().name("my model")),
        compile(&digits, &m4.clone().cpu("m4\"]")),
        compile(&digits, &m4.clone().source("src")),
    ];
    insta::assert_snapshot!(mistakes.map(|outcome| outcome.err().unwrap().to_string()).join("\n"));
}

#[test]
fn only_a_compiled_crate_is_overwritten() {
    let out = tempfile::tempdir().unwrap();
    let write = || compiler("digits").write_package(&Package::new(M4), &out).map(drop);
    write().and_then(|()| write()).unwrap();

    fs::remove_dir_all(out.path().join("src")).unwrap();
    assert!(write().unwrap_err().to_string().ends_with("holds another crate, which would be overwritten"));
    assert!(!out.path().join("src").exists());
}
