//! A tensor's dtype, shape, dim order and device.

use core::fmt;

use super::{Device, MAX_RANK, Shape};
use crate::ErrorKind::InvalidArgument;
use crate::fault::Fault;
use crate::internal::prelude::*;
use crate::{DType, Error, ErrorKind, Result};

const DEFAULT_ORDER: [u8; MAX_RANK] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];

/// All about a tensor but its data.
///
/// Data is always dense. The *dim order* lists the dims from the slowest-moving in memory to the fastest: the default
/// is `[0, 1, 2, ...]`, and channels-last is `[0, 2, 3, 1]`.
///
/// ```
/// # use rushlight_runtime::{DType, Meta};
/// let by_columns = Meta::new(DType::F32, &[2, 3])?.with_dim_order(&[1, 0])?;
/// assert_eq!((by_columns.nbytes(), by_columns.is_contiguous()), (24, false));
/// assert_eq!(by_columns.to_string(), "float32[2, 3] in dim order [1, 0]");
/// # Ok::<(), rushlight_runtime::Error>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Meta {
    // The sizes other than 0 multiply to a byte count within `isize`, so no stride or offset overflows.
    shape: Shape,
    // A permutation of the first `rank` dims, then the default order.
    order: [u8; MAX_RANK],
    numel: usize,
    dtype: DType,
    pub(crate) device: Device,
    contiguous: bool,
}

impl Meta {
    /// A CPU tensor in the default dim order. Fails past [`MAX_RANK`] dims, or if its size in bytes overflows.
    pub fn new(dtype: DType, shape: &[usize]) -> Result<Self> {
        let mut meta = Self::BLANK;
        checked_numel(dtype, shape)?;
        meta.reshape(dtype, shape);
        Ok(meta)
    }

    /// The same with another dim order, which must be a permutation of the dims.
    pub fn with_dim_order(mut self, dim_order: &[u8]) -> Result<Self> {
        if dim_order.len() != self.rank() {
            let error = Error::new(ErrorKind::DimOrder, "", "a dim order of {} dims does not suit a shape of {}");
            return Err(error.with(dim_order.len()).with(self.rank()));
        }
        if let Some(dim) = stray_dim(dim_order) {
            let error = "a dim order must name each of its {} dims once, but has a stray {}";
            return Err(Error::new(ErrorKind::DimOrder, "", error).with(dim_order.len()).with(dim));
        }
        self.take_order(dim_order);
        Ok(self)
    }

    /// The same on `device`.
    #[must_use]
    pub fn with_device(self, device: Device) -> Self {
        Self { device, ..self }
    }

    /// The type of the elements.
    #[inline]
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// Where the data lives.
    #[inline]
    pub fn device(&self) -> Device {
        self.device
    }

    /// The size of each dim.
    #[inline]
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The number of dims.
    #[inline]
    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    /// The dims, from the slowest-moving in memory to the fastest.
    #[inline]
    pub fn dim_order(&self) -> &[u8] {
        &self.order[..self.rank()]
    }

    /// The number of elements.
    #[inline]
    pub fn numel(&self) -> usize {
        self.numel
    }

    /// The size of the data in bytes.
    #[inline]
    pub fn nbytes(&self) -> usize {
        self.numel * self.dtype.size()
    }

