//! Tensors that operators resize and write.

use core::fmt;
use core::ops::Deref;

use bytemuck::Pod;

use super::input::{Data, require_host_elements};
use super::meta::checked_numel;
use super::{Device, DeviceMemory, Meta, Owner, Tensor};
use crate::ErrorKind::{self, InvalidArgument};
use crate::fault::Fault;
use crate::internal::prelude::*;
use crate::ops::NEEDS_DEFAULT_ORDER;
use crate::{DType, Element, Error, Param, Result};

/// A tensor to write: [`Meta`], which it dereferences to, over borrowed memory.
///
/// A *static* one must already have the result's shape. A *bounded* one takes any shape that fits its memory.
///
/// ```
/// # use rushlight_runtime::TensorMut;
/// let mut memory = [0f32; 6];
/// let mut out = TensorMut::bounded(&mut memory);
/// out.resize(&[2, 2])?;
/// assert_eq!(out.resize(&[2, 4]).unwrap_err().needed(), Some(8));
/// assert_eq!(out.shape(), [2, 2]);
/// # Ok::<(), rushlight_runtime::Error>(())
/// ```
pub struct TensorMut<'a> {
    meta: Meta,
    data: DataMut<'a>,
    is_static: bool,
    /// False for a placeholder that takes the result's dtype.
    has_dtype: bool,
    /// The parameter that it is passed for, during a call.
    pub(crate) param: Option<&'static Param>,
    /// Set by a check that leaves the shape to the kernel.
    pub(crate) awaits_data: bool,
    /// Set for a program's dynamic tensor that no call sizes, but that is updated in place.
    pub(crate) is_unsized: bool,
}

/// Why a tensor can't take a result, and the message's other numbers.
type Misfit = (Fault, [usize; 2]);

/// The memory that a [`TensorMut`] may fill.
pub enum DataMut<'a> {
    /// On the CPU.
    Host(&'a mut [u8]),
    /// On a device.
    Device(DeviceMemory, Owner),
    /// A placeholder has none.
    Absent,
}

impl<'a> DataMut<'a> {
    #[inline]
    pub(crate) fn into_data(self) -> Data<'a> {
        match self {
            Self::Host(bytes) => Data::Host(bytes),
            Self::Device(memory, owner) => Data::Device(memory, owner),
            Self::Absent => Data::Absent,
        }
    }
}

impl<'a> TensorMut<'a> {
    /// A static tensor over `data`, which must have exactly the elements of `shape`, in the default dim order.
    pub fn new<T: Element>(data: &'a mut [T], shape: &[usize]) -> Result<Self> {
        let mut meta = Meta::BLANK;
        let bytes = bytemuck::must_cast_slice_mut(data);
        meta.fit(T::DTYPE, shape, bytes.len()).map(|()| Self::from_parts(meta, DataMut::Host(bytes)))
    }

    /// A bounded tensor over `data`, in the default dim order. It is empty until an operator resizes it.
    pub fn bounded<T: Element>(data: &'a mut [T]) -> Self {
        Self::from_parts(Meta::empty(T::DTYPE), DataMut::Host(bytemuck::must_cast_slice_mut(data))).into_bounded()
    }

    /// A static tensor at the start of `bytes`, which must be long enough and aligned for the dtype.
    pub fn from_bytes(meta: Meta, bytes: &'a mut [u8]) -> Result<Self> {
        meta.require_storage(bytes.as_ptr().addr(), bytes.len())?;
        Ok(Self::from_parts(meta.with_device(Device::Cpu), DataMut::Host(bytes)))
    }

    /// A static tensor at the start of the `len` bytes at `address` on a CUDA device.
    ///
    /// # Safety
    /// Those bytes must stay allocated, and be used by nothing else, until every kernel that is given this tensor has
    /// finished.
    #[allow(unsafe_code)]
    pub unsafe fn from_cuda(meta: Meta, address: usize, len: usize) -> Result<Self> {
        meta.require_storage(address, len)?;
        // SAFETY: the caller vouches for these bytes.
        let memory = unsafe { DeviceMemory::new(address, len) };
        Ok(Self::from_parts(meta.with_device(Device::Cuda), DataMut::Device(memory, Owner::NONE)))
    }

