//! `index_select` and `embedding`

use crate::internal::prelude::*;
use crate::ops::{Axis, INDEX_DTYPES, require_dtype, require_rank, wrap_dim};
use crate::{Error, Result, Tensor, TensorMut};

pub struct IndexSelect<'a> {
    pub input: &'a Tensor<'a>,
    /// int32 or int64. The kernel checks each against `axis.along.count()`, even if `out` is empty.
    pub index: &'a Tensor<'a>,
    pub axis: Axis,
}

pub fn index_select_out<'a>(
    input: &'a Tensor<'a>,
    dim: i64,
    index: &'a Tensor<'a>,
    out: &mut TensorMut<'_>,
) -> Result<IndexSelect<'a>> {
    let dim = wrap_dim("dim", dim, input.rank())?;
    require_dtype("index", index, INDEX_DTYPES)?;
    require_rank("index", index, 0..=1)?;
    if input.rank() == 0 && index.numel() != 1 {
        return Err(Error::invalid("index", "has {} items, but a 0-d `self` takes exactly one").with(index.numel()));
    }
    out.prepare(input.dtype(), &input.sizes().replaced(dim, index.numel()))?;
    Ok(IndexSelect { input, index, axis: Axis::new(input, dim, out.dim_order()) })
}

pub fn embedding_out<'a>(
    weight: &'a Tensor<'a>,
    indices: &'a Tensor<'a>,
    _padding_idx: i64,
    _scale_grad_by_freq: bool,
    _sparse: bool,
    out: &mut TensorMut<'_>,
) -> Result<IndexSelect<'a>> {
    require_rank("weight", weight, 2..=2)?;
    require_dtype("indices", indices, INDEX_DTYPES)?;
    out.prepare(weight.dtype(), &indices.sizes().inserted(indices.rank(), weight.size(1))?)?;
    Ok(IndexSelect { input: weight, index: indices, axis: Axis::new(weight, 0, &[0, 1]) })
}
