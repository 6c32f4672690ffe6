//! The transforms of Winograd's F(2x2, 3x3), in vectors of channels.
//!
//! In one dim, inputs `d` and taps `g` give the products
//!
//! ```text
//! m0 = (d0 - d2) g0      m1 = (d1 + d2)(g0 + g1 + g2)      m2 = (d2 - d1)(g0 - g1 + g2)      m3 = (d1 - d3) g2
//! ```
//!
//! and the outputs `m0 + (m1 + m2) / 2` and `(m1 - m2) / 2 - m3`. The first never meets `d3`, nor the second `d0`.

#![expect(clippy::needless_range_loop, reason = "a column of a tile is one index into each of its rows")]

use super::Grid;
use crate::simd::{Simd, Widen, for_each_piece, with_simd};

/// The side of a transformed tile.
pub(crate) const SIDE: usize = 4;

/// The values in a transformed tile.
pub(crate) const POINTS: usize = SIDE * SIDE;

/// Whether `len` floats are there after `count - 1` steps of `stride`.
fn spans(available: usize, count: usize, stride: usize, len: usize) -> bool {
    (count - 1).saturating_mul(stride).saturating_add(len) <= available
}

/// Where a transformed tile lies: each point has a run of floats.
#[derive(Clone, Copy)]
pub(crate) struct Layout {
    pub point_stride: usize,
    pub tile_stride: usize,
}

/// Transforms a row of `tiles`, which overlap by two pixels. `image` has four rows of them, `row_stride` apart.
pub(crate) fn transform_inputs(
    image: &[f32],
    row_stride: usize,
    channels: usize,
    tiles: usize,
    points: &mut [f32],
    layout: Layout,
) {
    let row_len = tiles.saturating_add(1).saturating_mul(2).saturating_mul(channels);
    let last_point = points.len().saturating_sub(layout.point_stride.saturating_mul(POINTS - 1));
    assert!(tiles > 0 && spans(image.len(), SIDE, row_stride, row_len));
    assert!(channels > 0 && spans(last_point, tiles, layout.tile_stride, channels));
    let image = image.as_ptr();
    let points = points.as_mut_ptr();
    with_simd!(simd => for tile in 0..tiles {
        for_each_piece!(lanes_of(simd), channels, |channel, lanes| {
            // SAFETY: the assertions cover these channels of the tile's pixels and points.
            unsafe {
                let corner = image.add(2 * tile * channels + channel);
                let mut rows = [[simd.splat(0.0); SIDE]; SIDE];
                for (y, row) in rows.iter_mut().enumerate() {
                    for (x, pixel) in row.iter_mut().enumerate() {
                        *pixel = simd.load_up_to(corner.add(y * row_stride + x * channels), lanes);
                    }
                    *row = spread_inputs(simd, *row);
                }
                let target = points.add(tile * layout.tile_stride + channel);
                for x in 0..SIDE {
                    let column = spread_inputs(simd, [rows[0][x], rows[1][x], rows[2][x], rows[3][x]]);
                    for (y, &point) in column.iter().enumerate() {
                        simd.store_up_to(target.add((y * SIDE + x) * layout.point_stride), lanes, point);
                    }
                }
            }
        });
    });
}

#[inline(always)]
fn lanes_of<S: Simd>(_: S) -> usize {
    S::LANES
}

#[inline(always)]
fn spread_inputs<S: Simd>(simd: S, [d0, d1, d2, d3]: [S::Vector; 4]) -> [S::Vector; 4] {
    [simd.sub(d0, d2), simd.add(d1, d2), simd.sub(d2, d1), simd.sub(d1, d3)]
}

