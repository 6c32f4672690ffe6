//! A compiled model as a crate of its own, with a C interface in its folder `c`.

use std::path::{Path, PathBuf};

use rushlight::internal::micro::Isa;
use toml_writer::ToTomlValue;

use crate::source::Runtime;
use crate::{Error, Module, Port, Result, target, write_file};

const WEIGHTS_FILE: &str = "model.weights";

/// What crate to write, and for which core.
#[derive(Clone, Debug)]
pub struct Package {
    target: String,
    cpu: Option<String>,
    name: String,
    source: PathBuf,
}

impl Package {
    /// A crate called `model`, for a target triple such as `thumbv7em-none-eabihf`.
    pub fn new(target: &str) -> Self {
        let mut source = PathBuf::from(env!("CARGO_MANIFEST_DIR"));
        source.pop();
        Self { target: target.into(), cpu: None, name: "model".into(), source }
    }

    /// Names the core as `rustc -C target-cpu` does, such as `cortex-m55`. On Armv8-M, that selects DSP or Helium.
    #[must_use]
    pub fn cpu(self, cpu: &str) -> Self {
        Self { cpu: Some(cpu.into()), ..self }
    }

    /// Names the crate, which is also the prefix of every C name.
    #[must_use]
    pub fn name(self, name: &str) -> Self {
        Self { name: name.into(), ..self }
    }

    /// Says where Rushlight's source is, if no longer where this compiler was built from.
    #[must_use]
    pub fn source(self, folder: impl AsRef<Path>) -> Self {
        Self { source: folder.as_ref().to_owned(), ..self }
    }

    /// The instruction set. It fails on a name that could not be written into source as it is.
    pub(crate) fn isa(&self) -> Result<Isa> {
        let is_word = |text: &str, marks: &str| {
            text.starts_with(|first: char| first.is_ascii_lowercase())
                && text.chars().all(|it| it.is_ascii_lowercase() || it.is_ascii_digit() || marks.contains(it))
        };
        if !is_word(&self.name, "_") {
            return Err(Error::new(format!("the name {:?} must be a lower-case identifier", self.name)));
        }
        if !is_word(&self.target, "_-.") || !self.target.contains('-') {
            return Err(Error::new(format!("{:?} is not a target triple, such as thumbv7em-none-eabihf", self.target)));
        }
        if let Some(cpu) = self.cpu.as_ref().filter(|cpu| !is_word(cpu, "_-.")) {
            return Err(Error::new(format!("{cpu:?} is not the name of a core, such as cortex-m55")));
        }
        Ok(target::of_cpu(&self.target, self.cpu.as_deref()))
    }

    pub(crate) fn write(&self, module: &Module, folder: &Path) -> Result<()> {
        let library = "//! A model that `rushlight compile` compiled.\n\n#![no_std]\n\ninclude!(\"model.rs\");\n";
        let files = [
            ("Cargo.toml", self.manifest(module.least_runtime())?),
            (".cargo/config.toml", self.cargo_config()),
            ("src/lib.rs", library.into()),
            ("src/model.rs", module.source(module.least_runtime(), WEIGHTS_FILE)),
            ("c/Cargo.toml", self.fill_in(include_str!("templates/Cargo.toml.in"))),
            ("c/src/lib.rs", self.c_library(module)),
            (&format!("c/include/{}.h", self.name), self.c_header(module)),
            ("CMakeLists.txt", self.fill_in(include_str!("templates/CMakeLists.txt.in"))),
        ];
        if folder.join("Cargo.toml").exists() && !folder.join("src").join(WEIGHTS_FILE).exists() {
            return Err(Error::new("holds another crate, which would be overwritten").about(folder.display()));
        }
        write_file(&folder.join("src").join(WEIGHTS_FILE), module.weights())?;
        files.into_iter().try_for_each(|(name, contents)| write_file(&folder.join(name), contents))
    }

    fn fill_in(&self, template: &str) -> String {
        template
            .replace("@name@", &self.name)
            .replace("@NAME@", &self.name.to_uppercase())
            .replace("@target@", &self.target)
    }

    fn manifest(&self, runtime: Runtime) -> Result<String> {
        let absent =
            || Error::new("is not Rushlight's source, which the crate depends on").about(self.source.display());
        let source = std::path::absolute(&self.source)?;
        let (dependency, path) = match runtime {
            _ if !source.join("kernels-micro/Cargo.toml").is_file() => return Err(absent()),
            Runtime::Facade => ("rushlight", source),
            Runtime::Micro => ("rushlight-kernels-micro", source.join("kernels-micro")),
        };
        let path = path.to_str().ok_or_else(|| Error::new("is not UTF-8, as Cargo needs").about(path.display()))?;
        Ok(format!(
            "[package]\nname = \"{name}\"\nedition = \"2024\"\npublish = false\n\n[dependencies]\n\
            {dependency} = {{ path = {path}, version = \"={version}\", default-features = false }}\n",
            name = self.name,
            path = path.to_toml_value(),
            version = env!("CARGO_PKG_VERSION"),
        ))
    }

    fn cargo_config(&self) -> String {
        let target = &self.target;
        let flags =
            self.cpu.as_ref().map(|cpu| format!("\n[target.\"{target}\"]\nrustflags = [\"-Ctarget-cpu={cpu}\"]\n"));
        format!("[build]\ntarget = \"{target}\"\n{}", flags.unwrap_or_default())
    }

    fn c_library(&self, module: &Module) -> String {
        let accessor = |port: &Port, [reference, pointer, method]: [&str; 3]| {
            format!(
                "\n#[unsafe(no_mangle)]\nextern \"C\" fn @name@_{name}(arena: {reference}Arena) -> {pointer} {element} {{\n    \
                arena.{name}().{method}()\n}}\n",
                name = port.name(),
                element = port.element_types()[0],
            )
        };
        let inputs = module.inputs().iter().map(|port| accessor(port, ["&mut ", "*mut", "as_mut_ptr"]));
        let outputs = module.outputs().iter().map(|port| accessor(port, ["&", "*const", "as_ptr"]));
        self.fill_in(&format!("{}{}", include_str!("templates/lib.rs.in"), inputs.chain(outputs).collect::<String>()))
    }

    fn c_header(&self, module: &Module) -> String {
        let declaration = |port: &Port, constness: &str| {
            let name = port.name();
            let prefix = format!("@NAME@_{}", port.name().to_uppercase());
            let mut source = format!("/* {} */\n#define {prefix}_LEN {}\n", port.meta(), port.len());
            if let Some((scale, zero_point)) = port.quantization() {
                source += &format!("#define {prefix}_SCALE {scale:e}f\n#define {prefix}_ZERO_POINT ({zero_point})\n");
            }
            source
                + &format!("{constness}{} *@name@_{name}({constness}@name@_arena *arena);\n\n", port.element_types()[1])
        };
        let inputs = module.inputs().iter().map(|port| declaration(port, ""));
        let outputs = module.outputs().iter().map(|port| declaration(port, "const "));
        let header = include_str!("templates/model.h.in")
            .replace("@ports@", &inputs.chain(outputs).collect::<String>())
            .replace("@arena_bytes@", &module.arena_bytes().to_string())
            .replace("@shared_state_bytes@", &module.shared_state_bytes().to_string())
            .replace("@layers@", &module.layers().len().to_string());
        self.fill_in(&header)
    }
}
