//! `_softmax` and `_log_softmax`

use crate::ops::{Slabs, require_dtype, wrap_dim};
use crate::{DType, DTypeSet, Result, Tensor, TensorMut};

pub struct Softmax<'a> {
    pub input: &'a Tensor<'a>,
    pub slabs: Slabs,
}

pub fn softmax<'a>(
    input: &'a Tensor<'a>,
    dim: i64,
    half_to_float: bool,
    out: &mut TensorMut<'_>,
) -> Result<Softmax<'a>> {
    let dim = wrap_dim("dim", dim, input.rank())?;
    if half_to_float {
        require_dtype("self", input, DTypeSet::of(&[DType::F16]))?;
    }
    out.prepare(if half_to_float { DType::F32 } else { input.dtype() }, input.shape())?;
    Ok(Softmax { input, slabs: Slabs::new(input, dim, out) })
}
