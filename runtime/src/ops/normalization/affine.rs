//! The weight and bias that batch, group and layer norm share.

use crate::ops::{require_dtype, require_rank};
use crate::{DType, DTypeSet, Error, Meta, Result, Tensor};

/// `out = (input - mean) / sqrt(variance + eps) * weight + bias`
pub struct Affine<'a> {
    pub input: &'a Tensor<'a>,
    pub weight: Option<&'a Tensor<'a>>,
    pub bias: Option<&'a Tensor<'a>>,
    pub eps: f64,
}

impl Affine<'_> {
    /// Requires that the weight, the bias and the `running` mean and variance have `shape` and one dtype, which it
    /// returns for the statistics: the input's, or float32 for a 16-bit input.
    pub(super) fn check(&self, running: Option<[&Meta; 2]>, shape: &[usize]) -> Result<DType> {
        let parameters = [
            ("weight", self.weight.map(Tensor::meta)),
            ("bias", self.bias.map(Tensor::meta)),
            ("running_mean", running.map(|[mean, _]| mean)),
            ("running_var", running.map(|[_, variance]| variance)),
        ];
        let own = self.input.dtype();
        let mut chosen = None;
        for (name, parameter) in parameters {
            let Some(parameter) = parameter else { continue };
            let allowed = [chosen.unwrap_or(own), chosen.unwrap_or(if own.size() == 2 { DType::F32 } else { own })];
            require_dtype(name, parameter, DTypeSet::of(&allowed))?;
            require_rank(name, parameter, shape.len()..=shape.len())?;
            if let Some((dim, &size)) = shape.iter().enumerate().find(|&(dim, &size)| parameter.size(dim) != size) {
                let error = Error::invalid(name, "has size {} at dim {}, but must have {}");
                return Err(error.with(parameter.size(dim)).with(dim).with(size));
            }
            chosen = Some(parameter.dtype());
        }
        Ok(chosen.unwrap_or(own))
    }
}
