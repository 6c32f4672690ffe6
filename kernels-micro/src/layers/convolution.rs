//! Convolutions and linear layers, as a GEMM on a few rows of im2col at a time.

use crate::microkernels::Gemm;
use crate::window::Pixel;
use crate::{Axis, Error, Isa, Microkernels, Output, Result, Window, require};

/// A convolution. A linear layer is a pointwise one, with a pixel for each row.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Convolution {
    pub window: Window,
    /// The output's.
    pub channels: usize,
    pub groups: usize,
    pub input_zero_point: i8,
    pub output: Output,
}

impl Convolution {
    /// The weights in a filter.
    #[inline(always)]
    pub fn k(&self) -> usize {
        self.window.taps() * (self.window.channels / self.groups.max(1))
    }

    /// The scratch that `run` needs, which must be aligned to 4 bytes.
    pub fn scratch_bytes(&self, isa: Isa) -> usize {
        let im2col_rows = if self.needs_im2col() { isa.tile().mr.min(self.window.pixels()) } else { 0 };
        let k = self.k().next_multiple_of(4);
        im2col_rows * k + isa.gemm_scratch_bytes(self.window.pixels(), k)
    }

    #[inline(always)]
    fn needs_im2col(&self) -> bool {
        let is_pointwise = |axis: &Axis| axis.taps == 1 && axis.stride == 1 && axis.input_size == axis.output_size;
        let Window { rows, columns, channels, .. } = &self.window;
        !(is_pointwise(rows) && is_pointwise(columns) && self.groups == 1 && channels.is_multiple_of(4))
    }

    /// Runs it on [packed](crate::pack::convolution) weights.
    #[inline(always)]
    pub fn run<K: Microkernels>(&self, weights: &[u8], input: &[u8], output: &mut [u8], scratch: &mut [u8]) -> Result {
        let gemm = Gemm {
            m: self.window.pixels(),
            n: self.channels / self.groups.max(1),
            k: (self.k() + 3) & !3,
            output_stride: self.channels,
            zero_point: self.output.zero_point,
        };
        // The plan is a constant, so a model links only the branches that it takes.
        if self.needs_im2col() {
            self.run_on_patches::<K>(gemm, weights, input, output, scratch)?;
        } else {
            K::gemm(&gemm, weights, input, output, scratch)?;
        }
        self.output.activate::<K>(output);
        Ok(())
    }

    #[inline(never)]
    fn run_on_patches<K: Microkernels>(
        &self,
        mut gemm: Gemm,
        weights: &[u8],
        input: &[u8],
        output: &mut [u8],
        scratch: &mut [u8],
    ) -> Result {
        let pixels = gemm.m;
        let mr = K::ISA.tile().mr;
        let (im2col, scratch) = scratch.split_at_mut_checked(mr.min(pixels) * gemm.k).ok_or(Error)?;
        let group_channels = self.window.channels / self.groups.max(1);
        let group_bytes = weights.len() / self.groups.max(1);
        for group in 0..self.groups {
            let weights = weights.get(group * group_bytes..).ok_or(Error)?;
            let input = input.get(group * group_channels..).ok_or(Error)?;
            let mut pixel = Pixel::default();
            let mut done = 0;
            while done < pixels {
                gemm.m = mr.min(pixels - done);
                let mut free = &mut *im2col;
                for _ in 0..gemm.m {
                    self.im2col::<K>(input, group_channels, &pixel, free.split_off_mut(..gemm.k).ok_or(Error)?)?;
                    pixel.advance(&self.window, 1);
                }
                let output = output.get_mut(done * self.channels + group * gemm.n..).ok_or(Error)?;
                K::gemm(&gemm, weights, im2col, output, scratch)?;
                done += gemm.m;
            }
        }
        Ok(())
    }

    /// Copies the first `channels` of each of a pixel's taps to `im2col_row`.
    #[inline(always)]
    fn im2col<K: Microkernels>(&self, input: &[u8], channels: usize, pixel: &Pixel, im2col_row: &mut [u8]) -> Result {
        let window = &self.window;
        let (rows, columns) = (window.rows.inside(pixel.row), window.columns.inside(pixel.column));
        let (row_count, column_count) = (rows.taps.len(), columns.taps.len());
        if row_count * column_count < window.taps() {
            K::fill(im2col_row, self.input_zero_point as u8);
        }
        let [row_stride, column_stride] = window.tap_strides();
        // Taps that are neighbours in the input are one run.
        let (runs, len) =
            if column_stride == channels { (1, column_count * channels) } else { (column_count, channels) };
        let patch_stride = window.columns.taps * channels;
        let from = window.offset(pixel.image, &rows, &columns);
        let to = rows.taps.start * patch_stride + columns.taps.start * channels;
        require(channels > 0)?;
        for run in 0..runs {
            let (mut from, mut to) = (from + run * column_stride, to + run * channels);
            for _ in 0..row_count {
                K::copy(input.get(from..from + len).ok_or(Error)?, im2col_row.get_mut(to..to + len).ok_or(Error)?);
                from = from.wrapping_add(row_stride);
                to += patch_stride;
            }
        }
        Ok(())
    }
}
