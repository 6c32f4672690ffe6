//! A kernel crate's own table.

use std::path::Path;

use crate::Error;
use crate::catalog::{Catalog, Operator};
use crate::device::Device;
use crate::functions::{self, Entry, Keys};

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

    pub(crate) fn has(&self, name: &str) -> bool {
        self.kernels.iter().any(|(operator, _)| operator.schema().name == name)
    }
}
