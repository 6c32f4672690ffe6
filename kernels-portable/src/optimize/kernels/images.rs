//! Tensors as channels-last images, through scratch if they lie otherwise.

use rushlight_runtime::internal::ops::{Loop, Transfer};
use rushlight_runtime::internal::{Scratch, Threads};
use rushlight_runtime::{Meta, Result, Tensor, TensorMut};

use super::{F32, bytes_for_floats, take_floats};
use crate::transfer::transfer;

/// The dim order, for one or two spatial dims.
pub(in crate::optimize) fn channels_last(rank: usize) -> Option<&'static [u8]> {
    match rank {
        3 => Some(&[0, 2, 1]),
        4 => Some(&[0, 2, 3, 1]),
        _ => None,
    }
}

pub(super) fn as_image(meta: &Meta) -> Result<Meta> {
    meta.with_dim_order(channels_last(meta.rank()).unwrap_or_default())
}

fn is_image(meta: &Meta) -> bool {
    as_image(meta).is_ok_and(|image| image.same_layout(meta))
}

/// The scratch that [`read_image`] or [`write_image`] needs.
pub(super) fn staging_bytes(meta: &Meta) -> usize {
    if is_image(meta) { 0 } else { bytes_for_floats(meta.numel()) }
}

pub(super) fn read_image<'a>(
    threads: Threads<'_>,
    tensor: &Tensor<'a>,
    scratch: &mut Scratch<'a>,
) -> Result<&'a [f32]> {
    if is_image(tensor) {
        return Ok(tensor.elements());
    }
    let copy = take_floats(scratch, tensor.numel())?;
    relayout(threads, tensor, tensor.bytes(), &as_image(tensor)?, bytemuck::cast_slice_mut(copy))?;
    Ok(copy)
}

pub(super) fn write_image(
    threads: Threads<'_>,
    out: &mut TensorMut<'_>,
    mut scratch: Scratch<'_>,
    write: &mut dyn FnMut(&mut [f32], Scratch<'_>) -> Result<()>,
) -> Result<()> {
    if is_image(out) {
        return write(out.elements_mut(), scratch);
    }
    let (meta, copy) = (*out.meta(), take_floats(&mut scratch, out.numel())?);
    write(copy, scratch)?;
    relayout(threads, &as_image(&meta)?, bytemuck::cast_slice(copy), &meta, out.bytes_mut())
}

fn relayout(threads: Threads<'_>, from: &Meta, source: &[u8], to: &Meta, target: &mut [u8]) -> Result<()> {
    let loops = (0..to.rank()).map(|dim| Loop { size: to.size(dim), strides: [to.stride(dim), from.stride(dim)] });
    let nest = Transfer { start: [0; 2], loops: loops.collect() }.in_memory_order();
    transfer::<F32>(threads, to.dtype(), source, &nest, target)
}
