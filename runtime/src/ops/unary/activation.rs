//! The activations that have parameters, and `logit`.

use super::{Unary, floating, same_dtype};
use crate::internal::prelude::*;
use crate::ops::binary::clamp_out;
use crate::ops::{Elementwise, require_rank, strided_walk, wrap_dim};
use crate::tensor::Walk;
use crate::{Error, MAX_RANK, Result, Scalar, Tensor, TensorMut};

pub struct Elu<'a> {
    pub map: Unary<'a>,
    pub alpha: f64,
    pub scale: f64,
    pub input_scale: f64,
}

pub fn elu_out<'a>(
    input: &'a Tensor<'a>,
    alpha: Scalar,
    scale: Scalar,
    input_scale: Scalar,
    out: &mut TensorMut<'_>,
) -> Result<Elu<'a>> {
    let map = same_dtype(input, out)?;
    Ok(Elu { map, alpha: alpha.to_f64(), scale: scale.to_f64(), input_scale: input_scale.to_f64() })
}

pub struct Gelu<'a> {
    pub map: Unary<'a>,
    /// Whether to use the approximation by `tanh`.
    pub approximate: bool,
}

pub fn gelu_out<'a>(input: &'a Tensor<'a>, approximate: &str, out: &mut TensorMut<'_>) -> Result<Gelu<'a>> {
    if !matches!(approximate, "none" | "tanh") {
        return Err(Error::invalid("approximate", "must be \"none\" or \"tanh\""));
    }
    Ok(Gelu { map: same_dtype(input, out)?, approximate: approximate == "tanh" })
}

pub struct Glu<'a> {
    pub input: &'a Tensor<'a>,
    /// Over the first half of `input`, in the memory order of `out`.
    pub walk: Walk,
    /// The distance from each of those elements to its gate in the second half.
    pub gate_offset: usize,
}

pub fn glu_out<'a>(input: &'a Tensor<'a>, dim: i64, out: &mut TensorMut<'_>) -> Result<Glu<'a>> {
    require_rank("self", input, 1..=MAX_RANK)?;
    let dim = wrap_dim("dim", dim, input.rank())?;
    let size = input.size(dim);
    if !size.is_multiple_of(2) {
        return Err(Error::invalid("self", "has size {} at dim {}, which cannot be halved").with(size).with(dim));
    }
    out.prepare(input.dtype(), &input.sizes().replaced(dim, size / 2))?;
    Ok(Glu { input, walk: strided_walk(&input.strides(), out), gate_offset: size / 2 * input.stride(dim) })
}

/// A `clamp` that keeps the input's dtype.
pub fn hardtanh_out<'a>(
    input: &'a Tensor<'a>,
    min_val: Scalar,
    max_val: Scalar,
    out: &mut TensorMut<'_>,
) -> Result<Elementwise<'a, 3>> {
    let bound = |value: Scalar| Some(if input.dtype().is_integer() { Scalar::Int(value.to_i64()) } else { value });
    clamp_out(input, bound(min_val), bound(max_val), out).map_err(|error| match error.argument() {
        Some("min") => error.in_argument("min_val"),
        Some("max") => error.in_argument("max_val"),
        _ => error,
    })
}

pub struct LeakyRelu<'a> {
    pub map: Unary<'a>,
    pub slope: f64,
}

pub fn leaky_relu_out<'a>(input: &'a Tensor<'a>, slope: Scalar, out: &mut TensorMut<'_>) -> Result<LeakyRelu<'a>> {
    Ok(LeakyRelu { map: same_dtype(input, out)?, slope: slope.to_f64() })
}

pub struct Logit<'a> {
    pub map: Unary<'a>,
    /// The input is first clamped to `[eps, 1 - eps]`. It is minus infinity if there is no clamping.
    pub eps: f64,
}

pub fn logit_out<'a>(input: &'a Tensor<'a>, eps: Option<f64>, out: &mut TensorMut<'_>) -> Result<Logit<'a>> {
    Ok(Logit { map: floating(input, out)?, eps: eps.filter(|&eps| eps >= 0.0).unwrap_or(f64::NEG_INFINITY) })
}