    /// A tensor with no data that [`Kernel::requirements`](crate::Kernel::requirements) gives the result's dtype and
    /// shape, in the default dim order.
    pub fn placeholder(device: Device) -> Self {
        Self { has_dtype: false, ..Self::placeholder_like(Meta::empty(DType::F32).with_device(device)) }
    }

    /// A [`placeholder`](Self::placeholder) that keeps the dtype, dim order and device of `meta`.
    pub fn placeholder_like(meta: Meta) -> Self {
        Self::from_parts(meta, DataMut::Absent).into_bounded()
    }

    /// Lets operators resize the tensor within its memory.
    #[must_use]
    #[inline]
    pub fn into_bounded(self) -> Self {
        Self { is_static: false, ..self }
    }

    /// Asks for results in another dim order. A bounded tensor of another rank becomes empty, with that order's rank.
    pub fn with_dim_order(mut self, dim_order: &[u8]) -> Result<Self> {
        if !self.is_static && dim_order.len() != self.rank() {
            // A 0-d tensor has an element, which may not fit, and the default order suits it anyway.
            let shape: super::Shape = core::iter::repeat_n(0, dim_order.len().max(1)).collect();
            self.meta = Meta::new(self.dtype(), &shape)?.with_device(self.device());
            if dim_order.is_empty() {
                return Ok(self);
            }
        }
        self.meta = self.meta.with_dim_order(dim_order)?;
        Ok(self)
    }

    /// The metadata.
    #[inline]
    pub fn meta(&self) -> &Meta {
        &self.meta
    }

    /// The most elements that the memory holds.
    #[inline]
    pub fn capacity(&self) -> usize {
        match &self.data {
            DataMut::Host(bytes) => bytes.len() >> self.dtype().size().trailing_zeros(),
            DataMut::Device(memory, _) => memory.len() >> self.dtype().size().trailing_zeros(),
            DataMut::Absent => usize::MAX,
        }
    }

    /// Gives the tensor `shape`. On an error it is unchanged.
    #[inline]
    pub fn resize(&mut self, shape: &[usize]) -> Result<()> {
        self.prepare(self.dtype(), shape)
    }

    /// Readies the tensor for a result: checks that it has `dtype`, and resizes it. A placeholder takes the dtype.
    pub fn prepare(&mut self, dtype: DType, shape: &[usize]) -> Result<()> {
        let suits = |param: &Param| self.is_contiguous() || param.takes_any_dim_order();
        // As on every call but the first, where shapes don't vary.
        if self.dtype() == dtype && self.has_shape(shape) && self.param.is_none_or(suits) {
            return Ok(());
        }
        self.change(dtype, shape)
    }

    #[inline(never)]
    fn change(&mut self, dtype: DType, shape: &[usize]) -> Result<()> {
        self.accepts(dtype, shape).map(|()| self.meta.reshape(dtype, shape))
    }

