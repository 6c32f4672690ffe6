//! Dynamic quantization: `fused::quantize_rows` chooses scales in each run, and `fused::dynamic_linear` reads its result.

use super::quantized::{require_floats, require_terms};
use super::weight::to_shape;
use super::{Epilogue, NOT_PACKED, Weight};
use crate::internal::prelude::*;
use crate::ops::quantized::Choose;
use crate::ops::{require_dtype, require_rank, require_same_shape};
use crate::{DType, DTypeSet, Error, MAX_RANK, Meta, Result, Tensor, TensorMut};

/// `values` is int8. `parameters` has a float32 scale and zero point for each row, which are all the same unless
/// `per_token`. The range and `eps` are those of `choose_qparams`, and play no part per token.
pub fn fused_quantize_rows_out<'a>(
    input: &'a Tensor<'a>,
    per_token: bool,
    quant_min: i64,
    quant_max: i64,
    eps: f64,
    values: &mut TensorMut<'_>,
    parameters: &mut TensorMut<'_>,
) -> Result<Choose<'a>> {
    require_rank("input", input, 1..=MAX_RANK)?;
    let plan = match per_token {
        true => Choose::per_token(input)?,
        false => Choose::per_tensor(input, [quant_min, quant_max], eps, DType::I8)?,
    };
    values.prepare(DType::I8, input.shape())?;
    parameters.prepare(DType::F32, &input.sizes().replaced(input.rank() - 1, 2))?;
    Ok(plan)
}

/// A contiguous `[m, k]` input times the transpose of an `[n, k]` weight, into a contiguous `[m, n]` float32 output.
pub struct DynamicLinear<'a> {
    pub input: &'a Tensor<'a>,
    /// As `fused::quantize_rows` writes them.
    pub parameters: &'a Tensor<'a>,
    /// Unless packed: int8, or else uint8 with two weights in each, as `fused::dequantize_int4` takes them.
    pub weight: Weight<'a>,
    /// `[n, groups]`, with one group for int8. A packed weight holds its scales, and there are none here.
    pub scales: Option<&'a Tensor<'a>>,
    pub m: usize,
    pub n: usize,
    pub k: usize,
    pub epilogue: Epilogue<'a>,
}

pub fn fused_dynamic_linear_out<'a>(
    input: &'a Tensor<'a>,
    weight: &'a Tensor<'a>,
    weight_size: &[i64],
    packing: i64,
    scales: Option<&'a Tensor<'a>>,
    bias: Option<&'a Tensor<'a>>,
    parameters: &'a Tensor<'a>,
    residual: Option<&'a Tensor<'a>>,
    steps: &[i64],
    constants: &'a [f64],
    out: &mut TensorMut<'_>,
) -> Result<DynamicLinear<'a>> {
    let is_int4 = packing == NOT_PACKED && weight.dtype() == DType::U8;
    let weight = match is_int4 {
        true => Weight { tensor: weight, shape: to_shape(weight_size)?, packing },
        false => Weight::new(weight, weight_size, packing, input)?,
    };
    let [n, k] = weight.matrix_for(input)?;
    require_terms(&weight)?;
    if is_int4 {
        require_same_shape("weight", weight.tensor.shape(), &[n, k.div_ceil(2)])?;
    }
    match (scales, weight.is_packed()) {
        (Some(scales), false) => require_scales(scales, [n, k], is_int4)?,
        (None, true) => {}
        _ => return Err(Error::invalid("scales", "must be given unless `weight` is packed, and only then")),
    }

    let last = input.rank() - 1;
    require_floats("parameters", parameters, &input.sizes().replaced(last, 2))?;
    let out_shape = input.sizes().replaced(last, n);
    let epilogue = Epilogue::new(bias, residual, steps, constants)?;
    epilogue.require_suits(parameters, &out_shape, n)?;
    out.prepare(DType::F32, &out_shape)?;
    Ok(DynamicLinear { input, parameters, weight, scales, m: input.numel() / k, n, k, epilogue })
}

fn require_scales(scales: &Meta, [n, k]: [usize; 2], is_int4: bool) -> Result<()> {
    require_dtype("scales", scales, DTypeSet::of(&[DType::BF16, DType::F32]))?;
    require_rank("scales", scales, 2..=2)?;
    let groups = if is_int4 { scales.size(1) } else { 1 };
    if !k.is_multiple_of(groups) {
        return Err(Error::invalid("scales", "has {} groups, which do not divide rows of {}").with(groups).with(k));
    }
    require_same_shape("scales", scales.shape(), &[n, groups])
}