    /// Whether there are no elements.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.numel == 0
    }

    /// Whether the elements lie as they would in the default dim order. Dims of size 1 may be anywhere.
    #[inline]
    pub fn is_contiguous(&self) -> bool {
        self.contiguous
    }

    /// The elements between neighbours along `dim`; 1 past the last dim.
    pub fn stride(&self, dim: usize) -> usize {
        self.strides().get(dim).copied().unwrap_or(1)
    }

    /// The size of `dim`; 1 past the last dim, as PyTorch treats a 0-d tensor's dim 0.
    #[cfg_attr(not(target_os = "none"), inline)]
    #[cfg_attr(target_os = "none", inline(never))]
    pub fn size(&self, dim: usize) -> usize {
        self.shape.get(dim).copied().unwrap_or(1)
    }

    /// A 0-d tensor.
    pub(crate) const BLANK: Self = Self {
        shape: Shape::EMPTY,
        order: DEFAULT_ORDER,
        numel: 1,
        dtype: DType::U8,
        device: Device::Cpu,
        contiguous: true,
    };

    /// Gives a [blank](Self::BLANK) one sizes and a dim order, empty for the default one, that have passed
    /// [`new`](Self::new) and [`with_dim_order`](Self::with_dim_order) before.
    #[inline]
    pub(crate) fn fill_in(&mut self, dtype: DType, sizes: impl Iterator<Item = usize>, dim_order: &[u8]) {
        let mut numel = 1;
        self.shape.refill(sizes.inspect(|size| numel *= size));
        (self.dtype, self.numel) = (dtype, numel);
        if !dim_order.is_empty() {
            self.take_order(dim_order);
        }
    }

    #[inline(never)]
    fn take_order(&mut self, dim_order: &[u8]) {
        self.order.iter_mut().zip(dim_order).for_each(|(slot, &dim)| *slot = dim);
        self.contiguous = self.lays_out_in_default_order(self.shape());
    }

    /// Shapes are too short to repay the call of `memcmp` that `==` makes.
    #[inline]
    pub(crate) fn has_shape(&self, shape: &[usize]) -> bool {
        self.rank() == shape.len() && self.shape().iter().zip(shape).all(|(own, other)| own == other)
    }

    /// A 1-d tensor with no elements.
    pub(super) fn empty(dtype: DType) -> Self {
        let shape = [0].into_iter().collect();
        Self { shape, order: DEFAULT_ORDER, numel: 0, dtype, device: Device::Cpu, contiguous: true }
    }

    #[cfg_attr(target_os = "none", inline(never))]
    pub(crate) fn has_default_order(&self) -> bool {
        self.order == DEFAULT_ORDER
    }

    /// Whether `shape` in this dim order is contiguous.
    pub(super) fn lays_out_in_default_order(&self, shape: &[usize]) -> bool {
        self.has_default_order() || self.moving_dims(shape) == Self::BLANK.moving_dims(shape)
    }

    /// The dims of `shape` along which there are several elements, in this dim order, as hexadecimal digits.
    fn moving_dims(&self, shape: &[usize]) -> u64 {
        let mut digits = 0;
        for &dim in &self.order {
            match shape.get(usize::from(dim)) {
                Some(0) => return 0,
                Some(2..) => digits = digits << 4 | u64::from(dim),
                _ => {}
            }
        }
        digits
    }

    /// Takes the dim order in which this shape is a reshape of `source` in the same bytes, if there is one.
    #[cfg_attr(target_os = "none", inline(never))]
    pub(crate) fn order_as_view_of(&mut self, source: &Self) -> Option<()> {
        let source_strides = source.strides();
        let mut strides = self.shape;
        let mut source_dims = source.shape().iter().zip(&*source_strides).rev().filter(|(size, _)| **size > 1);
        // The elements that are evenly spaced in the source and that no dim has taken yet, and their spacing.
        let (mut run, mut spacing) = (1, 1);
        for (&size, stride) in self.shape().iter().zip(&mut *strides).rev() {
            while size > 1 && run % size != 0 {
                let (&next_size, &next_stride) = source_dims.next()?;
                if run == 1 {
                    spacing = next_stride;
                } else if next_stride != run * spacing {
                    return None;
                }
                run *= next_size;
            }
            *stride = spacing;
            spacing *= size.max(1);
            run /= size.max(1);
        }
        for (dim, &stride) in strides.iter().enumerate() {
            let is_slower = |&(other, &its): &(usize, &usize)| its > stride || its == stride && other < dim;
            *self.order.get_mut(strides.iter().enumerate().filter(is_slower).count())? = dim as u8;
        }
        self.contiguous = self.lays_out_in_default_order(self.shape());
        Some(())
    }

    /// The default dim order for its rank.
    pub(crate) fn default_order(&self) -> &'static [u8] {
        DEFAULT_ORDER.get(..self.rank()).debug_unwrap()
    }

    /// Makes it the default dim order.
    pub(crate) fn forget_order(&mut self) {
        (self.order, self.contiguous) = (DEFAULT_ORDER, true);
    }

    /// Takes a new dtype and shape, which have passed [`checked_numel`]. The rank may change only in the default
    /// dim order.
    pub(super) fn reshape(&mut self, dtype: DType, shape: &[usize]) {
        self.contiguous = self.lays_out_in_default_order(shape);
        self.fill_in(dtype, shape.iter().copied(), &[]);
    }

    /// Gives a [blank](Self::BLANK) one a dtype and a shape, which must take exactly `len` bytes.
    pub(super) fn fit(&mut self, dtype: DType, shape: &[usize], len: usize) -> Result<()> {
        checked_numel(dtype, shape)?;
        self.reshape(dtype, shape);
        let fault = Fault::new(&(InvalidArgument, "a shape of {} elements does not suit data of {}")).with(self.numel);
        if len == self.nbytes() { Ok(()) } else { Err(fault.and(len >> dtype.size().trailing_zeros())) }
    }

    /// Checks that `len` bytes at `address` can hold the data.
    pub(super) fn require_storage(&self, address: usize, len: usize) -> Result<()> {
        if len < self.nbytes() {
            let fault = Fault::new(&(InvalidArgument, "a tensor of {} {dtype} elements does not fit in {} bytes"));
            return Err(fault.with(self.numel).and_both(self.dtype as usize, len));
        }
        if len > 0 && address & (self.dtype.alignment() - 1) != 0 {
            let fault = Fault::new(&(InvalidArgument, "{dtype} data must be aligned to {} bytes"));
            return Err(fault.with(self.dtype as usize).and(self.dtype.alignment()));
        }
        Ok(())
    }
}

