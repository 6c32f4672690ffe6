//! `fused::linear.out`

use super::{Epilogue, Weight};
use crate::internal::prelude::*;
use crate::{Result, Tensor, TensorMut};

/// A contiguous `[m, k]` input times the transpose of an `[n, k]` weight, into a contiguous `[m, n]` output.
pub struct FusedLinear<'a> {
    pub input: &'a Tensor<'a>,
    pub weight: Weight<'a>,
    pub m: usize,
    pub n: usize,
    pub k: usize,
    pub epilogue: Epilogue<'a>,
}

pub fn fused_linear_out<'a>(
    input: &'a Tensor<'a>,
    weight: &'a Tensor<'a>,
    weight_size: &[i64],
    packing: i64,
    bias: Option<&'a Tensor<'a>>,
    residual: Option<&'a Tensor<'a>>,
    steps: &[i64],
    constants: &'a [f64],
    out: &mut TensorMut<'_>,
) -> Result<FusedLinear<'a>> {
    let weight = Weight::new(weight, weight_size, packing, input)?;
    let [n, k] = weight.matrix_for(input)?;
    let last = input.rank() - 1;
    let out_shape = input.sizes().replaced(last, n);
    let epilogue = Epilogue::new(bias, residual, steps, constants)?;
    epilogue.require_suits(input, &out_shape, n)?;
    out.prepare(input.dtype(), &out_shape)?;
    let m = input.shape()[..last].iter().product();
    Ok(FusedLinear { input, weight, m, n, k, epilogue })
}
