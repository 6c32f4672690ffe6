//! `fused::linear.out`

use super::{Epilogue, Weight};
use crate::ops::require_rank;
use crate::{Error, MAX_RANK, Result, Tensor, TensorMut};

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
    require_rank("input", input, 1..=MAX_RANK)?;
    let weight = Weight::new(weight, weight_size, packing, input)?;
    let [n, k] = *weight.shape else {
        return Err(Error::invalid("weight_size", "has {} items, but must have 2").with(weight_size.len()));
    };
    let last = input.rank() - 1;
    if input.size(last) != k {
        let error = Error::invalid("input", "has size {} in its last dim, but `weight` takes {}");
        return Err(error.with(input.size(last)).with(k));
    }

    let out_shape = input.sizes().replaced(last, n);
    let epilogue = Epilogue::new(bias, residual, steps, constants)?;
    epilogue.require_suits(input, &out_shape, n)?;
    out.prepare(input.dtype(), &out_shape)?;
    let m = input.shape()[..last].iter().product();
    Ok(FusedLinear { input, weight, m, n, k, epilogue })
}
