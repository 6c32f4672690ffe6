//! ExecuTorch's `allclose`, which writes its answer to a tensor.

use crate::internal::prelude::*;
use crate::ops::{broadcast_shapes, broadcast_walk, require_dtype};
use crate::tensor::Walk;
use crate::{DType, DTypeSet, Error, Meta, Result, Tensor, TensorMut};

pub struct Allclose<'a> {
    /// `self` and `other`, of one dtype, each with its walk over their broadcast shape.
    pub operands: [(&'a Tensor<'a>, Walk); 2],
    pub rtol: f64,
    pub atol: f64,
    pub equal_nan: bool,
}

/// `out` keeps its shape if that has one element, and otherwise becomes 1-d as in ExecuTorch.
pub fn allclose_out<'a>(
    input: &'a Tensor<'a>,
    other: &'a Tensor<'a>,
    rtol: f64,
    atol: f64,
    equal_nan: bool,
    _dummy_param: bool,
    out: &mut TensorMut<'_>,
) -> Result<Allclose<'a>> {
    require_dtype("other", other, DTypeSet::of(&[input.dtype()]))?;
    for (name, tolerance) in [("rtol", rtol), ("atol", atol)] {
        if tolerance < 0.0 || tolerance.is_nan() {
            return Err(Error::invalid(name, "is {float}, but must be at least 0").with(tolerance));
        }
    }
    let pairs = Meta::new(DType::Bool, &broadcast_shapes(input.shape(), "other", other.shape())?)?;
    let shape = if out.numel() == 1 { out.sizes() } else { [1].into_iter().collect() };
    out.prepare(DType::Bool, &shape)?;
    Ok(Allclose { operands: [input, other].map(|each| (each, broadcast_walk(each, &pairs))), rtol, atol, equal_nan })
}
