//! Kernels take the context, then their schema's arguments in order.

use rushlight::{Context, Error, Result, ScratchSize, Tensor, TensorMut};

/// Looks at metadata only, so callers can ask for the requirements before they have any data.
pub fn check_scale(
    _: &mut Context<'_>,
    input: &Tensor<'_>,
    factor: f64,
    out: &mut TensorMut<'_>,
) -> Result<ScratchSize> {
    if !factor.is_finite() {
        return Err(Error::invalid("factor", "must be finite, but is {float}").with(factor));
    }
    out.prepare(input.dtype(), input.shape())?;
    Ok(ScratchSize::NONE)
}

pub fn scale_out(_: &mut Context<'_>, input: &Tensor<'_>, factor: f64, out: &mut TensorMut<'_>) -> Result<()> {
    for (scaled, value) in out.data_mut::<f32>()?.iter_mut().zip(input.data::<f32>()?) {
        *scaled = value * factor as f32;
    }
    Ok(())
}

pub fn repeat_vector_out(_: &mut Context<'_>, input: &Tensor<'_>, _: &[i64], out: &mut TensorMut<'_>) -> Result<()> {
    for (copy, value) in out.data_mut::<i32>()?.iter_mut().zip(input.data::<i32>()?.iter().cycle()) {
        *copy = *value;
    }
    Ok(())
}
