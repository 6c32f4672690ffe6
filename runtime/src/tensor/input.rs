//! Tensors that operators read.

use core::fmt;
use core::ops::Deref;

use bytemuck::Pod;

use super::{Device, DeviceMemory, Meta, Owner};
use crate::ErrorKind::InvalidArgument;
use crate::fault::Fault;
use crate::{Element, Result};

/// A tensor to read: [`Meta`], which it dereferences to, over borrowed memory.
///
/// ```
/// # use rushlight_runtime::{DType, Tensor};
/// // Two pixels, each as red, green and blue.
/// let image = Tensor::new(&[255u8, 0, 0, 0, 0, 255], &[1, 3, 1, 2])?.with_dim_order(&[0, 2, 3, 1])?;
/// assert_eq!((image.dtype(), image.stride(1), image.stride(3)), (DType::U8, 1, 3));
/// # Ok::<(), rushlight_runtime::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Tensor<'a> {
    meta: Meta,
    data: Data<'a>,
}

/// Where a [`Tensor`]'s elements are.
#[derive(Clone, Copy)]
pub enum Data<'a> {
    /// Exactly the tensor's bytes.
    Host(&'a [u8]),
    /// At least the tensor's bytes.
    Device(DeviceMemory, Owner),
    /// A placeholder has none.
    Absent,
    /// Nor has one that stands for any shape up to its own.
    UpperBound,
}

impl<'a> Tensor<'a> {
    /// Views `data`, which must have exactly the elements of `shape`, in the default dim order.
    pub fn new<T: Element>(data: &'a [T], shape: &[usize]) -> Result<Self> {
        let bytes = bytemuck::must_cast_slice(data);
        let mut tensor = Self { data: Data::Host(bytes), ..Self::BLANK };
        tensor.meta.fit(T::DTYPE, shape, bytes.len()).map(|()| tensor)
    }

    /// Views the start of `bytes`, which must be long enough and aligned for the dtype.
    pub fn from_bytes(meta: Meta, bytes: &'a [u8]) -> Result<Self> {
        meta.require_storage(bytes.as_ptr().addr(), bytes.len())?;
        let mut tensor = Self::from_parts(meta, Data::Host(bytes.get(..meta.nbytes()).unwrap_or(bytes)));
        tensor.meta.device = Device::Cpu;
        Ok(tensor)
    }

    /// Views the memory at `address` on a CUDA device.
    ///
    /// # Safety
    /// The `meta.nbytes()` bytes there must stay allocated, and unchanged by others, until every kernel that is given
    /// this tensor has finished.
    #[allow(unsafe_code)]
    pub unsafe fn from_cuda(meta: Meta, address: usize) -> Result<Self> {
        meta.require_storage(address, meta.nbytes())?;
        // SAFETY: the caller vouches for these bytes.
        let memory = unsafe { DeviceMemory::new(address, meta.nbytes()) };
        Ok(Self::from_parts(meta.with_device(Device::Cuda), Data::Device(memory, Owner::NONE)))
    }

    /// A tensor with no data, good for asking a kernel's [requirements](crate::Kernel::requirements) only.
    pub fn placeholder(meta: Meta) -> Self {
        Self::from_parts(meta, Data::Absent)
    }

    /// A placeholder that [stands for any shape](Self::is_upper_bound) up to that of `meta`.
    pub fn upper_bound(meta: Meta) -> Self {
        Self::from_parts(meta, Data::UpperBound)
    }

    /// Says that the data lies in another dim order. Nothing is moved.
    pub fn with_dim_order(self, dim_order: &[u8]) -> Result<Self> {
        Ok(Self { meta: self.meta.with_dim_order(dim_order)?, ..self })
    }

    /// The metadata.
    #[inline]
    pub fn meta(&self) -> &Meta {
        &self.meta
    }

    /// Whether it is a placeholder in a call whose shapes vary, and are at their largest. A check that is given one must
    /// tell the most scratch that any smaller shapes need.
    pub fn is_upper_bound(&self) -> bool {
        matches!(self.data, Data::UpperBound)
    }

    /// The elements in memory order. Fails unless they are `T`s on the CPU.
    pub fn data<T: Element>(&self) -> Result<&'a [T]> {
        require_host_elements::<T>(&self.meta, matches!(self.data, Data::Host(_)))?;
        Ok(self.elements())
    }

    /// The data in memory order; empty unless it is on the CPU.
    #[inline]
    pub fn bytes(&self) -> &'a [u8] {
        match self.data {
            Data::Host(bytes) => bytes,
            _ => &[],
        }
    }

    /// The address of the data, if it is on a CUDA device.
    #[inline]
    pub fn cuda_address(&self) -> Option<usize> {
        match self.data {
            Data::Device(memory, _) => Some(memory.address()),
            _ => None,
        }
    }

    /// A placeholder, to be filled in where it lies: moving a tensor costs more than making one.
    pub(crate) const BLANK: Self = Self { meta: Meta::BLANK, data: Data::Absent };

    #[inline]
    pub(crate) fn meta_mut(&mut self) -> &mut Meta {
        &mut self.meta
    }

    #[inline]
    pub(crate) fn memory(&self) -> Data<'a> {
        self.data
    }

    #[inline]
    pub(crate) fn set_memory(&mut self, data: Data<'a>) {
        self.data = data;
    }

    #[inline]
    pub(crate) fn is_placeholder(&self) -> bool {
        matches!(self.data, Data::Absent | Data::UpperBound)
    }

    #[inline]
    pub(super) fn from_parts(meta: Meta, data: Data<'a>) -> Self {
        Self { meta, data }
    }
}

pub(super) fn require_host_elements<T: Element>(meta: &Meta, on_host: bool) -> Result<()> {
    if meta.dtype() != T::DTYPE {
        let fault = Fault::new(&(InvalidArgument, "a {dtype} tensor cannot be read as {dtype}"));
        return Err(fault.with(meta.dtype() as usize).and(T::DTYPE as usize));
    }
    if !on_host {
        return Err(Fault::new(&(InvalidArgument, "the tensor has no data on the CPU")).into());
    }
    Ok(())
}

/// For Rushlight's own kernels and backends.
#[doc(hidden)]
pub trait TensorExt<'a> {
    /// Keeps a device tensor that has no owner to one stream.
    #[must_use]
    fn owned_by(self, stream: Owner) -> Self;

    /// The stream that a device tensor is kept to.
    fn owner(&self) -> Owner;

    /// The data as any type that its size and alignment allow, for kernels that know its dtype; otherwise empty.
    fn elements<T: Pod>(&self) -> &'a [T];
}

impl<'a> TensorExt<'a> for Tensor<'a> {
    fn owned_by(mut self, stream: Owner) -> Self {
        if let Data::Device(_, owner @ Owner::NONE) = &mut self.data {
            *owner = stream;
        }
        self
    }

    fn owner(&self) -> Owner {
        if let Data::Device(_, owner) = self.data { owner } else { Owner::NONE }
    }

    #[inline]
    fn elements<T: Pod>(&self) -> &'a [T] {
        bytemuck::try_cast_slice(self.bytes()).unwrap_or_default()
    }
}

impl Deref for Tensor<'_> {
    type Target = Meta;

    #[inline]
    fn deref(&self) -> &Meta {
        &self.meta
    }
}

impl fmt::Debug for Tensor<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Tensor({})", self.meta)
    }
}

#[cfg(feature = "defmt")]
impl defmt::Format for Tensor<'_> {
    fn format(&self, f: defmt::Formatter<'_>) {
        self.meta.format(f);
    }
}
