//! `rand`, `randn` and `native_dropout`

use crate::ops::factory::prepare_sized;
use crate::ops::require_dtype;
use crate::{DType, DTypeSet, Error, Result, Tensor, TensorMut};

/// The kernel draws each element of `out`, in memory order.
pub struct Draw;

pub fn draw(size: &[i64], out: &mut TensorMut<'_>) -> Result<Draw> {
    prepare_sized(size, DType::F32, out).map(|()| Draw)
}

pub struct Dropout<'a> {
    pub input: &'a Tensor<'a>,
    /// The chance that an element is kept. If it is 1, nothing is drawn.
    pub keep: f64,
    /// What kept elements are multiplied by.
    pub scale: f64,
}

pub fn native_dropout_out<'a>(
    input: &'a Tensor<'a>,
    p: f64,
    train: Option<bool>,
    out: &mut TensorMut<'_>,
    mask: &mut TensorMut<'_>,
) -> Result<Dropout<'a>> {
    let trains = train.unwrap_or(true) && !input.is_empty();
    if trains {
        require_dtype("input", input, DTypeSet::FLOAT)?;
        if !(0.0..=1.0).contains(&p) {
            return Err(Error::invalid("p", "is {float}, but must be from 0 to 1").with(p));
        }
    }
    out.prepare(input.dtype(), input.shape())?;
    // PyTorch gives the mask of an empty input the input's dtype.
    mask.prepare(if input.is_empty() { mask.dtype_or(input.dtype()) } else { DType::Bool }, input.shape())?;
    let keep = if trains { 1.0 - p } else { 1.0 };
    Ok(Dropout { input, keep, scale: if keep == 0.0 { 0.0 } else { 1.0 / keep } })
}
