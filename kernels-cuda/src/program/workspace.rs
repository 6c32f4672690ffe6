//! Working memory that grows to the most that any step has needed.

use rushlight_runtime::{Error, ErrorKind, Result};

use crate::{Buffer, Gpu};

pub struct Workspace {
    pub scratch: Buffer,
    /// One for each of a step's staged operands, so that the growth of one leaves the others in place.
    pub staged: Vec<Buffer>,
    /// Counts the moves of those buffers, each of which outdates every graph.
    pub generation: u64,
    /// The scratch of kernels on the host.
    pub host_scratch: HostBytes,
}

impl Workspace {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        Ok(Self { scratch: gpu.allocate(0)?, staged: Vec::new(), generation: 0, host_scratch: HostBytes::zeroed(0)? })
    }
}

/// Replaces `buffer` with one of at least `len` bytes.
pub fn grow(gpu: &Gpu, buffer: &mut Buffer, len: usize) -> Result<()> {
    // Doubling keeps rising shapes from moving it often. The old buffer goes first, in case there is no room for both.
    let doubled = len.max(2 * buffer.len());
    *buffer = gpu.allocate(0)?;
    *buffer = gpu.allocate(doubled).or_else(|_| gpu.allocate(len))?;
    Ok(())
}

/// Zeroed bytes on the host that are aligned for any dtype.
pub struct HostBytes {
    words: Vec<u128>,
    len: usize,
}

impl HostBytes {
    pub fn zeroed(len: usize) -> Result<Self> {
        let words = bytemuck::allocation::try_zeroed_vec(len.div_ceil(size_of::<u128>()))
            .map_err(|()| Error::new(ErrorKind::Memory, "", "could not allocate {} bytes").with(len))?;
        Ok(Self { words, len })
    }

    pub fn bytes(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.words)[..self.len]
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut bytemuck::cast_slice_mut(&mut self.words)[..self.len]
    }
}
