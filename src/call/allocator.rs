//! Where a call's outputs and scratch come from.

use rushlight_runtime::internal::prelude::*;

use crate::{Context, Device, Meta, OwnedTensor, Result, ScratchSize, Tensor, TensorMut};
use rushlight_graph::Buffer;

/// Gives calls their memory, on one device.
pub trait Allocator {
    /// Room for one output.
    type Block: Block;

    /// Where that memory is.
    fn device(&self) -> Device;

    /// Room for a tensor of up to this size.
    fn allocate(&mut self, largest: &Meta) -> Result<Self::Block>;

    /// A copy on the host of the bytes of `input`, as the tensor that `meta` describes.
    fn read_as(&self, input: &Tensor<'_>, meta: Meta) -> Result<OwnedTensor>;

    /// Calls `work` with a context that has at least the minimum of `scratch`.
    fn enter<R: Send>(&mut self, scratch: ScratchSize, work: impl FnOnce(&mut Context<'_>) -> R + Send) -> Result<R>;
}

/// Room for one tensor.
pub trait Block {
    /// Copies `bytes` from the host to its start.
    fn write(&mut self, bytes: &[u8]) -> Result<()>;

    /// A static tensor at its start.
    fn tensor_mut(&mut self, meta: Meta) -> Result<TensorMut<'_>>;

    /// A copy on the host of the tensor at its start.
    fn read(&self, meta: Meta) -> Result<OwnedTensor>;
}

/// The host's heap, with the caller's threads and random sequence.
pub(super) struct Heap<'a, 'c>(pub &'a mut Context<'c>);

impl Allocator for Heap<'_, '_> {
    type Block = OwnedTensor;

    fn device(&self) -> Device {
        Device::Cpu
    }

    fn allocate(&mut self, largest: &Meta) -> Result<OwnedTensor> {
        OwnedTensor::zeros(*largest)
    }

    fn read_as(&self, input: &Tensor<'_>, meta: Meta) -> Result<OwnedTensor> {
        OwnedTensor::copy_of(&Tensor::from_bytes(meta, input.bytes())?)
    }

    fn enter<R: Send>(&mut self, scratch: ScratchSize, work: impl FnOnce(&mut Context<'_>) -> R + Send) -> Result<R> {
        let mut scratch = Buffer::zeroed(scratch.preferred()).or_else(|_| Buffer::zeroed(scratch.minimum()))?;
        Ok(self.0.lend_scratch(scratch.bytes_mut(), work))
    }
}

impl Block for OwnedTensor {
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.bytes_mut()[..bytes.len()].copy_from_slice(bytes);
        Ok(())
    }

    fn tensor_mut(&mut self, meta: Meta) -> Result<TensorMut<'_>> {
        TensorMut::from_bytes(meta, self.bytes_mut())
    }

    fn read(&self, meta: Meta) -> Result<OwnedTensor> {
        OwnedTensor::copy_of(&Tensor::from_bytes(meta, self.bytes())?)
    }
}
