//! Compiles an ExecuTorch program ahead of time, to `no_std` Rust with no parser, registry or interpreter.
//!
//! ```no_run
//! // build.rs, in a crate that depends on `rushlight`
//! fn main() -> Result<(), rushlight_compile::Error> {
//!     rushlight_compile::Compiler::new("model.pte").write("model.rs")?;
//!     Ok(())
//! }
//! ```
//!
//! ```text
//! mod model {
//!     include!(concat!(env!("OUT_DIR"), "/model.rs"));
//! }
//!
//! let scores = model::run(&mut arena, &features)?;
//! ```
//!
//! This is the graph compiler's second emitter. It takes the optimised graph, lowers what it can to the layers of
//! `rushlight-kernels-micro`, plans one arena, and writes a function for each node.

mod check;
mod error;
mod lower;
mod package;
mod source;
mod target;

use std::path::{Path, PathBuf};
use std::{env, fs};

pub use error::Error;
pub use package::Package;
use rushlight::internal::graph::{self, Options};
use rushlight::internal::micro::Isa;
use rushlight::internal::prelude::*;
use rushlight::{DEFAULT_MEMORY_LIMIT, ModelFile, Program, Registry};
use source::Runtime;
pub use source::{Module, Port};

type Result<T> = std::result::Result<T, Error>;

/// One method of a program, to compile. Its tensors' shapes must be static.
#[derive(Clone, Debug)]
pub struct Compiler {
    program: PathBuf,
    data: Vec<PathBuf>,
    method: String,
    int8_io: bool,
}

impl Compiler {
    /// The method `forward` of the `.pte` file at `program`.
    pub fn new(program: impl AsRef<Path>) -> Self {
        Self { program: program.as_ref().to_owned(), data: Vec::new(), method: "forward".into(), int8_io: false }
    }

    /// Adds a `.ptd` file of external weights.
    #[must_use]
    pub fn data(mut self, path: impl AsRef<Path>) -> Self {
        self.data.push(path.as_ref().to_owned());
        self
    }

    /// Chooses another method.
    #[must_use]
    pub fn method(self, name: &str) -> Self {
        Self { method: name.into(), ..self }
    }

    /// Makes int8 of the float32 inputs that the program only quantizes, and of the outputs that it dequantizes.
    #[must_use]
    pub fn int8_io(self, int8_io: bool) -> Self {
        Self { int8_io, ..self }
    }

    /// From a build script, writes the module to the file `name` in `OUT_DIR`, for the target that is being built.
    ///
    /// It fails, naming the cause, on whatever can't be compiled. Cargo reruns the script when an input changes.
    pub fn write(&self, name: &str) -> Result<Module> {
        for path in self.data.iter().chain([&self.program]) {
            println!("cargo::rerun-if-changed={}", path.display().to_string().replace(['\n', '\r'], " "));
        }
        let folder =
            env::var_os("OUT_DIR").ok_or_else(|| Error::new("`write` is for build scripts: OUT_DIR is not set"))?;
        let path = Path::new(&folder).join(name);
        let weights = path.with_added_extension("weights");
        let module = self.compile(target::of_build_script()?)?;
        let weights_name = weights.file_name().ok_or_else(|| Error::new(format!("`{name}` is not a file's name")))?;
        write_file(&weights, module.weights())?;
        write_file(&path, module.source(Runtime::Facade, &weights_name.to_string_lossy()))?;
        Ok(module)
    }

    /// Writes a crate, which builds as a Rust library or as a static library with a C header.
    pub fn write_package(&self, package: &Package, folder: impl AsRef<Path>) -> Result<Module> {
        let module = self.compile(package.isa()?)?;
        package.write(&module, folder.as_ref())?;
        Ok(module)
    }

    fn compile(&self, isa: Isa) -> Result<Module> {
        let open = |path: &PathBuf| ModelFile::open(path).map_err(|error| Error::from(error).about(path.display()));
        let file = open(&self.program)?;
        let data = self.data.iter().map(open).collect::<Result<Vec<_>>>()?;
        let data: Vec<&[u8]> = data.iter().map(ModelFile::as_ref).collect();
        self.compile_bytes(file.as_ref(), &data, isa).map_err(|error| error.about(self.program.display()))
    }

    fn compile_bytes(&self, file: &[u8], data: &[&[u8]], isa: Isa) -> Result<Module> {
        let program = Program::parse(file)?.with_data(data)?;
        let names: Vec<&str> = program.method_names().collect();
        if !names.contains(&self.method.as_str()) {
            return Err(Error::new(format!("has no method {:?}, only {names:?}", self.method)));
        }
        let method = program.method(&self.method)?;
        let registry = Registry::of_built_in(&[rushlight::KERNELS]);
        let missing = rushlight::missing(&method, &registry)?;
        if !missing.is_empty() {
            return Err(Error::new(format!("needs what Rushlight lacks: {}", missing.join(", "))));
        }
        let options = Options { memory_limit: DEFAULT_MEMORY_LIMIT, ..Options::default() };
        let mut graph =
            graph::optimize(&[method], &registry, &target::Firmware, &target::passes(), &options)?.remove(0);
        lower::make_stacks_static(&mut graph);
        check::require_static(&graph)?;
        let quantized_ports = if self.int8_io { lower::make_ports_int8(&mut graph)? } else { Default::default() };
        let layers = lower::run(&mut graph, isa)?;
        Module::new(&program, &graph, &layers, &quantized_ports)
    }
}

fn write_file(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    let write = || fs::create_dir_all(path.parent().unwrap_or(path)).and_then(|()| fs::write(path, contents));
    write().map_err(|error| Error::from(error).about(path.display()))
}
