//! Winograd's F(4x4, 3x3), which takes 36 multiplications for a tile where the direct method takes 144.
//!
//! It interpolates at 0, ±1, ±2 and infinity. Tiles are transformed a few at a time, so they stay in the cache.

use bytemuck::cast;
use rushlight_runtime::internal::{Scratch, Threads};
use rushlight_runtime::{Result, ScratchSize};

use super::convolution::Layer;
use super::{bytes_for_floats, take_floats};
use crate::gemm::{Finish, PANEL, Packed, View, multiply_here};
use crate::ops::convolution::Correlation;
use crate::simd::{Floats, Grid, Vector, Wide, wide};

/// The values in a transformed tile.
pub(super) const POINTS: usize = 36;

/// The tiles that each thread has in hand.
const TILES: usize = 30;

pub(super) fn transform_filter(weight: impl Fn(usize, usize) -> f32) -> [f32; POINTS] {
    let spread = |[a, b, c]: [f64; 3]| {
        let (near, far) = (-(a + c) / 6.0, a / 24.0 + c / 6.0);
        [a / 4.0, near - b / 6.0, near + b / 6.0, far + b / 12.0, far - b / 12.0, c]
    };
    let rows = [0, 1, 2].map(|y| spread([0, 1, 2].map(|x| weight(y, x).into())));
    let columns: [_; 6] = core::array::from_fn(|x| spread(rows.map(|row| row[x])));
    core::array::from_fn(|point| columns[point % 6][point / 6] as f32)
}

/// The floats of a tile before and after the products. The padding keeps tiles from sharing cache sets.
fn tile_lens(correlation: &Correlation) -> [usize; 2] {
    [correlation.channels, correlation.filters].map(|count| count * POINTS + PANEL)
}

pub(super) fn scratch(correlation: &Correlation, threads: Threads<'_>) -> ScratchSize {
    let bytes = |tiles: usize| {
        tile_lens(correlation)
            .iter()
            .map(|len| bytes_for_floats(len.saturating_mul(tiles)))
            .fold(0, usize::saturating_add)
    };
    ScratchSize::new(bytes(1), bytes(TILES).saturating_mul(threads.count()))
}

pub(super) fn convolve(layer: &Layer<'_>, threads: Threads<'_>, scratch: Scratch<'_>, out: &mut [f32]) -> Result<()> {
    let Correlation { axes: [_, y, x], filters, .. } = layer.correlation;
    let (Some(isa), row_len) = (wide(), x.outputs * filters) else { return Ok(()) };
    let (bands, across) = (y.outputs.div_ceil(4), x.outputs.div_ceil(4));
    let (mut scratch, least) = (scratch, self::scratch(&layer.correlation, threads).minimum());
    for (image, out) in out.chunks_exact_mut(y.outputs * row_len).enumerate() {
        if bands * across <= TILES || threads.count() == 1 || scratch.remaining() / threads.count() < least {
            convolve_bands(isa, layer, threads, scratch.reborrow(), [image, 0], out)?;
            continue;
        }
        // Each thread keeps its own tiles in its own cache.
        let rows = bands.div_ceil(threads.count()) * 4;
        let parts = out.chunks_mut(rows * row_len).enumerate();
        threads.try_for_each_with(scratch.reborrow().split(threads.count()), parts, |scratch, (part, out)| {
            convolve_bands(isa, layer, Threads::SERIAL, scratch.reborrow(), [image, part * rows], out)
        })?;
    }
    Ok(())
}

/// Fills `out`, which is rows of an image from `top` on.
fn convolve_bands(
    isa: Wide,
    layer: &Layer<'_>,
    threads: Threads<'_>,
    mut scratch: Scratch<'_>,
    [image, top]: [usize; 2],
    out: &mut [f32],
) -> Result<()> {
    let Correlation { axes: [.., x], filters, channels, .. } = layer.correlation;
    let ([before, after], across) = (tile_lens(&layer.correlation), x.outputs.div_ceil(4));
    let out = Grid::new(out, x.outputs * filters);
    let count = out.rows().div_ceil(4) * across;
    let most = (scratch.remaining().saturating_sub(2 * bytes_for_floats(0)) / (4 * (before + after))).clamp(1, TILES);
    let held = count.div_ceil(count.div_ceil(most));
    let (inputs, products) = (take_floats(&mut scratch, held * before)?, take_floats(&mut scratch, held * after)?);
    let (mut tiles, weights) = (out.blocks(4, 4 * filters), Packed::<f32>::len(filters, channels));
    let corner = |tile: usize| [image, top + tile / across * 4, tile % across * 4];
    for first in (0..count).step_by(held) {
        let held = held.min(count - first);
        threads.for_each(inputs.chunks_exact_mut(before).take(held).enumerate(), |(tile, points)| {
            isa.run(
                #[inline(always)]
                |isa| transform_input(isa, layer, corner(first + tile), points.as_chunks_mut().0),
            );
        });
        let points = Grid::new(&mut products[..held * after], after).blocks(held, filters).take(POINTS).enumerate();
        threads.for_each(points, |(point, (_, out))| {
            let left = View { data: &inputs[point * channels..], down: before, across: 1 };
            multiply_here(left, &Packed(&layer.weights[point * weights..]), channels, Finish::NONE, out, &mut []);
        });
        threads.for_each(
            products.chunks_exact(after).take(held).zip(&mut tiles).enumerate(),
            |(tile, (points, (_, out)))| {
                isa.run(
                    #[inline(always)]
                    |isa| transform_output(isa, layer, corner(first + tile), points.as_chunks().0, out),
                );
            },
        );
    }
    Ok(())
}

