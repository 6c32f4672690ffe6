//! Depthwise convolution of channels-last int8 images, in vectors of channels.
//!
//! No instruction set has a dot product along taps that lie a pixel apart, so inputs are widened to float32 once for
//! all the sums that they are part of. Those sums are exact: [`MAX_TAPS`] keeps them under 2^24.

use super::depthwise::Window;
use crate::simd::{Integers, MAX_LANES, with_isa};

pub(crate) const MAX_TAPS: usize = 512;

/// The pixels that are summed together.
const PIXELS: usize = 7;

/// The most channels in one pass, and so the length of the line that the padding reads.
const MAX_PASS: usize = 1024;

/// One image, and what is done to it. Each list has an item for each channel.
#[derive(Clone, Copy)]
pub(crate) struct QuantizedImage<'a> {
    pub y: Window,
    pub x: Window,
    /// At least [`MIN_CHANNELS`](super::depthwise::MIN_CHANNELS).
    pub channels: usize,
    pub input: &'a [i8],
    /// A list for each tap.
    pub weights: &'a [f32],
    pub weight_sums: &'a [f32],
    pub scales: &'a [f32],
    pub bias: &'a [f32],
    pub input_zero_point: i8,
    pub out_zero_point: f32,
    pub bounds: [f32; 2],
}

