//! `bucketize` and `searchsorted`

use crate::internal::prelude::*;
use crate::ops::indexing::Source;
use crate::ops::{Promotion, require_dtype, require_rank, require_same_shape};
use crate::{DType, DTypeSet, Error, MAX_RANK, Result, Scalar, Tensor, TensorMut};

pub struct Bucketize<'a> {
    pub values: Source<'a>,
    pub boundaries: &'a Tensor<'a>,
    /// The dtype that both are compared in.
    pub common: DType,
    /// Whether a value equal to a boundary goes after it.
    pub right: bool,
}

pub fn bucketize_tensor_out<'a>(
    input: &'a Tensor<'a>,
    boundaries: &'a Tensor<'a>,
    out_int32: bool,
    right: bool,
    out: &mut TensorMut<'_>,
) -> Result<Bucketize<'a>> {
    prepare(input.shape(), boundaries, out_int32, out)?;
    let common = Promotion::default().tensor(input).tensor(boundaries).dtype();
    Ok(Bucketize { values: Source::Tensor(input), boundaries, common, right })
}

pub fn bucketize_scalar_out<'a>(
    value: Scalar,
    boundaries: &'a Tensor<'a>,
    out_int32: bool,
    right: bool,
    out: &mut TensorMut<'_>,
) -> Result<Bucketize<'a>> {
    prepare(&[], boundaries, out_int32, out)?;
    let common = Promotion::default().scalar(value).tensor(boundaries).dtype();
    Ok(Bucketize { values: Source::Value(value), boundaries, common, right })
}

/// A [`Bucketize`] for each row of the boundaries.
pub struct SearchSorted<'a> {
    pub search: Bucketize<'a>,
    /// The boundaries in a row, and the values that are looked up in it.
    pub row_len: usize,
    pub values_per_row: usize,
    /// The indices that put each row in order.
    pub sorter: Option<&'a Tensor<'a>>,
}

pub fn searchsorted_tensor_out<'a>(
    boundaries: &'a Tensor<'a>,
    input: &'a Tensor<'a>,
    out_int32: bool,
    right: bool,
    side: Option<&str>,
    sorter: Option<&'a Tensor<'a>>,
    out: &mut TensorMut<'_>,
) -> Result<SearchSorted<'a>> {
    let right = match side {
        Some("left") if right => return Err(Error::invalid("side", "is \"left\", but `right` is true")),
        None | Some("left") => right,
        Some("right") => true,
        Some(_) => return Err(Error::invalid("side", "must be \"left\" or \"right\"")),
    };
    require_rank("sorted_sequence", boundaries, 1..=MAX_RANK)?;
    require_dtype("self", input, DTypeSet::REAL)?;
    let last = boundaries.rank() - 1;
    if last > 0 {
        require_same_shape("self", input.shape(), &boundaries.sizes().replaced(last, input.size(last)))?;
    }
    if let Some(sorter) = sorter {
        require_dtype("sorter", sorter, DTypeSet::of(&[DType::I64]))?;
        require_same_shape("sorter", sorter.shape(), boundaries.shape())?;
    }
    let row_len = boundaries.size(last);
    let values_per_row = if last > 0 { input.size(last) } else { input.numel() };
    out.prepare(result_dtype("sorted_sequence", row_len, out_int32)?, input.shape())?;
    let common = Promotion::default().tensor(input).tensor(boundaries).dtype();
    let search = Bucketize { values: Source::Tensor(input), boundaries, common, right };
    Ok(SearchSorted { search, row_len, values_per_row, sorter })
}

fn prepare(shape: &[usize], boundaries: &Tensor<'_>, out_int32: bool, out: &mut TensorMut<'_>) -> Result<()> {
    require_rank("boundaries", boundaries, 1..=1)?;
    require_dtype("boundaries", boundaries, DTypeSet::REAL)?;
    out.prepare(result_dtype("boundaries", boundaries.numel(), out_int32)?, shape)
}

fn result_dtype(name: &'static str, boundaries: usize, out_int32: bool) -> Result<DType> {
    if out_int32 && i32::try_from(boundaries).is_err() {
        return Err(Error::invalid(name, "has {} items, too many for int32 results").with(boundaries));
    }
    Ok(if out_int32 { DType::I32 } else { DType::I64 })
}
