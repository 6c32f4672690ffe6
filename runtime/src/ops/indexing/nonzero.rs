//! `nonzero` and `nonzero_static`

use crate::internal::prelude::*;
use crate::ops::to_size;
use crate::tensor::Walk;
use crate::{DType, Result, Tensor, TensorMut};

pub struct Nonzero<'a> {
    pub input: &'a Tensor<'a>,
    /// Over `input`, in the row-major order that the result lists it in.
    pub walk: Walk,
    /// Whether `out` holds all the rows' first coordinates, then all their second ones. False for a 1-d input.
    pub column_major: bool,
}

impl<'a> Nonzero<'a> {
    fn new(input: &'a Tensor<'a>, out: &TensorMut<'_>) -> Self {
        Self { input, walk: Walk::logical(input), column_major: input.rank() > 1 && matches!(out.dim_order(), [1, 0]) }
    }
}

/// The kernel resizes `out` to `[count, input.rank()]`.
pub fn nonzero_out<'a>(input: &'a Tensor<'a>, out: &mut TensorMut<'_>) -> Result<Nonzero<'a>> {
    out.prepare_later(DType::I64, &[input.numel(), input.rank()])?;
    Ok(Nonzero::new(input, out))
}

pub struct NonzeroStatic<'a> {
    pub search: Nonzero<'a>,
    pub rows: usize,
    pub fill_value: i64,
}

pub fn nonzero_static_out<'a>(
    input: &'a Tensor<'a>,
    size: i64,
    fill_value: i64,
    out: &mut TensorMut<'_>,
) -> Result<NonzeroStatic<'a>> {
    let rows = to_size("size", size)?;
    out.prepare(DType::I64, &[rows, input.rank()])?;
    Ok(NonzeroStatic { search: Nonzero::new(input, out), rows, fill_value })
}
