//! A program's file, mapped into memory.

use std::path::Path;

/// A `.pte` or `.ptd` file mapped into memory: opening it reads nothing, and weights are never copied.
///
/// As with a shared library, nothing may rewrite or truncate the file while it is open. Replace it by renaming.
#[derive(Debug)]
pub struct ModelFile(memmap2::Mmap);

impl ModelFile {
    /// Maps the file at `path`.
    #[allow(unsafe_code)]
    pub fn open(path: impl AsRef<Path>) -> std::io::Result<Self> {
        let file = std::fs::File::open(path)?;
        if !file.metadata()?.is_file() {
            return Err(std::io::Error::new(std::io::ErrorKind::InvalidInput, "not a regular file"));
        }
        // SAFETY: the map is read-only, and the type's documentation asks that no other process change the file.
        unsafe { memmap2::Mmap::map(&file) }.map(Self)
    }
}

impl AsRef<[u8]> for ModelFile {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}
