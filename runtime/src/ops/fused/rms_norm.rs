//! `fused::rms_norm.out`

use super::require_same_dtype;
use crate::ops::{require_rank, require_same_shape};
use crate::{MAX_RANK, Result, Tensor, TensorMut};

/// `input * rsqrt(mean(input * input) + eps) * weight`, along the last dim.
pub struct FusedRmsNorm<'a> {
    pub input: &'a Tensor<'a>,
    pub weight: Option<&'a Tensor<'a>>,
    pub row_len: usize,
    pub eps: f32,
}

pub fn fused_rms_norm_out<'a>(
    input: &'a Tensor<'a>,
    weight: Option<&'a Tensor<'a>>,
    eps: f64,
    out: &mut TensorMut<'_>,
) -> Result<FusedRmsNorm<'a>> {
    require_rank("input", input, 1..=MAX_RANK)?;
    let row_len = input.size(input.rank() - 1);
    if let Some(weight) = weight {
        require_same_dtype("weight", weight, input)?;
        require_same_shape("weight", weight.shape(), &[row_len])?;
    }
    out.prepare(input.dtype(), input.shape())?;
    Ok(FusedRmsNorm { input, weight, row_len, eps: eps as f32 })
}
