//! `arange`

use crate::{DType, Error, Result, Scalar, TensorMut};

/// Element `i` is `start + i * step`: in int64, with both truncated, if `out` holds integers, and otherwise in float64.
pub struct Arange {
    pub start: Scalar,
    pub step: Scalar,
}

pub fn arange_out(end: Scalar, out: &mut TensorMut<'_>) -> Result<Arange> {
    arange_start_out(Scalar::Int(0), end, Scalar::Int(1), out)
}

pub fn arange_start_out(start: Scalar, end: Scalar, step: Scalar, out: &mut TensorMut<'_>) -> Result<Arange> {
    let arguments = [("start", start), ("end", end), ("step", step)];
    if let Some((name, value)) = arguments.iter().find(|(_, value)| !value.to_f64().is_finite()) {
        return Err(Error::invalid(name, "is {float}, but must be finite").with(value.to_f64()));
    }
    if !step.to_bool() {
        return Err(Error::invalid("step", "must not be zero"));
    }
    let has_float = arguments.iter().any(|(_, value)| matches!(value, Scalar::Float(_)));
    let len = if has_float {
        float_len(start.to_f64(), end.to_f64(), step.to_f64())
    } else {
        integer_len(start.to_i64(), end.to_i64(), step.to_i64())
    };
    let len = len.ok_or_else(|| Error::invalid("step", "leads away from `end`"))?;
    out.prepare(
        out.dtype_or(if has_float { DType::F32 } else { DType::I64 }),
        &[len.try_into().unwrap_or(usize::MAX)],
    )?;
    Ok(Arange { start, step })
}

fn integer_len(start: i64, end: i64, step: i64) -> Option<u64> {
    (start == end || (start < end) == (step > 0)).then(|| start.abs_diff(end).div_ceil(step.unsigned_abs()))
}

fn float_len(start: f64, end: f64, step: f64) -> Option<u64> {
    let steps = (end - start) / step;
    let whole = steps as u64;
    (start == end || (start < end) == (step > 0.0)).then(|| whole.saturating_add(u64::from((whole as f64) < steps)))
}
