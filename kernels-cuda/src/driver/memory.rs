//! Allocations on the device, and on the host for the device to write.

#![allow(unsafe_code)]

use std::ptr;
use std::sync::Arc;

use cudarc::driver::result::{self as api, DriverError};
use cudarc::driver::sys::{self, CUresult};
use rushlight_runtime::internal::Owner;
use rushlight_runtime::{Error, ErrorKind, Result};

use super::device::failed;
use super::stream::Stream;

/// An allocation on the device.
pub struct Memory {
    stream: Arc<Stream>,
    address: usize,
    len: usize,
}

impl Memory {
    pub fn new(stream: &Arc<Stream>, len: usize) -> Result<Self> {
        let no_room = || Error::new(ErrorKind::Memory, "", "the GPU has no room for {} bytes").with(len);
        // Kernels may load the whole aligned word around a tensor's last byte, and the driver refuses a size of zero.
        let padded = len.max(1).checked_next_multiple_of(16).filter(|&padded| padded <= isize::MAX as usize);
        stream.bind()?;
        // SAFETY: the context is current, and the host never dereferences the result.
        match unsafe { api::malloc_sync(padded.ok_or_else(no_room)?) } {
            Ok(address) => Ok(Self { stream: stream.clone(), address: address as usize, len }),
            Err(DriverError(CUresult::CUDA_ERROR_OUT_OF_MEMORY)) => Err(no_room()),
            Err(error) => Err(failed(error)),
        }
    }

    /// Sets the first `len` bytes, or all if there are fewer, in the stream's order.
    pub fn fill(&self, len: usize, byte: u8) -> Result<()> {
        self.stream.bind()?;
        // SAFETY: the memory is allocated, and waits for its stream before it is freed.
        unsafe { api::memset_d8_async(self.address as u64, byte, len.min(self.len), self.stream.handle()) }
            .map_err(failed)
    }

    pub fn address(&self) -> usize {
        self.address
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn owner(&self) -> Owner {
        self.stream.mark.0
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        let _ = self.stream.wait();
        // SAFETY: this is the allocation's only owner, and the work queued on it has finished.
        let _ = unsafe { api::free_sync(self.address as u64) };
    }
}

/// `N` words of host memory that kernels can write.
pub struct HostWords<const N: usize> {
    stream: Arc<Stream>,
    address: usize,
}

impl<const N: usize> HostWords<N> {
    pub fn new(stream: &Arc<Stream>) -> Result<Self> {
        stream.bind()?;
        // SAFETY: the context is current, and the memory is cleared before it is read.
        let words = unsafe { api::malloc_host(size_of::<[u64; N]>(), sys::CU_MEMHOSTALLOC_DEVICEMAP) };
        let words = Self { stream: stream.clone(), address: words.map_err(failed)?.expose_provenance() };
        words.clear();
        Ok(words)
    }

    /// With unified addressing, which every 64-bit platform has, the device uses the host's address.
    pub fn address(&self) -> usize {
        self.address
    }

    /// Up to date once the stream has been waited for.
    pub fn get(&self) -> [u64; N] {
        // SAFETY: the allocation is aligned, initialised and of this size.
        unsafe { self.pointer().read_volatile() }
    }

    pub fn clear(&self) {
        // SAFETY: the allocation is aligned and of this size, and no reference to it exists.
        unsafe { self.pointer().write_volatile([0; N]) }
    }

    fn pointer(&self) -> *mut [u64; N] {
        ptr::with_exposed_provenance_mut(self.address)
    }
}

impl<const N: usize> Drop for HostWords<N> {
    fn drop(&mut self) {
        let _ = self.stream.wait();
        // SAFETY: this is the allocation's only owner, and the kernels that could write it have finished.
        let _ = unsafe { api::free_host(self.pointer().cast()) };
    }
}
