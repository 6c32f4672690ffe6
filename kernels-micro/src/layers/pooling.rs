//! Average and maximum pooling.

use crate::scale::{saturate, signed};
use crate::window::Pixel;
use crate::{Error, Microkernels, Output, Quantize, Result, Window};

/// The taps of one pixel that are not in the padding.
struct Patch<'a> {
    /// From the first tap on.
    input: &'a [u8],
    counts: [usize; 2],
    strides: [usize; 2],
}

impl<'a> Patch<'a> {
    #[inline(always)]
    fn new(window: &Window, pixel: &Pixel, input: &'a [u8]) -> Result<Self> {
        let (rows, columns) = (window.rows.inside(pixel.row), window.columns.inside(pixel.column));
        let input = input.get(window.offset(pixel.image, &rows, &columns)..).ok_or(Error)?;
        Ok(Self { input, counts: [rows.taps.len(), columns.taps.len()], strides: window.tap_strides() })
    }

    /// Calls `each` on `len` channels of each tap, from `first` on.
    #[inline(always)]
    fn each_tap(&self, first: usize, len: usize, mut each: impl FnMut(&[u8])) -> Result {
        for row in 0..self.counts[0] {
            let mut at = first + row * self.strides[0];
            for _ in 0..self.counts[1] {
                each(self.input.get(at..at + len).ok_or(Error)?);
                at = at.wrapping_add(self.strides[1]);
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn sums<const N: usize>(&self, first: usize) -> Result<[i32; N]> {
        let mut sums = [0i32; N];
        self.each_tap(first, N, |values| {
            sums.iter_mut().zip(values).for_each(|(sum, &value)| *sum = sum.wrapping_add(signed(value)));
        })?;
        Ok(sums)
    }
}

/// Calls `each` on every output pixel's patch and channels.
#[inline(always)]
fn each_pixel(
    window: &Window,
    input: &[u8],
    mut output: &mut [u8],
    mut each: impl FnMut(&Patch<'_>, &mut [u8]) -> Result,
) -> Result {
    let mut pixel = Pixel::default();
    for _ in 0..window.pixels() {
        each(&Patch::new(window, &pixel, input)?, output.split_off_mut(..window.channels).ok_or(Error)?)?;
        pixel.advance(window, 1);
    }
    Ok(())
}

/// Sets each output to what `finish` makes of its patch, its channel and the sum of its taps.
#[inline(always)]
fn each_sum(
    window: &Window,
    input: &[u8],
    output: &mut [u8],
    finish: impl Fn(&Patch<'_>, usize, i32) -> Result<u8>,
) -> Result {
    each_pixel(window, input, output, |patch, values| {
        let (fours, rest) = values.as_chunks_mut::<4>();
        let mut channel = 0;
        for four in fours {
            for (slot, sum) in four.iter_mut().zip(patch.sums::<4>(channel)?) {
                *slot = finish(patch, channel, sum)?;
                channel += 1;
            }
        }
        for slot in rest {
            *slot = finish(patch, channel, patch.sums::<1>(channel)?[0])?;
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
        each_sum(&self.window, input, output, |patch, channel, sum| self.mean(patch, channel, sum))
    }

    #[inline(never)]
    fn mean(&self, patch: &Patch<'_>, channel: usize, sum: i32) -> Result<u8> {
        /// With more taps, the errors could reach a whole step.
        const MOST_TAPS: usize = 1 << 14;
        let count = patch.counts[0] * patch.counts[1];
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
        patch.each_tap(channel, 1, |values| {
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
        each_sum(&self.window, input, output, |patch, _, sum| {
            let inside = patch.counts[0] * patch.counts[1];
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
        each_pixel(&self.window, input, output, |patch, most| {
            patch.each_tap(0, most.len(), |tap| K::maximum(tap, most))
        })?;
        self.output.activate::<K>(output);
        Ok(())
    }
}
