//! Checking a run's outputs, and giving the caller its results.

use rushlight::internal::prelude::*;
use rushlight::internal::relayout;
use rushlight::{
    Device, Error, ErrorKind, Outputs, Param, ParamRole, ParamType, Port, Result, Tensor, TensorMut, Value,
};

use crate::pointer::Versioned;
use crate::value::{RUSHLIGHT_VALUE_NONE, RUSHLIGHT_VALUE_TENSOR, rushlight_value};

pub(crate) static OUTPUT: Param = Param::new("outputs", ParamType::Tensor).with_role(ParamRole::Output).any_dim_order();

/// Checks an output before the run, so that a mistake leaves the method's state alone. Returns its tensor, if any.
///
/// # Safety
/// A tensor in `value` has the size that it states, and data to write that nothing else uses for `'a`.
pub(crate) unsafe fn admit_output<'a>(
    port: &Port<'_>,
    value: &rushlight_value,
    in_place: bool,
) -> Result<Option<TensorMut<'a>>> {
    let Some(largest) = port.meta().filter(|_| in_place || value.kind != RUSHLIGHT_VALUE_NONE) else { return Ok(None) };
    if value.kind != RUSHLIGHT_VALUE_TENSOR {
        return Err(Error::invalid("", "needs a tensor where it has a value of kind {}").with(value.kind));
    }
    // SAFETY: the kind says that a tensor is set, and its data is writable and has no other user.
    let mut out = unsafe { Versioned::new("", value.r#as.tensor)?.get().output(ParamRole::Output) }?;
    if out.device() != Device::Cpu {
        return Err(Error::invalid("", "must be on the CPU"));
    }
    match port.is_dynamic() && !in_place {
        true => out.prepare_later(largest.dtype(), largest.shape())?,
        false => out.prepare(largest.dtype(), largest.shape())?,
    }
    if in_place && !out.same_layout(&largest) {
        return Err(Error::new(
            ErrorKind::DimOrder,
            "",
            "has a tensor that is written in place, but in another dim order",
        ));
    }
    Ok(Some(out))
}

/// Gives the caller a run's results. Those that were written `in_place` lack only their shapes.
///
/// # Safety
/// The outputs have passed [`admit_output`], and their structs are writable. Nothing borrows the data of those that were
/// not written in place.
pub(crate) unsafe fn deliver(
    results: &Outputs<'_>,
    outputs: &mut [rushlight_value],
    in_place: impl Iterator<Item = bool>,
) -> Result<()> {
    for ((position, output), in_place) in outputs.iter_mut().enumerate().zip(in_place) {
        if !results.is_tensor(position) {
            let plain = results.scalar(position).map(Value::from).or(results.str(position).map(Value::Str));
            *output = rushlight_value::of_plain(&plain.unwrap_or(Value::None));
        } else if output.kind == RUSHLIGHT_VALUE_TENSOR {
            // SAFETY: the kind says that a tensor is set, and its struct is writable.
            let home = unsafe { Versioned::new("", output.r#as.tensor) }?;
            let result = results.tensor(position)?;
            let mut meta = *result.meta();
            if !in_place {
                // SAFETY: its data is writable, and it was not written in place, so nothing borrows that.
                let mut out = unsafe { home.get().output(ParamRole::Output) }?;
                out.prepare(result.dtype(), result.shape()).map_err(|error| error.in_argument(OUTPUT.name()))?;
                meta = *out.meta();
                copy_result(results, &result, &mut out)?;
            }
            home.set(home.get().shaped_as(&meta));
        }
    }
    Ok(())
}

/// Copies one of `results` to `out`, which has its shape.
#[cfg_attr(not(feature = "cuda"), allow(unused_variables))]
fn copy_result(results: &Outputs<'_>, result: &Tensor<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    let meta = *out.meta();
    #[cfg(feature = "cuda")]
    if let Some(gpu) = results.device_tensors() {
        if meta.same_layout(result) {
            return gpu.read(result, out.bytes_mut());
        }
        let mut copy = rushlight::OwnedTensor::zeros(*result.meta())?;
        gpu.read(result, copy.bytes_mut())?;
        relayout(&copy, copy.bytes(), meta.dim_order(), out.bytes_mut());
        return Ok(());
    }
    relayout(result, result.bytes(), meta.dim_order(), out.bytes_mut());
    Ok(())
}
