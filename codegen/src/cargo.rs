//! What Cargo tells a build script.

use std::path::PathBuf;

use crate::Error;

pub(crate) fn cargo_path(variable: &str) -> Result<PathBuf, Error> {
    std::env::var_os(variable)
        .map(PathBuf::from)
        .ok_or_else(|| Error::new(variable, "is not set; call this from build.rs"))
}

pub(crate) fn write_output(name: &str, source: &str) -> Result<(), Error> {
    let path = cargo_path("OUT_DIR")?.join(name);
    std::fs::write(&path, source).map_err(|error| Error::new(path.display(), error))
}
