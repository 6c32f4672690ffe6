//! `index_select`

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
