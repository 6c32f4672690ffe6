//! `fused::elementwise.out`

use super::{Expression, require_same_dtype};
use crate::internal::prelude::*;
use crate::ops::broadcast_shapes;
use crate::{Result, Tensor, TensorMut};

pub struct FusedElementwise<'a> {
    /// At least one. Each broadcasts to the shape of `out`.
    pub inputs: &'a [Tensor<'a>],
    pub expression: Expression<'a>,
}

pub fn fused_elementwise_out<'a>(
    inputs: &'a [Tensor<'a>],
    steps: &[i64],
    constants: &'a [f64],
    out: &mut TensorMut<'_>,
) -> Result<FusedElementwise<'a>> {
    let expression = Expression::parse(inputs.len(), steps, constants)?;
    let first = &inputs[0];
    let mut shape = first.sizes();
    for input in &inputs[1..] {
        require_same_dtype("inputs", input, first)?;
        if !input.has_shape(&shape) {
            shape = broadcast_shapes(&shape, "inputs", input.shape())?;
        }
    }
    out.prepare(first.dtype(), &shape)?;
    Ok(FusedElementwise { inputs, expression })
}
