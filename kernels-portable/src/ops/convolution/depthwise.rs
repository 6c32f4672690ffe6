//! Convolution of float32 channels-last images with one filter for each channel, in vectors of channels.
//!
//! A sum starts at its bias and takes its taps in order, padding included, so it has the bits of the matrix product.

use rushlight_runtime::internal::Threads;
use rushlight_runtime::internal::ops::convolution::Convolution;

use super::Axis;
use crate::gemm::Finish;
use crate::parts::{div_rem, fill_rows};
use crate::simd::{Floats, LONGEST_LINE, Lines, Vector, Wide, load_or_zeros, store_or_skip, wide};

/// The pixels that are summed together. With the inputs that they share and a weight, they fill the registers.
const PIXELS: usize = 7;

type Sums = [Vector; PIXELS];

pub(crate) struct Depthwise<'a> {
    /// Down and across.
    pub axes: [Axis; 2],
    /// At least a vector's worth.
    pub channels: usize,
    pub input: &'a [f32],
    /// Every channel's weight, for each tap.
    pub weights: &'a [f32],
    /// Empty for none.
    pub bias: &'a [f32],
    /// Its residual lies as the output does.
    pub finish: Finish<'a, f32>,
}

impl Depthwise<'_> {
    /// Whether `plan` has one filter for each channel, in one or two dims.
    pub(crate) fn suits(plan: &Convolution<'_>) -> bool {
        // Offsets into the padding wrap, and must not come round into the image.
        let is_modest = |size: usize| size < 1 << 16;
        !plan.transposed
            && plan.groups > 1
            && plan.input.rank() <= 4
            && !plan.input.is_empty()
            && plan.weight.shape().starts_with(&[plan.groups, 1])
            && plan.slides.iter().all(|slide| [slide.stride, slide.padding, slide.dilation].into_iter().all(is_modest))
    }

    /// Fills `out`, which is whole images.
    pub(crate) fn convolve(&self, threads: Threads<'_>, out: &mut [f32]) {
        let [y, x] = &self.axes;
        let fill = match (x.taps, x.step, x.tap_step, y.taps) {
            (3, 1, 1, ..=3) => Self::fill_row::<3, 1, { PIXELS + 2 }>,
            (3, 2, 1, ..=3) => Self::fill_row::<3, 2, { 2 * PIXELS + 1 }>,
            (5, 1, 1, ..=5) => Self::fill_row::<5, 1, { PIXELS + 4 }>,
            (5, 2, 1, ..=5) => Self::fill_row::<5, 2, { 2 * PIXELS + 3 }>,
            (7, 1, 1, ..=7) => Self::fill_row::<7, 1, { PIXELS + 6 }>,
            _ => Self::fill_any_row,
        };
        let (row_len, cost) = (x.outputs * self.channels, out.len().saturating_mul(y.taps * x.taps + 8));
        let Some(isa) = wide() else { return };
        fill_rows(threads, cost, out, row_len, &|first, out| {
            for (row, out) in (first..).zip(out.chunks_exact_mut(row_len)) {
                fill(self, isa, row, out);
                self.finish.then.inspect(|then| then(out));
            }
        });
    }

    /// For up to `TAPS` rows of `TAPS` adjacent taps at a stride of `STEP`, so that the pixels span `SPAN` inputs.
    fn fill_row<const TAPS: usize, const STEP: usize, const SPAN: usize>(
        &self,
        isa: Wide,
        row: usize,
        out: &mut [f32],
    ) {
        let ([y, x], channels, mut target) = (self.axes, self.channels, self.target(row, out));
        isa.run(
            #[inline(always)]
            move |isa| {
                for first in (0..channels).step_by(LONGEST_LINE).map(|first| first.min(channels - 8)) {
                    let len = LONGEST_LINE.min(channels - first);
                    let (mut weights, mut inputs) = (Lines::<TAPS, TAPS>::new(len), Lines::<TAPS, SPAN>::new(len));
                    for tap in 0..y.taps {
                        weights.set_row(tap, self.weights, tap * TAPS * channels + first, channels);
                    }
                    for across in (0..x.outputs).step_by(PIXELS) {
                        let side = x.position(across, 0).wrapping_mul(channels).wrapping_add(first);
                        for tap in 0..y.taps {
                            inputs.set_row(tap, self.input_row(row, tap), side, channels);
                        }
                        for channel in vectors(len) {
                            let mut sums = [load_or_zeros(isa, self.bias, first + channel); PIXELS];
                            for tap in 0..y.taps.min(TAPS) {
                                add_row::<TAPS, STEP, SPAN>(isa, &mut sums, &inputs, &weights, tap, channel);
                            }
                            target.store(isa, sums, across * channels + first + channel);
                        }
                    }
                }
            },
        );
    }

    fn fill_any_row(&self, isa: Wide, row: usize, out: &mut [f32]) {
        let ([y, x], channels, weights, mut target) = (self.axes, self.channels, self.weights, self.target(row, out));
        isa.run(
            #[inline(always)]
            move |isa| {
                for across in (0..x.outputs).step_by(PIXELS) {
                    for channel in vectors(channels) {
                        let (mut sums, mut weight) = ([load_or_zeros(isa, self.bias, channel); PIXELS], channel);
                        for input in (0..y.taps).map(|tap| self.input_row(row, tap)) {
                            for tap in 0..x.taps {
                                let factors = load_or_zeros(isa, weights, weight);
                                let mut at = x.position(across, tap).wrapping_mul(channels).wrapping_add(channel);
                                for sum in &mut sums {
                                    *sum = isa.fused(load_or_zeros(isa, input, at), factors, *sum);
                                    at = at.wrapping_add(x.step * channels);
                                }
                                weight += channels;
                            }
                        }
                        target.store(isa, sums, across * channels + channel);
                    }
                }
            },
        );
    }

    /// The input that an output row, counted through all the images, has under a row of taps. Padding is empty.
    #[inline(always)]
    fn input_row(&self, row: usize, tap: usize) -> &[f32] {
        let ([y, x], (image, down)) = (&self.axes, div_rem(row, self.axes[0].outputs));
        let (line, len) = (y.position(down, tap), x.size * self.channels);
        if line < y.size { &self.input[(image * y.size + line) * len..][..len] } else { &[] }
    }

    fn target<'t>(&'t self, row: usize, out: &'t mut [f32]) -> Target<'t> {
        let residual = self.finish.residual.map(|view| &view.data[row * out.len()..][..out.len()]);
        Target { out, residual, bounds: self.finish.bounds, channels: self.channels }
    }
}

