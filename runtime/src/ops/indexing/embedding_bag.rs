//! `_embedding_bag`

use super::Reduce;
use crate::internal::prelude::*;
use crate::ops::{INDEX_DTYPES, promote_types, require_dtype, require_rank, require_same_shape};
use crate::{DType, DTypeSet, Error, Result, Tensor, TensorMut};

/// Each row of the first output reduces the rows of `weight` that a run of `indices` names.
pub struct EmbeddingBag<'a> {
    pub weight: &'a Tensor<'a>,
    pub indices: &'a Tensor<'a>,
    /// Where each bag starts in `indices`. A bag ends at the next offset, or else with `indices`.
    pub offsets: &'a Tensor<'a>,
    pub sample_weights: Option<&'a Tensor<'a>>,
    pub bags: usize,
    /// A sum, a mean or a maximum.
    pub reduce: Reduce,
    /// An index that is passed over. A negative one matches none.
    pub padding: i64,
}

pub fn embedding_bag_out<'a>(
    weight: &'a Tensor<'a>,
    indices: &'a Tensor<'a>,
    offsets: &'a Tensor<'a>,
    _scale_grad_by_freq: bool,
    mode: i64,
    _sparse: bool,
    sample_weights: Option<&'a Tensor<'a>>,
    include_last_offset: bool,
    padding: i64,
    out: &mut TensorMut<'_>,
    bag_of_index: &mut TensorMut<'_>,
    bag_sizes: &mut TensorMut<'_>,
    max_indices: &mut TensorMut<'_>,
) -> Result<EmbeddingBag<'a>> {
    require_rank("weight", weight, 2..=2)?;
    for (name, tensor) in [("indices", indices), ("offsets", offsets)] {
        require_dtype(name, tensor, INDEX_DTYPES)?;
        require_rank(name, tensor, 1..=1)?;
    }
    let reduce = match mode {
        0 => Reduce::Sum,
        1 => Reduce::Mean,
        2 => Reduce::Max,
        _ => return Err(Error::invalid("mode", "is {}, but must be 0, 1 or 2").with(mode)),
    };
    if let Some(sample_weights) = sample_weights {
        if reduce != Reduce::Sum {
            return Err(Error::invalid("per_sample_weights", "may be given only for a sum"));
        }
        require_dtype("per_sample_weights", sample_weights, DTypeSet::of(&[weight.dtype()]))?;
        require_same_shape("per_sample_weights", sample_weights.shape(), indices.shape())?;
    }
    let Some(bags) = offsets.numel().checked_sub(include_last_offset.into()) else {
        return Err(Error::invalid("offsets", "is empty, so it has no last offset"));
    };

    // PyTorch leaves the second output empty where it has a fast path, and a program was planned accordingly.
    let has_fast_path = matches!(weight.dtype(), DType::F16 | DType::F32) && padding < 0;
    let is_left_empty = if bag_of_index.is_static() { bag_of_index.is_empty() } else { has_fast_path };
    let numbered = if reduce == Reduce::Sum && is_left_empty { 0 } else { indices.numel() };
    let shape = [bags, weight.size(1)];
    let promoted = promote_types(indices.dtype(), offsets.dtype());
    let prepare_integers = |out: &mut TensorMut<'_>, shape: &[usize]| {
        let dtype = out.dtype_or(promoted);
        out.prepare(if dtype == offsets.dtype() { dtype } else { promoted }, shape)
    };
    out.prepare(weight.dtype(), &shape)?;
    prepare_integers(bag_of_index, &[numbered])?;
    prepare_integers(bag_sizes, &[bags])?;
    prepare_integers(max_indices, if reduce == Reduce::Max { &shape } else { &shape[..1] })?;
    Ok(EmbeddingBag { weight, indices, offsets, sample_weights, bags, reduce, padding })
}