impl QuantizedImage<'_> {
    /// Writes whole rows of `width` pixels, from row `first` on.
    pub(crate) fn fill(&self, first: usize, width: usize, out: &mut [i8]) {
        let padding = [self.input_zero_point; MAX_PASS];
        for (y, out) in (first..).zip(out.chunks_exact_mut(width * self.channels)) {
            #[cfg(x86_simd)]
            if let Some(avx512) = crate::simd::Avx512::detect().filter(|_| self.channels >= MAX_LANES) {
                self.fill_row(avx512, &padding, y, out);
                continue;
            }
            with_isa!(simd => self.fill_row(simd, &padding, y, out));
        }
    }

    #[inline(always)]
    fn fill_row<S: Integers>(&self, simd: S, padding: &[i8; MAX_PASS], y: usize, out: &mut [i8]) {
        assert!(self.channels >= S::LANES && S::LANES <= MAX_LANES);
        if const { S::IS_PLAIN } {
            return self.fill_any(simd, padding, y, out);
        }
        match (self.x.taps, self.x.stride, self.x.dilation, self.y.taps) {
            (3, 1, 1, ..=3) => self.fill_small::<S, 3, 1, { PIXELS + 2 }>(simd, padding, y, out),
            (3, 2, 1, ..=3) => self.fill_small::<S, 3, 2, { 2 * PIXELS + 1 }>(simd, padding, y, out),
            (5, 1, 1, ..=5) => self.fill_small::<S, 5, 1, { PIXELS + 4 }>(simd, padding, y, out),
            (5, 2, 1, ..=5) => self.fill_small::<S, 5, 2, { 2 * PIXELS + 3 }>(simd, padding, y, out),
            _ => self.fill_any(simd, padding, y, out),
        }
    }

    /// For up to `TAPS` rows of `TAPS` adjacent taps at a stride of `STRIDE`, so that the pixels span `SPAN` inputs.
    #[inline(never)]
    fn fill_small<S: Integers, const TAPS: usize, const STRIDE: usize, const SPAN: usize>(
        &self,
        simd: S,
        padding: &[i8; MAX_PASS],
        out_y: usize,
        out: &mut [i8],
    ) {
        let (image, channels) = (*self, self.channels);
        let rows: [&[i8]; TAPS] = core::array::from_fn(|tap| self.input_row(out_y, tap));
        let weights = &self.weights[..self.y.taps * TAPS * channels];
        simd.enable(
            #[inline(always)]
            move || {
                for first in (0..channels).step_by(MAX_PASS).map(|first| first.min(channels - S::LANES)) {
                    let len = MAX_PASS.min(channels - first);
                    for (strip, out) in out.chunks_mut(PIXELS * channels).enumerate() {
                        // An indirection buffer. Each pointer has `len` inputs.
                        let mut lines = [[padding.as_ptr(); SPAN]; TAPS];
                        for (lines, row) in lines.iter_mut().zip(rows) {
                            for (offset, line) in lines.iter_mut().enumerate() {
                                let x = image.x.position(strip * PIXELS, offset);
                                if x < image.x.size && !row.is_empty() {
                                    *line = row.as_ptr().wrapping_add(x * channels + first);
                                }
                            }
                        }
                        for vector in 0..len.div_ceil(S::LANES) {
                            // The last vector steps back to overlap the one before.
                            let lane = (vector * S::LANES).min(len - S::LANES);
                            let mut sums = [image.first_sum(simd, first + lane); PIXELS];
                            for (tap, lines) in lines.iter().enumerate().take(image.y.taps) {
                                let weights = weights.as_ptr().wrapping_add(tap * TAPS * channels + first + lane);
                                // SAFETY: a row of the input has `x.size` pixels, so every line has this vector. So
                                // does the list of weights for each of the row's taps.
                                unsafe {
                                    add_row::<S, TAPS, STRIDE, SPAN>(simd, &mut sums, lines, lane, weights, channels)
                                };
                            }
                            image.store(simd, sums, first + lane, out);
                        }
                    }
                }
            },
        );
    }

    #[inline(never)]
    fn fill_any<S: Integers>(&self, simd: S, padding: &[i8; MAX_PASS], out_y: usize, out: &mut [i8]) {
        let Self { y, x, channels, weights, .. } = *self;
        simd.enable(
            #[inline(always)]
            move || {
                for (strip, out) in out.chunks_mut(PIXELS * channels).enumerate() {
                    for vector in 0..channels.div_ceil(S::LANES) {
                        let channel = (vector * S::LANES).min(channels - S::LANES);
                        let mut sums = [self.first_sum(simd, channel); PIXELS];
                        for tap_y in 0..y.taps {
                            let row = self.input_row(out_y, tap_y);
                            for tap_x in 0..x.taps {
                                let at = (tap_y * x.taps + tap_x) * channels + channel;
                                let weight = simd.read(&weights[at..][..S::LANES]);
                                for (pixel, sum) in sums.iter_mut().enumerate() {
                                    let column = x.position(strip * PIXELS + pixel, tap_x);
                                    let is_inside = column < x.size && !row.is_empty();
                                    let inputs = if is_inside { &row[column * channels + channel..] } else { padding };
                                    *sum = simd.fma(simd.read_i8(&inputs[..S::LANES]), weight, *sum);
                                }
                            }
                        }
                        self.store(simd, sums, channel, out);
                    }
                }
            },
        );
    }

    /// The input under a row of taps. Padding is empty.
    #[inline(always)]
    fn input_row(&self, out_y: usize, tap: usize) -> &[i8] {
        let y = self.y.position(out_y, tap);
        let len = self.x.size * self.channels;
        if y < self.y.size { &self.input[y * len..][..len] } else { &[] }
    }

    /// What takes the zero point out of a sum.
    #[inline(always)]
    fn first_sum<S: Integers>(&self, simd: S, channel: usize) -> S::Vector {
        simd.mul(simd.read(&self.weight_sums[channel..][..S::LANES]), simd.splat(-f32::from(self.input_zero_point)))
    }

    /// Requantizes the sums of those pixels that `out` has.
    #[inline(always)]
    fn store<S: Integers>(&self, simd: S, sums: [S::Vector; PIXELS], channel: usize, out: &mut [i8]) {
        let scale = simd.read(&self.scales[channel..][..S::LANES]);
        let bias = simd.add(simd.read(&self.bias[channel..][..S::LANES]), simd.splat(self.out_zero_point));
        for (pixel, &sum) in sums.iter().enumerate() {
            let at = pixel * self.channels + channel;
            if at < out.len().saturating_sub(S::LANES - 1) {
                // SAFETY: the vector's last lane is in `out`.
                unsafe { simd.store_i8(out.as_mut_ptr().add(at), simd.clamp(simd.fma(sum, scale, bias), self.bounds)) };
            }
        }
    }
}

/// Adds one row of taps to the sums, widening each input once.
///
/// # Safety
/// Each line must have a vector at `lane`, and `weights` one for each tap, `tap_stride` apart.
#[inline(always)]
unsafe fn add_row<S: Integers, const TAPS: usize, const STRIDE: usize, const SPAN: usize>(
    simd: S,
    sums: &mut [S::Vector; PIXELS],
    lines: &[*const i8; SPAN],
    lane: usize,
    weights: *const f32,
    tap_stride: usize,
) {
    let mut taps = [simd.splat(0.0); TAPS];
    for (tap, weight) in taps.iter_mut().enumerate() {
        // SAFETY: the caller vouches for the weights.
        *weight = unsafe { simd.load(weights.add(tap * tap_stride)) };
    }
    // The compiler loads each input once, for all the sums that it is part of.
    for (pixel, sum) in sums.iter_mut().enumerate() {
        for (tap, &weight) in taps.iter().enumerate() {
            // SAFETY: the caller vouches for the lines.
            *sum = simd.fma(unsafe { simd.load_i8(lines[pixel * STRIDE + tap].add(lane)) }, weight, *sum);
        }
    }
}
