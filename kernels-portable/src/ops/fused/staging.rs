//! Tensors as float32 or int8 in the dim order that a loop wants, through scratch if they lie otherwise.

use bytemuck::{cast_slice, cast_slice_mut};
use rushlight_runtime::internal::dtype_bits;
use rushlight_runtime::internal::ops::fused::is_channels_last;
use rushlight_runtime::internal::ops::{Loop, Transfer, strided_walk};
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::internal::{Scratch, Threads};
use rushlight_runtime::{DType, DTypeSet, Meta, Result, ScratchSize, Tensor, TensorMut};

use super::FLOATS;
use crate::cast::elements_mut;
use crate::parts::fill_rows;
use crate::simd::LINE;
use crate::stream::Source;
use crate::transfer::transfer;

const INT8: u32 = dtype_bits(DTypeSet::of(&[DType::I8]));

/// The scratch that [`take_floats`] uses up.
pub(crate) fn bytes_for_floats(len: usize) -> usize {
    len.saturating_mul(size_of::<f32>()).saturating_add(LINE)
}

/// They start a cache line.
pub(crate) fn take_floats<'a>(scratch: &mut Scratch<'a>, len: usize) -> Result<&'a mut [f32]> {
    scratch.take_aligned(len.saturating_mul(size_of::<f32>()), LINE).map(elements_mut)
}

/// `size`, and `bytes` more.
pub(crate) fn enlarged(size: ScratchSize, bytes: usize) -> ScratchSize {
    ScratchSize::new(size.minimum().saturating_add(bytes), size.preferred().saturating_add(bytes))
}

#[derive(Clone, Copy)]
pub(crate) enum Order {
    Contiguous,
    /// Of 3 or 4 dims, with the channels in dim 1.
    ChannelsLast,
    /// Of 3 dims, with the channels in dim 0.
    UnbatchedChannelsLast,
}

impl Order {
    /// The scratch that [`read`](Self::read) or [`write`](Self::write) needs for a tensor.
    pub(crate) fn staging_bytes(self, tensor: &Meta) -> usize {
        if self.is_ready(tensor) { 0 } else { bytes_for_floats(tensor.numel()) }
    }

    pub(crate) fn read<'a>(
        self,
        threads: Threads<'_>,
        tensor: &Tensor<'a>,
        scratch: &mut Scratch<'a>,
    ) -> Result<&'a [f32]> {
        if self.is_ready(tensor) {
            return Ok(tensor.elements());
        }
        let copy = take_floats(scratch, tensor.numel())?;
        convert(threads, tensor, tensor.bytes(), &self.staged(tensor)?, cast_slice_mut(copy))?;
        Ok(copy)
    }

    /// Has `fill` write all of `out`, with the scratch that is left.
    pub(crate) fn write(
        self,
        threads: Threads<'_>,
        out: &mut TensorMut<'_>,
        mut scratch: Scratch<'_>,
        fill: &mut dyn FnMut(&mut [f32], Scratch<'_>) -> Result<()>,
    ) -> Result<()> {
        if self.is_ready(out) {
            return fill(out.elements_mut(), scratch);
        }
        let meta = *out.meta();
        let copy = take_floats(&mut scratch, meta.numel())?;
        fill(copy, scratch)?;
        convert(threads, &self.staged(&meta)?, cast_slice(copy), &meta, out.bytes_mut())
    }

    /// The scratch that [`read_int8`](Self::read_int8) or [`write_int8`](Self::write_int8) needs for a tensor.
    pub(super) fn int8_staging_bytes(self, tensor: &Meta) -> usize {
        if self.is_order_of(tensor) { 0 } else { tensor.numel() }
    }

    /// [`read`](Self::read) for an int8 tensor.
    pub(super) fn read_int8<'a>(
        self,
        threads: Threads<'_>,
        tensor: &Tensor<'a>,
        scratch: &mut Scratch<'a>,
    ) -> Result<&'a [i8]> {
        if self.is_order_of(tensor) {
            return Ok(tensor.elements());
        }
        let copy = scratch.take(tensor.numel())?;
        reorder::<INT8>(threads, tensor, tensor.bytes(), &self.ordered(DType::I8, tensor)?, copy)?;
        Ok(cast_slice(copy))
    }

    /// [`write`](Self::write) for an int8 tensor.
    pub(super) fn write_int8(
        self,
        threads: Threads<'_>,
        out: &mut TensorMut<'_>,
        mut scratch: Scratch<'_>,
        fill: &mut dyn FnMut(&mut [i8], Scratch<'_>) -> Result<()>,
    ) -> Result<()> {
        if self.is_order_of(out) {
            return fill(out.elements_mut(), scratch);
        }
        let meta = *out.meta();
        let copy = scratch.take(meta.numel())?;
        fill(copy, scratch)?;
        reorder::<INT8>(threads, &self.ordered(DType::I8, &meta)?, cast_slice(copy), &meta, out.bytes_mut())
    }

    /// A float32 tensor of the same shape in this order.
    pub(crate) fn staged(self, tensor: &Meta) -> Result<Meta> {
        self.ordered(DType::F32, tensor)
    }

    fn ordered(self, dtype: DType, tensor: &Meta) -> Result<Meta> {
        let meta = Meta::new(dtype, tensor.shape())?;
        match (self, tensor.rank()) {
            (Self::Contiguous, _) => Ok(meta),
            (Self::ChannelsLast, 3) => meta.with_dim_order(&[0, 2, 1]),
            (Self::ChannelsLast, _) => meta.with_dim_order(&[0, 2, 3, 1]),
            (Self::UnbatchedChannelsLast, _) => meta.with_dim_order(&[1, 2, 0]),
        }
    }

    fn is_ready(self, tensor: &Meta) -> bool {
        tensor.dtype() == DType::F32 && self.is_order_of(tensor)
    }

    fn is_order_of(self, tensor: &Meta) -> bool {
        match self {
            Self::Contiguous => tensor.is_contiguous(),
            Self::ChannelsLast => is_channels_last(tensor),
            Self::UnbatchedChannelsLast => self.staged(tensor).is_ok_and(|staged| staged.same_layout(tensor)),
        }
    }
}

/// Copies between tensors of one shape and dtype, in any dim orders.
fn reorder<const D: u32>(threads: Threads<'_>, from: &Meta, source: &[u8], to: &Meta, target: &mut [u8]) -> Result<()> {
    let loops = (0..to.rank()).map(|dim| Loop { size: to.size(dim), strides: [to.stride(dim), from.stride(dim)] });
    let nest = Transfer { start: [0; 2], loops: loops.collect() }.in_memory_order();
    transfer::<D>(threads, to.dtype(), source, &nest, target)
}

/// Copies between float tensors of one shape, in any dtypes and dim orders.
fn convert(threads: Threads<'_>, from: &Meta, source: &[u8], to: &Meta, target: &mut [u8]) -> Result<()> {
    if from.dtype() == to.dtype() {
        return reorder::<FLOATS>(threads, from, source, to, target);
    }
    let source = Source::between::<FLOATS>(from.dtype(), source, to.dtype())?;
    let walk = strided_walk(&from.strides(), to);
    fill_rows(threads, from.nbytes() + to.nbytes(), target, to.dtype().size(), &|first, part| {
        source.read(&walk, first, part);
    });
    Ok(())
}
