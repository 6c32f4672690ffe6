//! Average and maximum pooling.

use crate::scale::{saturate, signed};
use crate::window::ReceptiveField;
use crate::{Microkernels, Output, Quantize, Result, Window};

/// The sums of `N` channels from `first` on, over the taps.
#[inline(always)]
fn sums<const N: usize>(field: &ReceptiveField<'_, u8>, first: usize) -> Result<[i32; N]> {
    let mut sums = [0i32; N];
    field.each_tap(first, N, |_, values| {
        sums.iter_mut().zip(values).for_each(|(sum, &value)| *sum = sum.wrapping_add(signed(value)));
    })?;
    Ok(sums)
}

/// Sets each output to what `finish` makes of its receptive field, its channel and the sum of its taps.
#[inline(always)]
fn each_sum(
    window: &Window,
    input: &[u8],
    output: &mut [u8],
    finish: impl Fn(&ReceptiveField<'_, u8>, usize, i32) -> Result<u8>,
) -> Result {
    window.each_pixel(input, output, window.channels, |field, values| {
        let (fours, rest) = values.as_chunks_mut::<4>();
        let mut channel = 0;
        for four in fours {
            for (slot, sum) in four.iter_mut().zip(sums::<4>(field, channel)?) {
                *slot = finish(field, channel, sum)?;
                channel += 1;
            }
        }
        for slot in rest {
            *slot = finish(field, channel, sums::<1>(field, channel)?[0])?;
            channel += 1;
        }
        Ok(())
    })
}

/// The mean of each window, less its padding, in the input's scale.
///
/// The definition averages real values in float32, whose rounding errors decide the ties. This sums integers, and
/// follows the definition only where the mean is so near a tie that those errors could matter.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct AveragePool {
    pub window: Window,
    pub scale: f32,
    pub zero_point: i32,
}

impl AveragePool {
    /// Runs it.
    #[inline(never)]
    pub fn run(&self, input: &[u8], output: &mut [u8]) -> Result {
        each_sum(&self.window, input, output, |field, channel, sum| self.mean(field, channel, sum))
    }

    #[inline(never)]
    fn mean(&self, field: &ReceptiveField<'_, u8>, channel: usize, sum: i32) -> Result<u8> {
        /// With more taps, the errors could reach a whole step.
        const MOST_TAPS: usize = 1 << 14;
        let count = field.len();
        if (1..=MOST_TAPS).contains(&count) {
            let count = count as u32;
            let unsigned = (sum as u32).wrapping_add(128 * count);
            let (whole, remainder) = (unsigned / count, unsigned % count);
            // The mean is `from_tie / (2 * count)` from a tie, and float32 errs by less than `(count + 4) / 2^16`.
            let from_tie = (2 * remainder).abs_diff(count);
            if from_tie << 15 > count * (count + 4) {
                return Ok((whole + u32::from(2 * remainder > count)) as u8 ^ 0x80);
            }
        }
        let mut real = 0.0;
        field.each_tap(channel, 1, |_, values| {
            values.iter().for_each(|&value| real += (signed(value) - self.zero_point) as f32 * self.scale);
        })?;
        let rounded = real / count as f32 / self.scale + Quantize::ROUNDER - Quantize::ROUNDER;
        Ok(saturate(rounded as i32, self.zero_point))
    }
}

/// The mean of each window, quantized anew.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct RescaledAveragePool {
    pub window: Window,
    pub counts_padding: bool,
    pub input_zero_point: i32,
    pub quantize: Quantize,
}

impl RescaledAveragePool {
    /// Runs it.
    #[inline(never)]
    pub fn run<K: Microkernels>(&self, input: &[u8], output: &mut [u8]) -> Result {
        each_sum(&self.window, input, output, |field, _, sum| {
            let inside = field.len();
            let count = if self.counts_padding { self.window.taps() } else { inside };
            Ok(self.quantize.apply((sum - inside as i32 * self.input_zero_point) as f32 / count as f32))
        })?;
        self.quantize.output.activate::<K>(output);
        Ok(())
    }
}

/// The maximum of each window. The output's zero point is not used.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct MaxPool {
    pub window: Window,
    pub output: Output,
}

impl MaxPool {
    /// Runs it.
    #[inline(never)]
    pub fn run<K: Microkernels>(&self, input: &[u8], output: &mut [u8]) -> Result {
        K::fill(output, i8::MIN as u8);
        self.window.each_pixel(input, output, self.window.channels, |field, most| {
            field.each_tap(0, most.len(), |_, tap| K::maximum(tap, most))
        })?;
        self.output.activate::<K>(output);
        Ok(())
    }
}
