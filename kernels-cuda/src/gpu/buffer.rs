//! Memory on the GPU, and tensors over it.

#![allow(unsafe_code)]

use std::fmt;
use std::ops::Range;

use rushlight_runtime::internal::DeviceMemory;
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{Error, Meta, Result, Tensor, TensorMut};

use crate::driver::Memory;

/// Bytes on a GPU, from [`Gpu::allocate`](crate::Gpu::allocate) or [`Gpu::upload`](crate::Gpu::upload).
///
/// Every other `Gpu` refuses it, and dropping it waits for its own one's queued work.
pub struct Buffer(pub(super) Memory);

impl Buffer {
    /// The number of bytes.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are no bytes.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The device address, for other CUDA libraries.
    pub fn address(&self) -> usize {
        self.0.address()
    }

    /// Views the start of the buffer.
    pub fn tensor(&self, meta: Meta) -> Result<Tensor<'_>> {
        self.tensor_at(0, meta)
    }

    /// Views the bytes from `offset` on.
    pub fn tensor_at(&self, offset: usize, meta: Meta) -> Result<Tensor<'_>> {
        let address = self.address_of(&(offset..offset.saturating_add(meta.nbytes())))?;
        // SAFETY: the bytes are in this buffer, which is changed only in stream order and outlives the queued work.
        unsafe { Tensor::from_cuda(meta, address) }.map(|tensor| tensor.owned_by(self.0.owner()))
    }

    /// A static output at the start of the buffer. [`TensorMut::into_bounded`] lets it grow to fill the buffer.
    pub fn tensor_mut(&mut self, meta: Meta) -> Result<TensorMut<'_>> {
        self.tensor_mut_in(0..self.len(), meta)
    }

    /// A static output at the start of `bytes`. [`TensorMut::into_bounded`] lets it grow to fill them.
    pub fn tensor_mut_in(&mut self, bytes: Range<usize>, meta: Meta) -> Result<TensorMut<'_>> {
        let address = self.address_of(&bytes)?;
        // SAFETY: the bytes are in this buffer, which is borrowed exclusively and outlives the queued work.
        unsafe { TensorMut::from_cuda(meta, address, bytes.len()) }.map(|out| out.owned_by(self.0.owner()))
    }

    pub(super) fn as_scratch(&mut self) -> DeviceMemory {
        // SAFETY: the caller keeps the buffer borrowed exclusively, and it outlives the queued work.
        unsafe { DeviceMemory::new(self.address(), self.len()) }
    }

    pub(crate) fn address_of(&self, bytes: &Range<usize>) -> Result<usize> {
        if bytes.start > bytes.end || bytes.end > self.len() {
            let error = Error::invalid("", "bytes {} to {} are not inside a buffer of {}");
            return Err(error.with(bytes.start).with(bytes.end).with(self.len()));
        }
        Ok(self.address() + bytes.start)
    }
}

impl fmt::Debug for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Buffer({} bytes)", self.len())
    }
}
