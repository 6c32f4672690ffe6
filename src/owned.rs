//! Tensors that own their memory.

use core::fmt;
use core::ops::Deref;

use crate::buffer::Buffer;
use crate::{Element, Error, Meta, Result, Tensor, TensorMut};

/// A CPU tensor on the heap. It dereferences to its [`Meta`].
pub struct OwnedTensor {
    meta: Meta,
    buffer: Buffer,
}

impl OwnedTensor {
    /// A tensor of zeros. Fails if the memory can't be had.
    pub fn zeros(meta: Meta) -> Result<Self> {
        Ok(Self { meta: meta.with_device(crate::Device::Cpu), buffer: Buffer::zeroed(meta.nbytes())? })
    }

    /// A copy of `data`, which must have exactly the elements of `shape`.
    pub fn new<T: Element>(data: &[T], shape: &[usize]) -> Result<Self> {
        Self::copy_of(&Tensor::new(data, shape)?)
    }

    /// A copy of a CPU tensor, in the same dim order.
    pub fn copy_of(tensor: &Tensor<'_>) -> Result<Self> {
        if tensor.bytes().len() != tensor.nbytes() {
            return Err(Error::invalid("", "the tensor has no data on the CPU"));
        }
        let mut copy = Self::zeros(*tensor.meta())?;
        copy.bytes_mut().copy_from_slice(tensor.bytes());
        Ok(copy)
    }

    /// The tensor as an input.
    pub fn as_tensor(&self) -> Tensor<'_> {
        Tensor::from_bytes(self.meta, self.buffer.bytes()).unwrap_or(Tensor::placeholder(self.meta))
    }

    /// The tensor as a static output.
    pub fn as_tensor_mut(&mut self) -> TensorMut<'_> {
        TensorMut::from_bytes(self.meta, self.buffer.bytes_mut()).unwrap_or(TensorMut::placeholder_like(self.meta))
    }

    /// The elements in memory order. Fails unless they are `T`s.
    pub fn data<T: Element>(&self) -> Result<&[T]> {
        self.as_tensor().data()
    }

    /// The data in memory order.
    pub fn bytes(&self) -> &[u8] {
        self.buffer.bytes()
    }

    /// The data in memory order, to write.
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        self.buffer.bytes_mut()
    }
}

impl Deref for OwnedTensor {
    type Target = Meta;

    fn deref(&self) -> &Meta {
        &self.meta
    }
}

impl fmt::Debug for OwnedTensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "OwnedTensor({})", self.meta)
    }
}
