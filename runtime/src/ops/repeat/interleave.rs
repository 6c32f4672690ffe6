//! `repeat_interleave`: of indices, and of a tensor's slices.

use super::{Counts, wrong_total};
use crate::internal::prelude::*;
use crate::ops::{Axis, multiply, require_rank, to_size, wrap_dim};
use crate::tensor::Shape;
use crate::{DType, Error, Result, Tensor, TensorMut};

/// The result's length along the repeated dim.
#[derive(Clone, Copy, Debug)]
pub struct Total {
    /// The length that `out` already has. If there is none, `out` awaits [`settle`](Self::settle).
    pub expected: Option<usize>,
    shape: Shape,
    dim: usize,
}

impl Total {
    /// Takes the sum of the counts: checks it against the expected length, or resizes `out` to it.
    pub fn settle(&self, total: usize, out: &mut TensorMut<'_>) -> Result<()> {
        match self.expected {
            Some(expected) if expected == total => Ok(()),
            Some(expected) => Err(wrong_total(total, expected)),
            None => out.resize(&self.shape.replaced(self.dim, total)),
        }
    }

    #[inline]
    fn prepare(&self, dtype: DType, out: &mut TensorMut<'_>) -> Result<()> {
        match self.expected {
            Some(length) => out.prepare(dtype, &self.shape.replaced(self.dim, length)),
            None => out.prepare_later(dtype, &self.shape.replaced(self.dim, 0)),
        }
    }
}

pub struct InterleaveIndices<'a> {
    /// 1-d, int32 or int64 like `out`.
    pub repeats: &'a Tensor<'a>,
    pub total: Total,
}

pub fn repeat_interleave_tensor_out<'a>(
    repeats: &'a Tensor<'a>,
    output_size: Option<i64>,
    out: &mut TensorMut<'_>,
) -> Result<InterleaveIndices<'a>> {
    require_rank("repeats", repeats, 1..=1)?;
    if repeats.dtype() == DType::I32 && i32::try_from(repeats.numel().saturating_sub(1)).is_err() {
        return Err(Error::invalid("repeats", "has {} counts, too many for int32 indices").with(repeats.numel()));
    }
    let total = Total { expected: expected_length(output_size)?, shape: repeats.sizes(), dim: 0 };
    total.prepare(repeats.dtype(), out)?;
    Ok(InterleaveIndices { repeats, total })
}

pub struct Interleave<'a> {
    pub input: &'a Tensor<'a>,
    pub counts: Counts<'a>,
    pub axis: Axis,
    pub total: Total,
}

pub fn repeat_interleave_self_tensor_out<'a>(
    input: &'a Tensor<'a>,
    repeats: &'a Tensor<'a>,
    dim: Option<i64>,
    output_size: Option<i64>,
    out: &mut TensorMut<'_>,
) -> Result<Interleave<'a>> {
    let expected = expected_length(output_size)?;
    interleave(input, dim, out, |slices| Ok((Counts::new(repeats, slices)?, expected)))
}

pub fn repeat_interleave_self_int_out<'a>(
    input: &'a Tensor<'a>,
    repeats: i64,
    dim: Option<i64>,
    output_size: Option<i64>,
    out: &mut TensorMut<'_>,
) -> Result<Interleave<'a>> {
    let repeats = to_size("repeats", repeats)?;
    let expected = expected_length(output_size)?;
    interleave(input, dim, out, |slices| match (multiply("repeats", slices, repeats)?, expected) {
        (total, Some(expected)) if total != expected => Err(wrong_total(total, expected)),
        (total, _) => Ok((Counts::Fixed(repeats), Some(total))),
    })
}

/// `counts_for` takes the number of slices, and gives their counts and the total if it is known.
fn interleave<'a>(
    input: &'a Tensor<'a>,
    dim: Option<i64>,
    out: &mut TensorMut<'_>,
    counts_for: impl FnOnce(usize) -> Result<(Counts<'a>, Option<usize>)>,
) -> Result<Interleave<'a>> {
    let (shape, dim, axis) = match dim {
        None => (Shape::from_slice(&[input.numel()])?, 0, Axis::flattened(input)),
        Some(dim) => {
            require_rank("self", input, 1..=crate::MAX_RANK)?;
            let dim = wrap_dim("dim", dim, input.rank())?;
            (input.sizes(), dim, Axis::new(input, dim, &out.order_for(input.rank())))
        }
    };
    let (counts, expected) = counts_for(axis.along.count())?;
    let total = Total { expected, shape, dim };
    total.prepare(input.dtype(), out)?;
    Ok(Interleave { input, counts, axis, total })
}

fn expected_length(output_size: Option<i64>) -> Result<Option<usize>> {
    output_size.map(|size| to_size("output_size", size)).transpose()
}
