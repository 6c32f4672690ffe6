//! Broadcasting: shapes line up at their last dims, and sizes of 1 stretch.

use crate::internal::prelude::*;
use crate::tensor::{Shape, Step, Walk};
use crate::{Error, Meta, Result};

/// The shape that `shape` and the argument `name`, of shape `other`, both broadcast to.
pub fn broadcast_shapes(shape: &[usize], name: &'static str, other: &[usize]) -> Result<Shape> {
    let (longer, shorter) = if shape.len() >= other.len() { (shape, other) } else { (other, shape) };
    let mut result = Shape::from_slice(longer)?;
    for (back, (size, &short)) in result.iter_mut().rev().zip(shorter.iter().rev()).enumerate() {
        if *size == 1 {
            *size = short;
        } else if short != 1 && short != *size {
            return Err(mismatch(name, other, shape, back));
        }
    }
    Ok(result)
}

/// Requires that the argument `name`, of shape `from`, broadcasts to exactly `to`.
pub fn require_broadcasts_to(name: &'static str, from: &[usize], to: &[usize]) -> Result<()> {
    if from.len() > to.len() {
        return Err(Error::invalid(name, "has {} dims, too many to broadcast to {}").with(from.len()).with(to.len()));
    }
    let stray = from.iter().rev().zip(to.iter().rev()).position(|(&have, &want)| have != 1 && have != want);
    stray.map_or(Ok(()), |back| Err(mismatch(name, from, to, back)))
}

/// The strides of `tensor` once it is broadcast to `rank` dims: 0 where it has no dim, or one of size 1.
pub fn broadcast_strides(tensor: &Meta, rank: usize) -> Shape {
    let strides = tensor.strides();
    let own = tensor.shape().iter().zip(strides.iter()).map(|(&size, &stride)| if size == 1 { 0 } else { stride });
    core::iter::repeat_n(0, rank.saturating_sub(tensor.rank())).chain(own).collect()
}

/// The walk over `tensor`, which broadcasts to the shape of `out`, in the memory order of `out`.
pub fn broadcast_walk(tensor: &Meta, out: &Meta) -> Walk {
    if tensor.numel() == out.numel() && tensor.is_contiguous() && out.is_contiguous() {
        return Walk::new([Step { size: out.numel(), stride: 1 }]);
    }
    strided_walk(&broadcast_strides(tensor, out.rank()), out)
}

/// The walk over data with the shape of `out` but these `strides`, in the memory order of `out`.
pub fn strided_walk(strides: &[usize], out: &Meta) -> Walk {
    let step = |dim: usize| Step { size: out.size(dim), stride: strides.get(dim).copied().unwrap_or(0) };
    Walk::new(out.dim_order().iter().map(|&dim| step(dim.into())))
}

#[cold]
fn mismatch(name: &'static str, own: &[usize], other: &[usize], back: usize) -> Error {
    let size = |shape: &[usize]| shape.iter().rev().nth(back).copied().unwrap_or(1);
    let error = Error::invalid(name, "has size {} at dim {}, which does not broadcast with {}");
    error.with(size(own)).with(own.len() - 1 - back).with(size(other))
}
