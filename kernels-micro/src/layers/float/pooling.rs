//! Average and maximum pooling.

use super::{floats, floats_mut};
use crate::{Result, Window};

/// The mean of each window.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct FloatAveragePool {
    pub window: Window,
    pub counts_padding: bool,
}

impl FloatAveragePool {
    /// Runs it.
    #[inline(never)]
    pub fn run(&self, input: &[u8], output: &mut [u8]) -> Result {
        let window = &self.window;
        window.each_pixel(floats(input)?, floats_mut(output)?, window.channels, |field, sums| {
            sums.fill(0.0);
            field.each_tap(0, sums.len(), |_, values| {
                sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
            })?;
            let count = if self.counts_padding { window.taps() } else { field.len() };
            sums.iter_mut().for_each(|sum| *sum /= count as f32);
            Ok(())
        })
    }
}

/// The maximum of each window, or a NaN if it has one.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct FloatMaxPool {
    pub window: Window,
}

impl FloatMaxPool {
    /// Runs it.
    #[inline(never)]
    pub fn run(&self, input: &[u8], output: &mut [u8]) -> Result {
        self.window.each_pixel(floats(input)?, floats_mut(output)?, self.window.channels, |field, maxima| {
            maxima.fill(f32::NEG_INFINITY);
            field.each_tap(0, maxima.len(), |_, values| {
                for (most, &value) in maxima.iter_mut().zip(values) {
                    if value > *most || value.is_nan() {
                        *most = value;
                    }
                }
            })
        })
    }
}
