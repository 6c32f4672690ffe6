//! The memory limit.

use alloc::vec::Vec;

use crate::{Error, ErrorKind, Result};
use rushlight_graph::Buffer;

/// The default of [`ModelBuilder::memory_limit`](crate::ModelBuilder::memory_limit): 64 GiB, or all that a 32-bit
/// target can address.
pub const DEFAULT_MEMORY_LIMIT: usize = (1usize << 30).saturating_mul(64);

/// The host memory that a model has taken, and may take.
#[derive(Clone, Copy)]
pub(crate) struct Budget {
    limit: usize,
    used: usize,
}

impl Budget {
    pub fn new(limit: usize) -> Self {
        Self { limit, used: 0 }
    }

    pub fn left(&self) -> usize {
        self.limit - self.used
    }

    /// Counts `bytes` that are about to be allocated.
    pub fn take(&mut self, bytes: usize) -> Result<()> {
        let used = self.used.saturating_add(bytes);
        if used > self.limit {
            let error = Error::new(ErrorKind::Memory, "", "needs {} bytes of memory, but the memory limit is {}");
            return Err(error.with(used).with(self.limit));
        }
        self.used = used;
        Ok(())
    }

    /// Makes `buffer`, which was counted here, at least `len` bytes long. It keeps no contents.
    pub fn grow(&mut self, buffer: &mut Buffer, len: usize) -> Result<()> {
        let Some(more @ 1..) = len.checked_sub(buffer.bytes().len()) else { return Ok(()) };
        let mut grown = *self;
        grown.take(more)?;
        *buffer = Buffer::zeroed(len)?;
        *self = grown;
        Ok(())
    }
}

/// Makes room for `count` more items. Running out of memory is an error, not an abort.
pub(crate) fn reserve<T>(list: &mut Vec<T>, count: usize) -> Result<()> {
    let no_memory =
        |_| Error::new(ErrorKind::Memory, "", "could not allocate {} bytes").with(count.saturating_mul(size_of::<T>()));
    list.try_reserve_exact(count).map_err(no_memory)
}