    /// The tensor as an input to another call.
    pub fn as_tensor(&self) -> Tensor<'_> {
        Tensor::from_parts(self.meta, self.memory())
    }

    /// The elements in memory order. Fails unless they are `T`s on the CPU.
    pub fn data<T: Element>(&self) -> Result<&[T]> {
        self.as_tensor().data()
    }

    /// The elements in memory order, to write. Fails unless they are `T`s on the CPU.
    pub fn data_mut<T: Element>(&mut self) -> Result<&mut [T]> {
        require_host_elements::<T>(&self.meta, matches!(self.data, DataMut::Host(_)))?;
        Ok(self.elements_mut())
    }

    /// The data in memory order; empty unless it is on the CPU.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        match &self.data {
            DataMut::Host(bytes) => bytes.get(..self.meta.nbytes()).debug_unwrap(),
            _ => &[],
        }
    }

    /// The data in memory order, to write; empty unless it is on the CPU.
    #[inline]
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        match &mut self.data {
            DataMut::Host(bytes) => bytes.get_mut(..self.meta.nbytes()).debug_unwrap(),
            _ => &mut [],
        }
    }

    /// The address of the data, if it is on a CUDA device.
    #[inline]
    pub fn cuda_address(&self) -> Option<usize> {
        match self.data {
            DataMut::Device(memory, _) => Some(memory.address()),
            _ => None,
        }
    }

    /// Whether the tensor can take `dtype` and `shape`.
    fn accepts(&self, dtype: DType, shape: &[usize]) -> Result<()> {
        if let Some((fault, numbers)) = self.dtype_misfit(dtype) {
            return self.refuse(fault, numbers);
        }
        let numel = checked_numel(dtype, shape)?;
        let misfit = self.size_misfit(shape, numel).or_else(|| self.rank_misfit(shape.len())).or_else(|| {
            let is_refused = self.param.is_some_and(|param| !param.takes_any_dim_order());
            (is_refused && !self.lays_out_in_default_order(shape)).then_some((Fault::new(&NEEDS_DEFAULT_ORDER), [0; 2]))
        });
        misfit.map_or(Ok(()), |(fault, numbers)| self.refuse(fault, numbers))
    }

    fn dtype_misfit(&self, dtype: DType) -> Option<Misfit> {
        let fault = Fault::new(&(InvalidArgument, "is {dtype}, but the result is {dtype}"));
        (self.has_dtype && dtype != self.dtype()).then(|| (fault.with(self.dtype() as usize), [dtype as usize, 0]))
    }

    fn rank_misfit(&self, rank: usize) -> Option<Misfit> {
        let fault = Fault::new(&(ErrorKind::DimOrder, "has a dim order of {} dims, but the result has {}"));
        (rank != self.rank() && !self.meta.has_default_order()).then(|| (fault.with(self.rank()), [rank, 0]))
    }

    fn size_misfit(&self, shape: &[usize], numel: usize) -> Option<Misfit> {
        if !self.is_static {
            let fault = Fault::new(&(ErrorKind::Capacity, "needs {} elements, but has room for {}"));
            return (numel > self.capacity()).then(|| (fault.with(numel), [self.capacity(), 0]));
        }
        if shape.len() != self.rank() {
            let fault = Fault::new(&(InvalidArgument, "is static with {} dims, but the result has {}"));
            return Some((fault.with(self.rank()), [shape.len(), 0]));
        }
        let fault = Fault::new(&(InvalidArgument, "is static, and its dim {} has size {} where the result has {}"));
        let (dim, (&have, &want)) =
            self.shape().iter().zip(shape).enumerate().find(|(_, (have, want))| have != want)?;
        Some((fault.with(dim), [have, want]))
    }

    #[cold]
    fn refuse(&self, fault: Fault, [second, third]: [usize; 2]) -> Result<()> {
        Err(fault.and_both(second, third).in_argument(self.name()))
    }

    #[inline]
    fn from_parts(meta: Meta, data: DataMut<'a>) -> Self {
        Self { meta, data, is_static: true, has_dtype: true, param: None, awaits_data: false, is_unsized: false }
    }

    /// A static placeholder, to be filled in where it lies.
    pub(crate) const BLANK: Self = Self {
        meta: Meta::BLANK,
        data: DataMut::Absent,
        is_static: true,
        has_dtype: true,
        param: None,
        awaits_data: false,
        is_unsized: false,
    };

    #[inline]
    pub(crate) fn meta_mut(&mut self) -> &mut Meta {
        &mut self.meta
    }

    #[inline]
    pub(crate) fn memory(&self) -> Data<'_> {
        match self.data {
            DataMut::Host(_) => Data::Host(self.bytes()),
            DataMut::Device(memory, owner) => Data::Device(memory, owner),
            DataMut::Absent => Data::Absent,
        }
    }

    /// Takes `data`, which must be enough for the metadata. Without any it is a bounded placeholder.
    #[inline]
    pub(crate) fn set_memory(&mut self, data: DataMut<'a>, is_static: bool) {
        self.is_static = is_static && !matches!(data, DataMut::Absent);
        self.data = data;
    }

    #[inline]
    pub(crate) fn is_placeholder(&self) -> bool {
        matches!(self.data, DataMut::Absent)
    }

    #[inline]
    pub(crate) fn has_dtype(&self) -> bool {
        self.has_dtype
    }

    /// The dtype that the caller chose, or `inferred` for a placeholder that has none.
    #[inline]
    pub(crate) fn dtype_or(&self, inferred: DType) -> DType {
        if self.has_dtype { self.dtype() } else { inferred }
    }

    /// [`prepare`](Self::prepare) for a list that must hold `count` results, which changes all of it or none.
    pub(crate) fn prepare_list(
        list: &mut [Self],
        dtype: DType,
        count: usize,
        shape_of: &dyn Fn(usize) -> super::Shape,
    ) -> Result<()> {
        if list.len() != count {
            let kind = if list.len() < count { ErrorKind::Capacity } else { ErrorKind::InvalidArgument };
            return Err(Error::new(kind, "out", "needs {} tensors, but has {}").with(count).with(list.len()));
        }
        list.iter().enumerate().try_for_each(|(i, out)| out.accepts(dtype, &shape_of(i)))?;
        list.iter_mut().enumerate().try_for_each(|(i, out)| out.prepare(dtype, &shape_of(i)))
    }

    /// The dim order that a result of `rank` dims will have, for checks that run before the shape is known.
    pub(crate) fn order_for(&self, rank: usize) -> super::Dims<u8> {
        (0..rank).map(|dim| self.dim_order().get(dim).copied().unwrap_or(dim as u8)).collect()
    }

    pub(crate) fn owner(&self) -> Owner {
        if let DataMut::Device(_, owner) = self.data { owner } else { Owner::NONE }
    }
}

