//! `masked_select` and `masked_scatter`

use crate::internal::prelude::*;
use crate::ops::copy::CopyView;
use crate::ops::{Nest, Window, broadcast_shapes, require_dtype};
use crate::tensor::Shape;
use crate::{DType, DTypeSet, Error, Meta, Result, Tensor, TensorMut};

/// A mask over a tensor, both broadcast.
pub struct Masked<'a> {
    pub mask: &'a Tensor<'a>,
    /// Over the mask and the tensor, in row-major order.
    pub nest: Nest<2>,
}

fn common_shape(input: &Meta, mask: &Meta) -> Result<Shape> {
    require_dtype("mask", mask, DTypeSet::of(&[DType::Bool]))?;
    Ok(Meta::new(DType::Bool, &broadcast_shapes(input.shape(), "mask", mask.shape())?)?.sizes())
}

pub struct MaskedSelect<'a> {
    pub input: &'a Tensor<'a>,
    pub masked: Masked<'a>,
}

/// The kernel resizes `out` to the number of trues.
pub fn masked_select_out<'a>(
    input: &'a Tensor<'a>,
    mask: &'a Tensor<'a>,
    out: &mut TensorMut<'_>,
) -> Result<MaskedSelect<'a>> {
    let shape = common_shape(input, mask)?;
    let nest = Nest::over([&Window::broadcast(mask, shape), &Window::broadcast(input, shape)]);
    out.prepare_later(input.dtype(), &[nest.count()])?;
    Ok(MaskedSelect { input, masked: Masked { mask, nest } })
}

pub struct MaskedScatter<'a> {
    pub base: CopyView<'a>,
    pub source: &'a Tensor<'a>,
    /// Over `out`.
    pub masked: Masked<'a>,
}

impl MaskedScatter<'_> {
    pub fn require_enough(&self, trues: usize) -> Result<()> {
        if trues > self.source.numel() { Err(source_too_short(self.source.numel(), trues)) } else { Ok(()) }
    }
}

pub fn source_too_short(len: usize, trues: usize) -> Error {
    Error::invalid("source", "has {} elements, but `mask` picks {}").with(len).with(trues)
}

pub fn masked_scatter_out<'a>(
    input: &'a Tensor<'a>,
    mask: &'a Tensor<'a>,
    source: &'a Tensor<'a>,
    out: &mut TensorMut<'_>,
) -> Result<MaskedScatter<'a>> {
    require_dtype("source", source, DTypeSet::of(&[input.dtype()]))?;
    let shape = common_shape(input, mask)?;
    let base = CopyView::new(input, Window::broadcast(input, shape), out)?;
    let nest = Nest::over([&Window::broadcast(mask, shape), &Window::of(out)]);
    Ok(MaskedScatter { base, source, masked: Masked { mask, nest } })
}
