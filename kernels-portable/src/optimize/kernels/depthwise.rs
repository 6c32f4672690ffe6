//! Convolution with one filter for each channel, in vectors of channels.

use core::ops::Range;

use bytemuck::cast;
use rushlight_runtime::internal::Threads;

use super::convolution::Layer;
use crate::parts::{div_rem, fill_rows};
use crate::simd::{Floats, Vector, Wide, wide};

/// The taps of one output pixel that are in the input. Offsets count vectors.
struct Window {
    taps: [Range<usize>; 2],
    /// Of tap 0, which may be in the padding, so it wraps.
    input: usize,
    out: usize,
}

struct Vectors<'a> {
    input: &'a [[f32; 8]],
    weights: &'a [[f32; 8]],
    bias: &'a [[f32; 8]],
    residual: Option<&'a [[f32; 8]]>,
    bounds: [f32; 2],
    /// From one tap to the next, down and across.
    input_steps: [usize; 2],
    weight_steps: [usize; 2],
}

pub(super) fn convolve(layer: &Layer<'_>, threads: Threads<'_>, out: &mut [f32]) {
    let ([_, y, x], count) = (layer.correlation.axes, layer.correlation.groups / 8);
    let vectors = Vectors {
        input: layer.input.as_chunks().0,
        weights: layer.filters.weights.as_chunks().0,
        bias: layer.filters.bias.as_chunks().0,
        residual: layer.residual.map(|residual| residual.as_chunks().0),
        bounds: layer.filters.bounds,
        input_steps: [y.tap_step.wrapping_mul(x.size * count), x.tap_step.wrapping_mul(count)],
        weight_steps: [x.taps * count, count],
    };
    let (Some(isa), cost) = (wide(), out.len().saturating_mul(y.taps * x.taps)) else { return };
    fill_rows(threads, cost, out.as_chunks_mut::<8>().0, x.outputs * count, &|first, out| {
        isa.run(
            #[inline(always)]
            |isa| {
                for (row, out) in (first..).zip(out.chunks_exact_mut(x.outputs * count)) {
                    let (image, down) = div_rem(row, y.outputs);
                    let (rows, top) =
                        (y.taps_inside(down), (image * y.size).wrapping_add(y.position(down, 0)).wrapping_mul(x.size));
                    if [y.taps, x.taps, x.tap_step] == [3, 3, 1] && x.step <= 2 && vectors.residual.is_none() {
                        let mut inputs: [&[[f32; 8]]; 3] = [&[]; 3];
                        for tap in rows {
                            inputs[tap] = &vectors.input[(image * y.size + y.position(down, tap)) * x.size * count..]
                                [..x.size * count];
                        }
                        vectors.slide(isa, inputs, x.origin.wrapping_mul(count), x.step, out);
                        continue;
                    }
                    for (across, out) in out.chunks_exact_mut(count).enumerate() {
                        let input = top.wrapping_add(x.position(across, 0)).wrapping_mul(count);
                        let window = Window {
                            taps: [rows.clone(), x.taps_inside(across)],
                            input,
                            out: (row * x.outputs + across) * count,
                        };
                        let done = vectors.sum::<6>(isa, &window, 0, out);
                        let done = vectors.sum::<4>(isa, &window, done, out);
                        vectors.sum::<1>(isa, &window, done, out);
                    }
                }
            },
        );
    });
}

impl Vectors<'_> {
    /// Fills a row for 3x3 filters. Their weights stay in registers, and each column of `inputs` is loaded once and
    /// added to all the sums that it is part of. What lies outside `inputs` is padding.
    #[inline(always)]
    fn slide(&self, isa: Wide, inputs: [&[[f32; 8]]; 3], origin: usize, step: usize, out: &mut [[f32; 8]]) {
        let count = self.weight_steps[1];
        for channel in 0..count {
            let (bias, mut weights) = (cast(self.bias[channel]), [[isa.splat(0.0); 3]; 3]);
            for tap in 0..9 {
                weights[tap % 3][tap / 3] = cast(self.weights[tap * count + channel]);
            }
            let (mut next, mut target) = (origin.wrapping_add(channel), channel);
            let mut current = add_column(isa, bias, weights[0], load_column(isa, inputs, &mut next, count));
            if step == 2 {
                while let Some(out) = out.get_mut(target) {
                    current = add_column(isa, current, weights[1], load_column(isa, inputs, &mut next, count));
                    let column = load_column(isa, inputs, &mut next, count);
                    *out = cast(isa.clamp(add_column(isa, current, weights[2], column), self.bounds));
                    (current, target) = (add_column(isa, bias, weights[0], column), target + count);
                }
                continue;
            }
            let column = load_column(isa, inputs, &mut next, count);
            current = add_column(isa, current, weights[1], column);
            let mut following = add_column(isa, bias, weights[0], column);
            while let Some(out) = out.get_mut(target) {
                let column = load_column(isa, inputs, &mut next, count);
                *out = cast(isa.clamp(add_column(isa, current, weights[2], column), self.bounds));
                current = add_column(isa, following, weights[1], column);
                (following, target) = (add_column(isa, bias, weights[0], column), target + count);
            }
        }
    }

    /// Fills a pixel from vector `first` on, `N` at a time, and returns how far it got.
    #[inline(always)]
    fn sum<const N: usize>(&self, isa: Wide, window: &Window, mut first: usize, out: &mut [[f32; 8]]) -> usize {
        while let Some(out) = out[first..].first_chunk_mut::<N>() {
            let mut sums = [isa.splat(0.0); N];
            for (sum, &bias) in sums.iter_mut().zip(&self.bias[first..first + N]) {
                *sum = cast(bias);
            }
            for y in window.taps[0].clone() {
                let row = window.input.wrapping_add(first).wrapping_add(y.wrapping_mul(self.input_steps[0]));
                for x in window.taps[1].clone() {
                    let input = &self.input[row.wrapping_add(x.wrapping_mul(self.input_steps[1]))..][..N];
                    let weights = &self.weights[y * self.weight_steps[0] + x * self.weight_steps[1] + first..][..N];
                    for i in 0..N {
                        sums[i] = isa.fused(cast(input[i]), cast(weights[i]), sums[i]);
                    }
                }
            }
            if let Some(residual) = self.residual {
                for (sum, &term) in sums.iter_mut().zip(&residual[window.out + first..][..N]) {
                    *sum = isa.add(*sum, cast(term));
                }
            }
            for i in 0..N {
                out[i] = cast(isa.clamp(sums[i], self.bounds));
            }
            first += N;
        }
        first
    }
}

type Column = [Vector; 3];

/// Reads the rows `at` a vector, and moves it on by `step`.
#[inline(always)]
fn load_column(isa: Wide, rows: [&[[f32; 8]]; 3], at: &mut usize, step: usize) -> Column {
    let mut column = [isa.splat(0.0); 3];
    for (value, row) in column.iter_mut().zip(rows) {
        if let Some(&lanes) = row.get(*at) {
            *value = cast(lanes);
        }
    }
    *at = at.wrapping_add(step);
    column
}

#[inline(always)]
fn add_column(isa: Wide, sum: Vector, weights: Column, values: Column) -> Vector {
    isa.fused(weights[2], values[2], isa.fused(weights[1], values[1], isa.fused(weights[0], values[0], sum)))
}
