//! `var` and `var_mean`

use super::Reduction;
use super::total::total_dtype;
use crate::{DTypeSet, Result, Scalar, Tensor, TensorMut};

pub struct Variance<'a> {
    pub reduction: Reduction<'a>,
    /// What a slice's squared deviations are divided by. It may be 0.
    pub divisor: f64,
}

pub fn var_correction_out<'a>(
    input: &'a Tensor<'a>,
    dim: Option<&[i64]>,
    correction: Option<Scalar>,
    keepdim: bool,
    out: &mut TensorMut<'_>,
) -> Result<Variance<'a>> {
    let reduction = Reduction::new(input, dim, keepdim)?.cast_to(total_dtype(input, None, out, DTypeSet::FLOAT)?);
    out.prepare(reduction.dtype, &reduction.shape())?;
    let freedom = reduction.count() as f64 - correction.map_or(1.0, Scalar::to_f64);
    Ok(Variance { reduction, divisor: if input.is_empty() { 0.0 } else { freedom.max(0.0) } })
}

pub fn var_out<'a>(
    input: &'a Tensor<'a>,
    dim: Option<&[i64]>,
    unbiased: bool,
    keepdim: bool,
    out: &mut TensorMut<'_>,
) -> Result<Variance<'a>> {
    var_correction_out(input, dim, Some(unbiased.into()), keepdim, out)
}

pub fn var_mean_correction_out<'a>(
    input: &'a Tensor<'a>,
    dim: Option<&[i64]>,
    correction: Option<Scalar>,
    keepdim: bool,
    variance: &mut TensorMut<'_>,
    mean: &mut TensorMut<'_>,
) -> Result<Variance<'a>> {
    let plan = var_correction_out(input, dim, correction, keepdim, variance)?;
    mean.prepare(variance.dtype(), variance.shape())?;
    Ok(plan)
}