/// `factor * a + b`
#[inline(always)]
fn mix(isa: Wide, factor: f32, a: Vector, b: Vector) -> Vector {
    isa.fused(isa.splat(factor), a, b)
}

#[inline(always)]
fn spread(isa: Wide, [a, b, c, d, e, f]: [Vector; 6]) -> [Vector; 6] {
    let (near_even, near_odd) = (mix(isa, -4.0, c, e), mix(isa, -4.0, b, d));
    let (far_even, far_odd) = (isa.difference(e, c), isa.difference(d, b));
    [
        mix(isa, 4.0, isa.difference(a, c), far_even),
        isa.add(near_even, near_odd),
        isa.difference(near_even, near_odd),
        mix(isa, 2.0, far_odd, far_even),
        mix(isa, -2.0, far_odd, far_even),
        mix(isa, -4.0, far_odd, isa.difference(f, d)),
    ]
}

#[inline(always)]
fn gather(isa: Wide, [a, b, c, d, e, f]: [Vector; 6]) -> [Vector; 4] {
    let (near_even, near_odd, far_even, far_odd) =
        (isa.add(b, c), isa.difference(b, c), isa.add(d, e), isa.difference(d, e));
    [
        isa.add(isa.add(a, near_even), far_even),
        mix(isa, 2.0, far_odd, near_odd),
        mix(isa, 4.0, far_even, near_even),
        isa.add(mix(isa, 8.0, far_odd, near_odd), f),
    ]
}

#[inline(always)]
fn transform_input(isa: Wide, layer: &Layer<'_>, [image, top, side]: [usize; 3], points: &mut [[f32; 8]]) {
    let ([_, y, x], count) = (&layer.correlation.axes, layer.correlation.channels / 8);
    // A pixel in the padding is empty.
    let mut pixels: [[&[[f32; 8]]; 6]; 6] = [[&[]; 6]; 6];
    for (down, pixels) in pixels.iter_mut().enumerate() {
        for (across, pixel) in pixels.iter_mut().enumerate() {
            let (row, column) = (y.position(top, down), x.position(side, across));
            if row < y.size && column < x.size {
                *pixel = &layer.input.as_chunks().0[((image * y.size + row) * x.size + column) * count..][..count];
            }
        }
    }
    let mut rows = [[isa.splat(0.0); 6]; 6];
    for channel in 0..count {
        for (row, pixels) in rows.iter_mut().zip(&pixels) {
            let mut values = [isa.splat(0.0); 6];
            for (value, pixel) in values.iter_mut().zip(pixels) {
                if let Some(&lanes) = pixel.get(channel) {
                    *value = cast(lanes);
                }
            }
            *row = spread(isa, values);
        }
        for across in 0..6 {
            let column = spread(
                isa,
                [rows[0][across], rows[1][across], rows[2][across], rows[3][across], rows[4][across], rows[5][across]],
            );
            for (down, &value) in column.iter().enumerate() {
                points[(down * 6 + across) * count + channel] = cast(value);
            }
        }
    }
}

#[inline(always)]
fn transform_output(
    isa: Wide,
    layer: &Layer<'_>,
    [image, top, side]: [usize; 3],
    points: &[[f32; 8]],
    mut out: Grid<'_, f32>,
) {
    let ([_, y, x], count) = (&layer.correlation.axes, layer.correlation.filters / 8);
    let residual = layer.finish.residual.map_or(&[][..], |residual| residual.data.as_chunks::<8>().0);
    let bounds = layer.finish.bounds.unwrap_or([f32::NEG_INFINITY, f32::INFINITY]);
    let mut rows = [[isa.splat(0.0); 6]; 4];
    for (filter, &bias) in layer.bias.as_chunks::<8>().0[..count].iter().enumerate() {
        for across in 0..6 {
            let mut column = [isa.splat(0.0); 6];
            for (down, value) in column.iter_mut().enumerate() {
                *value = cast(points[(down * 6 + across) * count + filter]);
            }
            for (row, value) in rows.iter_mut().zip(gather(isa, column)) {
                row[across] = value;
            }
        }
        for (down, &row) in rows.iter().enumerate().take(out.rows()) {
            let (first, targets) =
                (((image * y.outputs + top + down) * x.outputs + side) * count, out.row(down).as_chunks_mut::<8>().0);
            for (across, &value) in gather(isa, row).iter().enumerate() {
                let Some(target) = targets.get_mut(across * count + filter) else { break };
                let mut sum = isa.add(value, cast(bias));
                if let Some(&term) = residual.get(first + across * count + filter) {
                    sum = isa.add(sum, cast(term));
                }
                *target = cast(isa.clamp(sum, bounds));
            }
        }
    }
    if let Some(then) = layer.finish.then {
        out.for_each_run(then);
    }
}
