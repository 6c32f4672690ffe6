//! Aligned memory on the heap.

use alloc::vec::Vec;

use rushlight_runtime::{Error, ErrorKind, Result};

/// Zeroed bytes that start on a cache line. Running out of memory is an error, not an abort.
#[derive(Default)]
pub struct Buffer {
    bytes: Vec<u8>,
    start: usize,
}

impl Buffer {
    const ALIGNMENT: usize = 64;

    /// `len` zeros. Their pages are not touched until they are used.
    pub fn zeroed(len: usize) -> Result<Self> {
        Self::new(len, true)
    }

    /// The same in small pages, for memory of which scattered parts are used, such as the start of each layer's cache.
    pub fn sparse(len: usize) -> Result<Self> {
        Self::new(len, false)
    }

    #[cfg_attr(not(all(feature = "std", target_os = "linux")), expect(unused_variables))]
    fn new(len: usize, in_huge_pages: bool) -> Result<Self> {
        let mut bytes = bytemuck::allocation::try_zeroed_vec::<u8>(len.saturating_add(Self::ALIGNMENT - 1))
            .map_err(|()| Error::new(ErrorKind::Memory, "", "could not allocate {} bytes").with(len))?;
        #[cfg(all(feature = "std", target_os = "linux"))]
        advise(&mut bytes, if in_huge_pages { libc::MADV_HUGEPAGE } else { libc::MADV_NOHUGEPAGE });
        let start = bytes.as_ptr().addr().wrapping_neg() % Self::ALIGNMENT;
        bytes.truncate(start + len);
        Ok(Self { bytes, start })
    }

    /// The bytes.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes[self.start..]
    }

    /// The bytes, to write.
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.bytes[self.start..]
    }
}

/// Without huge pages, large tensors spend much of their time on TLB misses. NumPy asks for them too.
#[cfg(all(feature = "std", target_os = "linux"))]
#[allow(unsafe_code)]
fn advise(bytes: &mut [u8], page_size: libc::c_int) {
    const HUGE_PAGE: usize = 2 << 20;
    let skipped = bytes.as_ptr().addr().wrapping_neg() % HUGE_PAGE;
    if let Some(pages) = bytes.get_mut(skipped..).filter(|rest| rest.len() >= HUGE_PAGE) {
        // SAFETY: the range is whole pages of our own allocation, and this advice does not change their contents.
        unsafe { libc::madvise(pages.as_mut_ptr().cast(), pages.len() / HUGE_PAGE * HUGE_PAGE, page_size) };
    }
}
