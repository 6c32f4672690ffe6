//! Tensors that own their memory.

use core::fmt;
use core::ops::Deref;

use crate::internal::relayout;
use crate::{Element, Error, Meta, Result, Tensor, TensorMut};
use rushlight_graph::Buffer;

/// A CPU tensor on the heap. It dereferences to its [`Meta`].
///
/// ```
/// # use rushlight::{Context, DType, Meta, OwnedTensor, ops};
/// let input = OwnedTensor::new(&[-1.0f32, 2.0], &[2])?;
/// let mut out = OwnedTensor::zeros(Meta::new(DType::F32, &[2])?)?;
/// ops::relu_out(&mut Context::new(), &input.as_tensor(), &mut out.as_tensor_mut())?;
/// assert_eq!(out.data::<f32>()?, [0.0, 2.0]);
/// # Ok::<(), rushlight::Error>(())
/// ```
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
        Self::copy_as(tensor, *tensor.meta())
    }

    /// A copy of a CPU tensor, in the default dim order.
    pub fn contiguous(tensor: &Tensor<'_>) -> Result<Self> {
        Self::copy_as(tensor, Meta::new(tensor.dtype(), tensor.shape())?)
    }

    /// A copy of a CPU tensor, laid out in `dim_order`.
    pub fn reordered(tensor: &Tensor<'_>, dim_order: &[u8]) -> Result<Self> {
        Self::copy_as(tensor, tensor.meta().with_dim_order(dim_order)?)
    }

    fn copy_as(tensor: &Tensor<'_>, meta: Meta) -> Result<Self> {
        if tensor.bytes().len() != tensor.nbytes() {
            return Err(Error::invalid("", "the tensor has no data on the CPU"));
        }
        let mut copy = Self::zeros(meta)?;
        relayout(tensor, tensor.bytes(), meta.dim_order(), copy.bytes_mut());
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

    /// The elements in memory order, to write. Fails unless they are `T`s.
    pub fn data_mut<T: Element>(&mut self) -> Result<&mut [T]> {
        self.data::<T>()?;
        Ok(bytemuck::cast_slice_mut(self.bytes_mut()))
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
