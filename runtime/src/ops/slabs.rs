//! Operators that work along one dim and keep the input's shape.

use crate::Meta;
use crate::ops::broadcast_walk;
use crate::tensor::Walk;

/// An output that is `[outer, len, inner]` in its own memory order, and the input seen the same way.
#[derive(Clone, Copy, Debug)]
pub struct Slabs {
    /// Over the input, in the memory order of the output.
    pub walk: Walk,
    pub len: usize,
    pub inner: usize,
}

impl Slabs {
    /// The slabs along `dim` of `input` and `out`, which have one shape.
    pub fn new(input: &Meta, dim: usize, out: &Meta) -> Self {
        Self { walk: broadcast_walk(input, out), len: out.size(dim), inner: out.stride(dim) }
    }

    /// The elements for each outer position.
    #[inline]
    pub fn size(&self) -> usize {
        self.len * self.inner
    }
}