/// Writes the four points in row `point_row` for `len` filter slices, which is a multiple of the widest vector.
///
/// `weights` has `len` of each of the nine taps, `tap_stride` apart.
pub(crate) fn transform_filters<W: Widen>(
    weights: &[W],
    tap_stride: usize,
    len: usize,
    point_row: usize,
    points: &mut [f32],
    point_stride: usize,
) {
    assert!(len.is_multiple_of(crate::simd::MAX_LANES));
    assert!(spans(weights.len(), 9, tap_stride, len) && spans(points.len(), SIDE, point_stride, len));
    let weights = weights.as_ptr();
    let points = points.as_mut_ptr();
    with_simd!(simd => for first in (0..len).step_by(lanes_of(simd)) {
        let mut taps = [simd.splat(0.0); 3];
        // SAFETY: the assertions cover this vector of every tap and point.
        unsafe {
            for (x, tap) in taps.iter_mut().enumerate() {
                let top = weights.add(x * tap_stride + first);
                let (middle, bottom) = (top.add(3 * tap_stride), top.add(6 * tap_stride));
                *tap = match point_row {
                    0 => W::load_widened(simd, top),
                    3 => W::load_widened(simd, bottom),
                    _ => {
                        let ends = simd.add(W::load_widened(simd, top), W::load_widened(simd, bottom));
                        let sign = simd.splat(if point_row == 1 { 1.0 } else { -1.0 });
                        simd.fma(sign, W::load_widened(simd, middle), ends)
                    }
                };
            }
            let ends = simd.add(taps[0], taps[2]);
            for (x, point) in [taps[0], simd.add(ends, taps[1]), simd.sub(ends, taps[1]), taps[2]].into_iter().enumerate() {
                simd.store(points.add(x * point_stride + first), point);
            }
        }
    });
}

/// What is done to the outputs of a row of tiles.
#[derive(Clone, Copy)]
pub(crate) struct OutputEpilogue<'a> {
    /// One for each column of the output, or none.
    pub bias: &'a [f32],
    /// Its rows are as far apart as the output's.
    pub residual: Option<&'a [f32]>,
    pub clamp: Option<[f32; 2]>,
}

/// Turns the products of a row of tiles into `out`, which has a row for each pixel of one or two rows of `width`.
pub(crate) fn transform_outputs(
    points: &[f32],
    layout: Layout,
    width: usize,
    epilogue: OutputEpilogue<'_>,
    mut out: Grid<'_, f32>,
) {
    let pixels = out.rows();
    let filters = out.columns();
    let tiles = width.div_ceil(2);
    let (out, pixel_stride) = out.raw();
    let last_point = points.len().saturating_sub(layout.point_stride.saturating_mul(POINTS - 1));
    assert!(pixels > 0 && filters > 0 && spans(last_point, tiles, layout.tile_stride, filters));
    assert!(epilogue.bias.is_empty() || epilogue.bias.len() >= filters);
    assert!(epilogue.residual.is_none_or(|residual| spans(residual.len(), pixels, pixel_stride, filters)));
    with_simd!(simd => for tile in 0..tiles {
        for_each_piece!(lanes_of(simd), filters, |filter, lanes| {
            // SAFETY: the assertions cover these filters of the tile's points, and of every pixel under `pixels`.
            unsafe {
                let source = points.as_ptr().add(tile * layout.tile_stride + filter);
                let mut rows = [[simd.splat(0.0); SIDE]; 2];
                for x in 0..SIDE {
                    let mut column = [simd.splat(0.0); SIDE];
                    for (y, point) in column.iter_mut().enumerate() {
                        *point = simd.load_up_to(source.add((y * SIDE + x) * layout.point_stride), lanes);
                    }
                    [rows[0][x], rows[1][x]] = gather_outputs(simd, column);
                }
                let bias = match epilogue.bias {
                    [] => simd.splat(0.0),
                    all => simd.load_up_to(all.as_ptr().add(filter), lanes),
                };
                for (y, &row) in rows.iter().enumerate() {
                    for (x, &sum) in gather_outputs(simd, row).iter().enumerate() {
                        let pixel = y * width + 2 * tile + x;
                        if 2 * tile + x >= width || pixel >= pixels {
                            continue;
                        }
                        let at = pixel * pixel_stride + filter;
                        let mut result = simd.add(sum, bias);
                        if let Some(residual) = epilogue.residual {
                            result = simd.add(result, simd.load_up_to(residual.as_ptr().add(at), lanes));
                        }
                        if let Some(bounds) = epilogue.clamp {
                            result = simd.clamp(result, bounds);
                        }
                        simd.store_up_to(out.add(at), lanes, result);
                    }
                }
            }
        });
    });
}

#[inline(always)]
fn gather_outputs<S: Simd>(simd: S, [m0, m1, m2, m3]: [S::Vector; 4]) -> [S::Vector; 2] {
    let half = simd.splat(0.5);
    [simd.fma(half, simd.add(m1, m2), m0), simd.sub(simd.mul(half, simd.sub(m1, m2)), m3)]
}
