//! A table in a user's crate.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::backend::Backend;
use crate::cargo::write_output;
use crate::catalog::Catalog;
use crate::device::Device;
use crate::dtypes::DTypes;
use crate::functions::{self, Keys};
use crate::{Error, emit};

/// A table of kernels to generate: chosen built-in ones, and your own.
///
/// The generated file is an expression of type `&[rushlight::Kernel]`, for `Registry::add_table`.
#[derive(Clone, Debug, Default)]
pub struct Table {
    operators: Vec<(String, Vec<String>)>,
    pub(crate) functions: Vec<PathBuf>,
    cuda: bool,
}

impl Table {
    /// An empty table.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the built-in operator `name`, such as `aten::add.out`, in all its dtypes.
    #[must_use]
    pub fn operator(self, name: &str) -> Self {
        self.operator_in(name, &["all"])
    }

    /// Adds the built-in operator `name` in `dtypes` alone, such as `float32`. Indices and masks need no mention.
    #[must_use]
    pub fn operator_in(mut self, name: &str, dtypes: &[&str]) -> Self {
        self.operators.push((name.to_owned(), dtypes.iter().map(|&dtype| dtype.to_owned()).collect()));
        self
    }

    /// Adds your own kernels, listed in a `functions.yaml`.
    #[must_use]
    pub fn functions(mut self, path: impl AsRef<Path>) -> Self {
        self.functions.push(path.as_ref().to_owned());
        self
    }

    /// Also takes the CUDA kernel of each built-in operator that has one. `rushlight` needs its `cuda` feature.
    #[must_use]
    pub fn with_cuda(self) -> Self {
        Self { cuda: true, ..self }
    }

    /// Writes the table to the file `name` in `OUT_DIR`, and has Cargo rerun the script when an input changes.
    pub fn write(&self, name: &str) -> Result<(), Error> {
        write_output(name, &self.linked_source()?)
    }

    /// The source, with built-in kernels from the crates that the build script's package links.
    pub(crate) fn linked_source(&self) -> Result<String, Error> {
        self.functions.iter().for_each(|path| println!("cargo::rerun-if-changed={}", path.display()));
        let mut backends = Vec::new();
        if !self.operators.is_empty() {
            backends.push(linked_backend(Device::Cpu, "PORTABLE", "the crate must depend on `rushlight` directly")?);
            if self.cuda {
                backends.push(linked_backend(Device::Cuda, "CUDA", "`rushlight` must have its `cuda` feature")?);
            }
        }
        table_source(self, &backends)
    }
}

/// The Rust source of `table`, with built-in kernels from `backends`.
pub fn table_source(table: &Table, backends: &[Backend]) -> Result<String, Error> {
    let catalog = Catalog::load()?;
    let mut chosen = BTreeMap::new();
    for (name, dtypes) in &table.operators {
        let fault = |problem: String| Error::new(format!("build.rs: `{name}`"), problem);
        let operator = catalog.get(name).map_err(fault)?;
        let dtypes = DTypes::parse(dtypes).map_err(fault)?;
        if dtypes.0 & operator.signature.dtypes.0 == 0 {
            return Err(fault(format!("has none of those dtypes, only: {}", operator.signature.dtypes.describe())));
        }
        chosen.entry(&operator.schema().name).or_insert((operator, 0)).1 |= dtypes.0;
    }
    let mut rows = Vec::new();
    for (name, (operator, dtypes)) in chosen {
        for backend in backends.iter().filter(|backend| backend.has(name)) {
            rows.push((name.clone(), emit::built_in_row(backend.device, operator, DTypes(dtypes))));
        }
    }
    let mut keys = Keys::new();
    for path in &table.functions {
        for entry in functions::read(path, catalog, &mut keys)? {
            let name = entry.signature.schema.name.clone();
            if entry.scratch.is_some() {
                let place = format!("{}: `{name}`", path.display());
                return Err(Error::new(place, "a kernel of your own states its scratch in its `check`"));
            }
            rows.push((name, emit::own_row(&entry)));
        }
    }
    rows.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(emit::user_table(rows.iter().map(|(_, row)| row.as_str())))
}

/// The facade passes on where each kernel crate keeps its `functions.yaml`.
fn linked_backend(device: Device, key: &str, remedy: &str) -> Result<Backend, Error> {
    let path = std::env::var_os(format!("DEP_RUSHLIGHT_{key}_FUNCTIONS"));
    Backend::read(device, path.ok_or_else(|| Error::new("build.rs: no built-in kernels in reach", remedy))?.as_ref())
}
