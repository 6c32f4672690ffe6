//! The symbolic operators that take a tensor.

use super::Done;
use crate::internal::prelude::*;
use crate::ops::copy::{CopyView, permute_copy_out, viewed_shape};
use crate::ops::{Window, require_dtype, require_rank, require_same_shape, to_size, wrap_dim};
use crate::{DTypeSet, Error, ErrorKind, MAX_RANK, Result, Scalar, Tensor, TensorMut};

pub fn sym_size_int(input: &Tensor<'_>, dim: i64, result: &mut Scalar) -> Result<Done> {
    require_rank("self", input, 1..=MAX_RANK)?;
    *result = Scalar::Int(input.size(wrap_dim("dim", dim, input.rank())?) as i64);
    Ok(Done)
}

pub fn sym_numel(input: &Tensor<'_>, result: &mut Scalar) -> Result<Done> {
    *result = Scalar::Int(input.numel() as i64);
    Ok(Done)
}

pub struct FirstElement<'a> {
    pub input: &'a Tensor<'a>,
}

pub fn local_scalar_dense<'a>(input: &'a Tensor<'a>, _: &mut Scalar) -> Result<FirstElement<'a>> {
    if input.is_empty() { Err(Error::invalid("self", "has no element to read")) } else { Ok(FirstElement { input }) }
}

pub fn view(input: &Tensor<'_>, size: &[i64], result: &mut TensorMut<'_>) -> Result<Done> {
    result.prepare(input.dtype(), &viewed_shape(input, size)?).map(|()| Done)
}

/// The dim order of `result` must describe the permuted elements where they lie.
pub fn permuted_view(input: &Tensor<'_>, dims: &[i64], result: &mut TensorMut<'_>) -> Result<Done> {
    let moves = permute_copy_out(input, dims, result)?.transfer;
    if moves.count() > 0 && moves.loops.iter().any(|each| each.strides[0] != each.strides[1]) {
        return Err(Error::new(ErrorKind::DimOrder, "result", "is not in the dim order of the permuted `self`"));
    }
    Ok(Done)
}

/// Puts one turn's result in row `index` of the loop's. A bounded `copy_to` then ends with that row.
pub fn copy_index<'a>(copy_to: &mut TensorMut<'_>, copy_from: &'a Tensor<'a>, index: i64) -> Result<CopyView<'a>> {
    let index = to_size("index", index)?;
    require_dtype("copy_from", copy_from, DTypeSet::of(&[copy_to.dtype()]))?;
    if index > 0 {
        require_same_shape("copy_from", copy_from.shape(), &copy_to.sizes().removed(0))?;
    }
    // A query keeps the largest shape, since it goes through the loop only once.
    let keeps_rows = copy_to.is_static() || copy_to.is_placeholder();
    let rows = index.saturating_add(1).max(if keeps_rows { copy_to.size(0) } else { 0 });
    copy_to.resize(&copy_from.sizes().inserted(0, rows)?)?;
    Ok(CopyView {
        input: copy_from,
        transfer: Window::of(copy_to).selected(0, index).filled_from(&Window::of(copy_from)),
    })
}
