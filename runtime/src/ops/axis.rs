//! Operators that rebuild one dim and carry the others over, in any dim order.

use crate::Meta;
use crate::internal::prelude::*;
use crate::tensor::{Step, Walk};

/// An input seen from an output that is `[outer, length, inner]` in its own memory order.
///
/// The input's element for `(o, j, i)` is at `outer.offset(o) + along.offset(j) + inner.offset(i)`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Axis {
    pub outer: Walk,
    /// The input's own dim, whose length may differ from the output's.
    pub along: Walk,
    pub inner: Walk,
}

impl Axis {
    /// The axis `dim` of `input`, for an output of the same rank in `out_order`.
    #[inline]
    pub fn new(input: &Meta, dim: usize, out_order: &[u8]) -> Self {
        let strides = input.strides();
        let mut axis = Self::default();
        let mut passed = false;
        for each in out_order.iter().copied().map(usize::from) {
            let walk = match each == dim {
                true => &mut axis.along,
                false if passed => &mut axis.inner,
                false => &mut axis.outer,
            };
            walk.push(Step { size: input.size(each), stride: strides.get(each).copied().unwrap_or(1) });
            passed |= each == dim;
        }
        axis
    }

    /// All of `input`, flattened in row-major order.
    pub fn flattened(input: &Meta) -> Self {
        Self { along: Walk::logical(input), ..Self::default() }
    }

    /// Whether the input too is a plain `[outer, along, inner]` array.
    #[inline]
    pub fn is_dense(&self) -> bool {
        let inner = self.inner.count();
        let strides = |walk: &Walk, stride| walk.steps().is_empty() || walk.stride() == Some(stride);
        self.inner.is_dense() && strides(&self.along, inner) && strides(&self.outer, self.along.count() * inner)
    }
}
