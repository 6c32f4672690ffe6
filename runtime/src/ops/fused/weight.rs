//! A weight that a backend may have packed.

use super::require_same_dtype;
use crate::internal::prelude::*;
use crate::ops::{require_dtype, require_rank, require_same_shape, to_size};
use crate::tensor::Shape;
use crate::{DType, DTypeSet, Error, MAX_RANK, Meta, Result, Tensor};

/// The `packing` of a weight that is an ordinary tensor.
pub const NOT_PACKED: i64 = 0;

/// The address of a packed weight is a multiple of this.
pub const PACKED_ALIGNMENT: usize = 64;

pub struct Weight<'a> {
    /// The weight itself, or else its packed bytes, whose length the kernel must check.
    pub tensor: &'a Tensor<'a>,
    /// The shape before packing. The dtype was the input's.
    pub shape: Shape,
    /// [`NOT_PACKED`], or a number that the backend's kernel must know.
    pub packing: i64,
}

impl<'a> Weight<'a> {
    pub(super) fn new(tensor: &'a Tensor<'a>, weight_size: &[i64], packing: i64, input: &Meta) -> Result<Self> {
        let shape = to_shape(weight_size)?;
        if packing == NOT_PACKED {
            require_same_dtype("weight", tensor, input)?;
            require_same_shape("weight", tensor.shape(), &shape)?;
        } else {
            require_dtype("weight", tensor, DTypeSet::of(&[DType::U8]))?;
            Meta::new(input.dtype(), &shape).map_err(|error| error.in_argument("weight_size"))?;
        }
        Ok(Self { tensor, shape, packing })
    }

    pub fn is_packed(&self) -> bool {
        self.packing != NOT_PACKED
    }

    /// The N and K of a linear layer's weight, which must take the rows of `input`.
    pub(super) fn matrix_for(&self, input: &Meta) -> Result<[usize; 2]> {
        require_rank("input", input, 1..=MAX_RANK)?;
        let [n, k] = *self.shape else {
            return Err(Error::invalid("weight_size", "has {} items, but must have 2").with(self.shape.len()));
        };
        let columns = input.size(input.rank() - 1);
        if columns != k {
            let error = Error::invalid("input", "has size {} in its last dim, but `weight` takes {}");
            return Err(error.with(columns).with(k));
        }
        Ok([n, k])
    }
}

pub(super) fn to_shape(weight_size: &[i64]) -> Result<Shape> {
    let mut shape = Shape::new();
    for &size in weight_size {
        shape.push(to_size("weight_size", size)?)?;
    }
    Ok(shape)
}
