//! The gradient of `repeat_interleave`.

use super::Counts;
use crate::internal::prelude::*;
use crate::ops::{Axis, require_rank, to_size, wrap_dim};
use crate::{MAX_RANK, Result, Tensor, TensorMut};

pub struct InterleaveBackward<'a> {
    pub grad: &'a Tensor<'a>,
    /// They must add up to `axis.along.count()`, which is left to the kernel.
    pub counts: Counts<'a>,
    /// Of `grad`.
    pub axis: Axis,
    /// The number of runs to sum: the length of `out` along the axis.
    pub runs: usize,
}

pub fn repeat_interleave_backward_out<'a>(
    grad: &'a Tensor<'a>,
    repeats: &'a Tensor<'a>,
    dim: i64,
    input_size: i64,
    out: &mut TensorMut<'_>,
) -> Result<InterleaveBackward<'a>> {
    require_rank("grad_output", grad, 1..=MAX_RANK)?;
    let dim = wrap_dim("dim", dim, grad.rank())?;
    let runs = to_size("input_size", input_size)?;
    let counts = Counts::new(repeats, runs)?;
    out.prepare(grad.dtype(), &grad.sizes().replaced(dim, runs))?;
    Ok(InterleaveBackward { grad, counts, axis: Axis::new(grad, dim, out.dim_order()), runs })
}