/// For Rushlight's own kernels and backends.
#[doc(hidden)]
pub trait TensorMutExt {
    /// Whether it refuses to be resized.
    fn is_static(&self) -> bool;

    /// The name of the parameter that the tensor is passed for, during a call.
    fn name(&self) -> &'static str;

    /// Keeps a device tensor that has no owner to one stream.
    #[must_use]
    fn owned_by(self, stream: Owner) -> Self;

    /// [`TensorMut::prepare`] for a result whose shape depends on the data, and so is left to the kernel's
    /// [`TensorMut::resize`]. A placeholder takes `bound`: the largest shape, with 0 for a size that has no bound.
    fn prepare_later(&mut self, dtype: DType, bound: &[usize]) -> Result<()>;

    /// The data as any type that its size and alignment allow, for kernels that know its dtype; otherwise empty.
    fn elements_mut<T: Pod>(&mut self) -> &mut [T];

    /// The most elements that a result may have: a static tensor's own, or else the capacity.
    fn room(&self) -> usize;

    /// The first [`room`](Self::room) elements, for a kernel that learns the result's size as it writes.
    fn room_mut<T: Pod>(&mut self) -> &mut [T];
}

impl TensorMutExt for TensorMut<'_> {
    #[inline]
    fn is_static(&self) -> bool {
        self.is_static
    }

    fn name(&self) -> &'static str {
        self.param.map_or("out", Param::name)
    }

    fn owned_by(mut self, stream: Owner) -> Self {
        if let DataMut::Device(_, owner @ Owner::NONE) = &mut self.data {
            *owner = stream;
        }
        self
    }

    fn prepare_later(&mut self, dtype: DType, bound: &[usize]) -> Result<()> {
        self.awaits_data = true;
        if self.is_placeholder() {
            return self.prepare(dtype, bound);
        }
        let misfit = self.dtype_misfit(dtype).or_else(|| self.rank_misfit(bound.len()));
        misfit.map_or(Ok(()), |(fault, numbers)| self.refuse(fault, numbers))
    }

    #[inline]
    fn elements_mut<T: Pod>(&mut self) -> &mut [T] {
        bytemuck::try_cast_slice_mut(self.bytes_mut()).unwrap_or_default()
    }

    #[inline]
    fn room(&self) -> usize {
        if self.is_static { self.numel() } else { self.capacity() }
    }

    fn room_mut<T: Pod>(&mut self) -> &mut [T] {
        let len = self.room().saturating_mul(self.dtype().size());
        match &mut self.data {
            DataMut::Host(bytes) => {
                bytemuck::try_cast_slice_mut(bytes.get_mut(..len).debug_unwrap()).unwrap_or_default()
            }
            _ => &mut [],
        }
    }
}

impl Deref for TensorMut<'_> {
    type Target = Meta;

    #[inline]
    fn deref(&self) -> &Meta {
        &self.meta
    }
}

impl fmt::Debug for TensorMut<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "TensorMut({})", self.meta)
    }
}

#[cfg(feature = "defmt")]
impl defmt::Format for TensorMut<'_> {
    fn format(&self, f: defmt::Formatter<'_>) {
        self.meta.format(f);
    }
}
