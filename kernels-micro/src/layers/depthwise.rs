//! Depthwise convolution. Neighbouring pixels share a list of the taps that are not in the padding.

use crate::microkernels::{DepthwiseRun, Tap};
use crate::window::Pixel;
use crate::{Error, Microkernels, Output, Result, Window};

/// A convolution with one filter for each channel, of which there are at least [`Isa::lanes`](crate::Isa::lanes).
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Depthwise {
    pub window: Window,
    pub input_zero_point: i8,
    pub output: Output,
}

impl Depthwise {
    /// The scratch that `run` needs, which must be aligned to 4 bytes.
    pub fn scratch_bytes(&self) -> usize {
        self.window.taps() * size_of::<Tap>()
    }

    /// Runs it on [packed](crate::pack::depthwise) weights.
    #[inline(always)]
    pub fn run<K: Microkernels>(&self, weights: &[u8], input: &[u8], output: &mut [u8], scratch: &mut [u8]) -> Result {
        self.convolve::<K>(weights, input, output, scratch)?;
        self.output.activate::<K>(output);
        Ok(())
    }

    #[inline(never)]
    fn convolve<K: Microkernels>(&self, weights: &[u8], input: &[u8], output: &mut [u8], scratch: &mut [u8]) -> Result {
        let window = &self.window;
        let lanes = K::ISA.lanes();
        let list = bytemuck::try_cast_slice_mut::<u8, Tap>(scratch).map_err(|_| Error)?;
        let [row_stride, column_stride] = window.tap_strides();
        let mut pixel = Pixel::default();
        let mut done = 0;
        while done < window.pixels() {
            let (rows, columns) = (window.rows.inside(pixel.row), window.columns.inside(pixel.column));
            let mut count = 0;
            let mut row_start = 0usize;
            for row in rows.taps.clone() {
                let mut at = row_start;
                for column in columns.taps.clone() {
                    *list.get_mut(count).ok_or(Error)? =
                        [at as u32, ((row * window.columns.taps + column) * lanes) as u32];
                    count += 1;
                    at = at.wrapping_add(column_stride);
                }
                row_start = row_start.wrapping_add(row_stride);
            }
            let mut run = DepthwiseRun {
                taps: list.get(..count).ok_or(Error)?,
                filter_bytes: window.taps() * lanes,
                pixels: window.columns.run_length(&columns).min(window.columns.output_size - pixel.column),
                blocks: window.channels / lanes,
                input_stride: window.columns.stride.wrapping_mul(window.channels),
                output_stride: window.channels,
                input_zero_point: self.input_zero_point.into(),
                output_zero_point: self.output.zero_point,
            };
            let input = input.get(window.offset(pixel.image, &rows, &columns)..).ok_or(Error)?;
            let output = output.get_mut(done * window.channels..).ok_or(Error)?;
            K::depthwise(&run, weights, input, output)?;
            if !window.channels.is_multiple_of(lanes) {
                let weights = weights.get(run.blocks * run.block_bytes(lanes)..).ok_or(Error)?;
                let last = window.channels.wrapping_sub(lanes);
                run.blocks = 1;
                K::depthwise(&run, weights, input.get(last..).ok_or(Error)?, output.get_mut(last..).ok_or(Error)?)?;
            }
            done += run.pixels;
            pixel.advance(window, run.pixels);
        }
        Ok(())
    }
}
