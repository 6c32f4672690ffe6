//! A stream, and copies in its order.

#![allow(unsafe_code)]

use std::ffi::c_void;
use std::ptr;

use cudarc::driver::{result as api, sys};
use rushlight_runtime::Result;

use super::device::{Card, failed, find_device};
use super::owner::Mark;

/// A stream of a device's primary context, which is the context that the CUDA runtime and PyTorch use.
pub struct Stream {
    pub ordinal: usize,
    pub mark: Mark,
    pub card: Card,
    device: sys::CUdevice,
    context: sys::CUcontext,
    handle: sys::CUstream,
    is_owned: bool,
}

// SAFETY: the driver's handles work on any thread, and every method makes the context current first.
unsafe impl Send for Stream {}
// SAFETY: the driver is thread-safe, and the handles never change.
unsafe impl Sync for Stream {}

impl Stream {
    pub fn create(ordinal: usize) -> Result<Self> {
        // SAFETY: the null stream always exists.
        let mut stream = unsafe { Self::borrow(ordinal, ptr::null_mut()) }?;
        stream.bind()?;
        stream.handle = api::stream::create(api::stream::StreamKind::NonBlocking).map_err(failed)?;
        stream.is_owned = true;
        Ok(stream)
    }

    /// # Safety
    /// `handle` must be a stream of the device's primary context that outlives the result.
    pub unsafe fn borrow(ordinal: usize, handle: *mut c_void) -> Result<Self> {
        let device = find_device(ordinal)?;
        let card = Card::of(device)?;
        let mark = Mark::new()?;
        // SAFETY: the driver has just given this device.
        let context = unsafe { api::primary_ctx::retain(device) }.map_err(failed)?;
        Ok(Self { ordinal, mark, card, device, context, handle: handle.cast(), is_owned: false })
    }

    pub fn wait(&self) -> Result<()> {
        self.bind()?;
        // SAFETY: the stream lives as long as `self`.
        unsafe { api::stream::synchronize(self.handle) }.map_err(failed)
    }

    /// Copies to the device after the queued work, and waits. The driver refuses memory that it does not know.
    pub fn write(&self, address: usize, bytes: &[u8]) -> Result<()> {
        if !bytes.is_empty() {
            self.bind()?;
            // SAFETY: `bytes` stays borrowed until the wait below.
            unsafe { api::memcpy_htod_async(address as u64, bytes, self.handle) }.map_err(failed)?;
        }
        self.wait()
    }

    /// Copies from the device after the queued work, and waits.
    pub fn read(&self, address: usize, bytes: &mut [u8]) -> Result<()> {
        if !bytes.is_empty() {
            self.bind()?;
            // SAFETY: `bytes` stays borrowed until the wait below.
            unsafe { api::memcpy_dtoh_async(bytes, address as u64, self.handle) }.map_err(failed)?;
        }
        self.wait()
    }

    pub fn handle(&self) -> sys::CUstream {
        self.handle
    }

    /// Makes the context current on this thread.
    pub fn bind(&self) -> Result<()> {
        // SAFETY: the context is retained until `self` is dropped.
        unsafe { api::ctx::set_current(self.context) }.map_err(failed)
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if self.is_owned && self.bind().is_ok() {
            // SAFETY: this stream was created here, and nothing else holds it.
            let _ = unsafe { api::stream::destroy(self.handle) };
        }
        // SAFETY: this balances the retain in `borrow`.
        let _ = unsafe { api::primary_ctx::release(self.device) };
    }
}
