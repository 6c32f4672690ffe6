//! What a linear layer or a convolution does to its sums.

use super::{Expression, require_same_dtype};
use crate::ops::require_same_shape;
use crate::{Meta, Result, Tensor};

/// `activation(sum + bias + residual)`
pub struct Epilogue<'a> {
    /// One element for each output channel.
    pub bias: Option<&'a Tensor<'a>>,
    /// Has the shape of `out`.
    pub residual: Option<&'a Tensor<'a>>,
    /// Has one input.
    pub activation: Expression<'a>,
}

impl<'a> Epilogue<'a> {
    pub(super) fn new(
        bias: Option<&'a Tensor<'a>>,
        residual: Option<&'a Tensor<'a>>,
        steps: &[i64],
        constants: &'a [f64],
    ) -> Result<Self> {
        Ok(Self { bias, residual, activation: Expression::parse(1, steps, constants)? })
    }

    pub(super) fn require_suits(&self, input: &Meta, out_shape: &[usize], channels: usize) -> Result<()> {
        if let Some(bias) = self.bias {
            require_same_dtype("bias", bias, input)?;
            require_same_shape("bias", bias.shape(), &[channels])?;
        }
        if let Some(residual) = self.residual {
            require_same_dtype("residual", residual, input)?;
            require_same_shape("residual", residual.shape(), out_shape)?;
        }
        Ok(())
    }
}