/// The first dim that keeps `dim_order` from being a permutation.
pub(crate) fn stray_dim(dim_order: &[u8]) -> Option<u8> {
    let mut seen = 0u32;
    dim_order.iter().copied().find(|&dim| {
        let is_stray = usize::from(dim) >= dim_order.len() || seen >> (dim % 32) & 1 != 0;
        seen |= 1 << (dim % 32);
        is_stray
    })
}

/// The elements in `shape`, if a tensor can have it.
pub(super) fn checked_numel(dtype: DType, shape: &[usize]) -> Result<usize> {
    if shape.len() > MAX_RANK {
        return Err(super::dims::too_many_dims(shape.len()));
    }
    let overflow = Fault::new(&(InvalidArgument, "a tensor's size in bytes overflows at dim {}, of size {}"));
    bounded_numel(dtype, shape.iter().copied()).map_err(|(dim, size)| overflow.with(dim).and(size))
}

/// The product of `sizes`, or the dim and size at which a tensor of them grows too large.
#[inline]
pub(crate) fn bounded_numel(dtype: DType, sizes: impl Iterator<Item = usize>) -> Result<usize, (usize, usize)> {
    let mut numel = 1usize;
    let mut span = dtype.size();
    for (dim, size) in sizes.enumerate() {
        numel = numel.wrapping_mul(size);
        span = span.checked_mul(size.max(1)).filter(|&span| span <= isize::MAX as usize).ok_or((dim, size))?;
    }
    Ok(numel)
}

/// Like `float32[2, 3]`, then the dim order and device where they are not the defaults.
/// For check steps and Rushlight's own kernels.
#[doc(hidden)]
pub trait MetaExt {
    /// The shape as a list to edit.
    fn sizes(&self) -> Shape;

    /// Every dim's stride, in elements.
    fn strides(&self) -> Shape;

    /// Whether tensors of this shape and of `other`'s hold equal coordinates at equal offsets.
    fn same_layout(&self, other: &Self) -> bool;
}

impl MetaExt for Meta {
    #[inline]
    fn sizes(&self) -> Shape {
        self.shape
    }

    #[inline]
    fn strides(&self) -> Shape {
        let mut strides = self.shape;
        let mut stride = 1;
        for &dim in self.dim_order().iter().rev() {
            if let Some(slot) = strides.get_mut(usize::from(dim)) {
                let size = core::mem::replace(slot, stride);
                stride *= size.max(1);
            }
        }
        strides
    }

    fn same_layout(&self, other: &Self) -> bool {
        self.has_shape(other.shape())
            && (self.contiguous && other.contiguous
                || self.moving_dims(self.shape()) == other.moving_dims(self.shape()))
    }
}

impl fmt::Display for Meta {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{:?}", self.dtype, self.shape())?;
        if !self.has_default_order() {
            write!(f, " in dim order {:?}", self.dim_order())?;
        }
        if self.device != Device::Cpu {
            write!(f, " on {}", self.device)?;
        }
        Ok(())
    }
}

impl fmt::Debug for Meta {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self}")
    }
}

#[cfg(feature = "defmt")]
impl defmt::Format for Meta {
    fn format(&self, f: defmt::Formatter<'_>) {
        defmt::write!(f, "{}{} in dim order {} on {}", self.dtype, self.shape(), self.dim_order(), self.device);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Where the element at this row-major position lies.
    fn offset(meta: &Meta, mut position: usize) -> usize {
        let mut offset = 0;
        for dim in (0..meta.rank()).rev() {
            offset += position % meta.size(dim) * meta.stride(dim);
            position /= meta.size(dim);
        }
        offset
    }

    #[test]
    fn a_view_has_a_dim_order_only_where_the_elements_stay_in_place() {
        let source = Meta::new(DType::U8, &[2, 4, 3, 2]).unwrap().with_dim_order(&[0, 2, 3, 1]).unwrap();
        for shape in [&[2, 4, 6][..], &[2, 2, 2, 3, 2], &[2, 4, 2, 3], &[1, 2, 1, 4, 6, 1]] {
            let mut view = Meta::new(DType::U8, shape).unwrap();
            view.order_as_view_of(&source).unwrap();
            assert!((0..48).all(|position| offset(&view, position) == offset(&source, position)), "{view}");
        }
        for shape in [&[48][..], &[2, 24], &[8, 6], &[2, 6, 4]] {
            assert_eq!(Meta::new(DType::U8, shape).unwrap().order_as_view_of(&source), None, "{shape:?}");
        }
    }
}
