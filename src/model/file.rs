//! A program's file in memory.

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use crate::buffer::Buffer;

/// The bytes of a `.pte` or `.ptd` file, aligned as a [`Program`](crate::Program) needs them.
pub struct ModelFile(Bytes);

enum Bytes {
    Read(Buffer),
    Mapped(memmap2::Mmap),
}

impl ModelFile {
    /// Reads the file at `path`.
    pub fn open(path: impl AsRef<Path>) -> io::Result<Self> {
        let (mut file, len) = open_regular(path.as_ref())?;
        let mut buffer = Buffer::zeroed(len).map_err(|error| io::Error::new(io::ErrorKind::OutOfMemory, error))?;
        file.read_exact(buffer.bytes_mut())?;
        Ok(Self(Bytes::Read(buffer)))
    }

    /// Maps the file at `path`. That reads nothing until it is used, and processes share the weights.
    ///
    /// # Safety
    /// As with a shared library, nothing may rewrite or truncate the file while it is mapped. Replace it by renaming.
    #[allow(unsafe_code)]
    pub unsafe fn map(path: impl AsRef<Path>) -> io::Result<Self> {
        let (file, _) = open_regular(path.as_ref())?;
        // SAFETY: the map is read-only, and the caller vouches that the file stays as it is.
        Ok(Self(Bytes::Mapped(unsafe { memmap2::Mmap::map(&file) }?)))
    }
}

/// The file and its length.
fn open_regular(path: &Path) -> io::Result<(File, usize)> {
    let file = File::open(path)?;
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::new(io::ErrorKind::InvalidInput, "not a regular file"));
    }
    Ok((file, usize::try_from(metadata.len()).unwrap_or(usize::MAX)))
}

impl AsRef<[u8]> for ModelFile {
    fn as_ref(&self) -> &[u8] {
        match &self.0 {
            Bytes::Read(buffer) => buffer.bytes(),
            Bytes::Mapped(map) => map,
        }
    }
}

impl fmt::Debug for ModelFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ModelFile({} bytes)", self.as_ref().len())
    }
}
