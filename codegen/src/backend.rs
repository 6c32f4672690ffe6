//! A kernel crate's own table.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::catalog::{Catalog, Operator};
use crate::functions::{self, Entry, Keys};
use crate::{Error, emit};

/// Where a kernel's tensors live. The variants are named as the runtime's.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "lowercase")]
pub enum Device {
    /// `kernels-portable`
    Cpu,
    /// `kernels-cuda`
    Cuda,
}

/// The built-in kernels for one device.
pub struct Backend {
    pub(crate) device: Device,
    /// Sorted by name.
    pub(crate) kernels: Vec<(Operator, Entry)>,
}

impl Backend {
    /// Reads a kernel crate's `functions.yaml`.
    pub fn read(device: Device, path: &Path) -> Result<Self, Error> {
        let entries = functions::read(path, Catalog::load()?, &mut Keys::new())?;
        let with_operator = |entry: Entry| match entry.built_in.clone() {
            Some(operator) if entry.key.is_empty() => Ok((operator, entry)),
            _ => Err(Error::new(
                format!("{}: `{}`", path.display(), entry.signature.schema.name),
                "a kernel crate's entry must name an `op` from `codegen/operators`, with no key",
            )),
        };
        let mut kernels = entries.into_iter().map(with_operator).collect::<Result<Vec<_>, _>>()?;
        kernels.sort_by(|a, b| a.0.schema().name.cmp(&b.0.schema().name));
        Ok(Self { device, kernels })
    }

    /// All of a kernel crate's build script: writes `table.rs`, and hands `functions.yaml` on through `links`.
    pub fn build(device: Device) -> Result<(), Error> {
        let path = cargo_path("CARGO_MANIFEST_DIR")?.join("functions.yaml");
        println!("cargo::rerun-if-changed=functions.yaml");
        println!("cargo::metadata=functions={}", path.display());
        write_output("table.rs", &Self::read(device, &path)?.source())
    }

    /// The Rust source of the table.
    pub fn source(&self) -> String {
        emit::backend(self)
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.kernels.iter().any(|(operator, _)| operator.schema().name == name)
    }
}

pub(crate) fn cargo_path(variable: &str) -> Result<PathBuf, Error> {
    std::env::var_os(variable)
        .map(PathBuf::from)
        .ok_or_else(|| Error::new(variable, "is not set; call this from build.rs"))
}

pub(crate) fn write_output(name: &str, source: &str) -> Result<(), Error> {
    let path = cargo_path("OUT_DIR")?.join(name);
    std::fs::write(&path, source).map_err(|error| Error::new(path.display(), error))
}