/// The first channel of each vector. The last steps back to overlap the one before.
#[inline(always)]
fn vectors(channels: usize) -> impl Iterator<Item = usize> {
    (0..channels.div_ceil(8)).map(move |vector| (vector * 8).min(channels - 8))
}

/// The compiler loads each input once, for all the sums that it is part of.
#[inline(always)]
fn add_row<const TAPS: usize, const STEP: usize, const SPAN: usize>(
    isa: Wide,
    sums: &mut Sums,
    inputs: &Lines<'_, TAPS, SPAN>,
    weights: &Lines<'_, TAPS, TAPS>,
    row: usize,
    channel: usize,
) {
    for tap in 0..TAPS {
        let factors = weights.load(row, tap, channel);
        for (pixel, sum) in sums.iter_mut().enumerate() {
            *sum = isa.fused(inputs.load(row, pixel * STEP + tap, channel), factors, *sum);
        }
    }
}

/// A row of the output.
struct Target<'a> {
    out: &'a mut [f32],
    residual: Option<&'a [f32]>,
    bounds: Option<[f32; 2]>,
    channels: usize,
}

impl Target<'_> {
    /// Finishes and writes the sums of those pixels that the row has.
    #[inline(always)]
    fn store(&mut self, isa: Wide, mut sums: Sums, first: usize) {
        if let Some(residual) = self.residual {
            for (pixel, sum) in sums.iter_mut().enumerate() {
                *sum = isa.add(*sum, load_or_zeros(isa, residual, first + pixel * self.channels));
            }
        }
        if let Some(bounds) = self.bounds {
            for sum in &mut sums {
                *sum = isa.clamp(*sum, bounds);
            }
        }
        for (pixel, &sum) in sums.iter().enumerate() {
            store_or_skip(sum, self.out, first + pixel * self.channels);
        }
    }
}
