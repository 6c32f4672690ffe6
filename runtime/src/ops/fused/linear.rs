//! `fused::linear.out`

use super::{Epilogue, Weight};
use crate::internal::prelude::*;
use crate::ops::matrix::{Matmul, MatmulOperand};
use crate::{Result, Scalar, Tensor, TensorMut};

/// A contiguous `[m, k]` input times the transpose of an `[n, k]` weight, into a contiguous `[m, n]` output.
pub struct FusedLinear<'a> {
    pub input: &'a Tensor<'a>,
    pub weight: Weight<'a>,
    pub m: usize,
    pub n: usize,
    pub k: usize,
    pub epilogue: Epilogue<'a>,
}

impl<'a> FusedLinear<'a> {
    /// The plan of `linear.out`, for a weight that is not packed. Of the epilogue, it has just the bias.
    pub fn as_matmul(&self) -> Matmul<'a> {
        let weight = self.weight.tensor;
        Matmul {
            a: MatmulOperand { tensor: self.input, batch_stride: 0, outer_stride: self.k, k_stride: 1 },
            b: MatmulOperand {
                tensor: weight,
                batch_stride: 0,
                outer_stride: weight.stride(0),
                k_stride: weight.stride(1),
            },
            batches: 1,
            shape: [self.m, self.n, self.k],
            row_shape: self.input.sizes().removed(self.input.rank() - 1),
            addend: self.epilogue.bias,
            alpha: Scalar::Int(1),
            beta: Scalar::Int(1),
        }
    }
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
