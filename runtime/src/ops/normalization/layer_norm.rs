//! `native_layer_norm`

use super::Affine;
use crate::ops::require_rank;
use crate::tensor::{Shape, Walk};
use crate::{Error, MAX_RANK, Result, Tensor, TensorMut};

pub struct LayerNorm<'a> {
    pub affine: Affine<'a>,
    /// Over the input in row-major order, which is that of every other tensor.
    pub walk: Walk,
    /// The elements in each row, which may be 0.
    pub len: usize,
}

pub fn native_layer_norm_out<'a>(
    input: &'a Tensor<'a>,
    normalized_shape: &[i64],
    weight: Option<&'a Tensor<'a>>,
    bias: Option<&'a Tensor<'a>>,
    eps: f64,
    out: &mut TensorMut<'_>,
    mean: &mut TensorMut<'_>,
    rstd: &mut TensorMut<'_>,
) -> Result<LayerNorm<'a>> {
    if normalized_shape.is_empty() {
        return Err(Error::invalid("normalized_shape", "must not be empty"));
    }
    require_rank("input", input, normalized_shape.len()..=MAX_RANK)?;
    let (outer, row) = input.shape().split_at(input.rank() - normalized_shape.len());
    if let Some((&size, &wanted)) = row.iter().zip(normalized_shape).find(|&(&size, &wanted)| size as i64 != wanted) {
        return Err(Error::invalid("normalized_shape", "has {} where `input` has size {}").with(wanted).with(size));
    }
    let affine = Affine { input, weight, bias, eps };
    let dtype = affine.check(None, row)?;
    let statistics: Shape = outer.iter().copied().chain(row.iter().map(|_| 1)).collect();
    out.prepare(input.dtype(), input.shape())?;
    mean.prepare(dtype, &statistics)?;
    rstd.prepare(dtype, &statistics)?;
    Ok(LayerNorm { affine, walk: Walk::logical(input), len: row.iter().product() })
}
