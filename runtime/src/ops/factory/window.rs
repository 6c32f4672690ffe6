//! `hamming_window`

use crate::ops::to_size;
use crate::{DType, Result, TensorMut};

/// Element `i` is `offset - amplitude * cos(i * step)`.
pub struct CosineWindow {
    pub offset: f64,
    pub amplitude: f64,
    pub step: f64,
}

pub fn hamming_window_out(window_length: i64, out: &mut TensorMut<'_>) -> Result<CosineWindow> {
    hamming_window_periodic_out(window_length, true, out)
}

pub fn hamming_window_periodic_out(
    window_length: i64,
    periodic: bool,
    out: &mut TensorMut<'_>,
) -> Result<CosineWindow> {
    let len = to_size("window_length", window_length)?;
    out.prepare(out.dtype_or(DType::F32), &[len])?;
    if len <= 1 {
        return Ok(CosineWindow { offset: 1.0, amplitude: 0.0, step: 0.0 });
    }
    let period = if periodic { len } else { len - 1 };
    Ok(CosineWindow { offset: 0.54, amplitude: 0.46, step: core::f64::consts::TAU / period as f64 })
}
