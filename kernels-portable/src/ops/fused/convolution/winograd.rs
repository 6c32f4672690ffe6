//! Winograd's F(2x2, 3x3), which takes 16 multiplications for a tile where the direct method takes 36.
//!
//! Unlike in the larger tiles, an output meets only the inputs of its own window, and the only constant is a half. So a
//! window of zeros gives exactly the bias, and a NaN stays in the windows that hold it. What is left is that each input
//! meets all nine taps of its channel, and the other eight must cancel. That is harmless unless its own tap is far the
//! smallest and the input dominates its window, so [`suits_weights`] refuses filters with many such taps, and windows
//! with such an input, or an infinity, are computed again directly.
//!
//! Filters are transformed a block at a time as they are used, so they take no more memory, or memory bandwidth.

use rushlight_runtime::internal::{Scratch, Threads};
use rushlight_runtime::{Result, ScratchSize};

use super::Layer;
use super::band::{Band, BandInput, BandSize, Geometry};
use crate::gemm::{Epilogue, PACKED_NR, Partition, Prepacked, Taps, View, even_len, threads_for};
use crate::microkernels::Grid;
use crate::microkernels::gemm::{Block, FloatConfig, GemmWeight, Panels, Prefetch, RowStarts, Rows, float_config};
use crate::microkernels::winograd::*;
use crate::number::Real;
use crate::ops::fused::staging::{bytes_for_floats, take_floats};
use crate::simd::{Simd, vectorize, with_simd};

const TAPS: usize = 9;

/// Under this, the sums of inputs, of weights and of their products stay finite.
const HUGE: f32 = 1e15;

/// The tiles that repay transforming the filters once more.
const LEAST_TILES: usize = 96;

/// The most channels and filters that are transformed at once.
const MAX_KC: usize = 256;
const MAX_NC: usize = 4 * PACKED_NR;

/// Whether packed filters are ordinary enough: finite, not all integers, which the direct method sums exactly, and with
/// few taps that are negligible beside the others of their channel, as masked and pruned ones are.
pub(in crate::ops::fused) fn suits_weights<W: GemmWeight>(packed: &[W], channels: usize) -> bool {
    /// Adding this rounds a smaller number to a whole one.
    const ROUNDER: f32 = (1 << 23) as f32;
    let mut has_fractions = false;
    for panel in packed.as_chunks::<PACKED_NR>().0.chunks_exact(TAPS * channels) {
        let [mut taps, mut negligible, mut huge, mut fractions] = [[0u32; PACKED_NR]; 4];
        vectorize(
            #[inline(always)]
            || {
                for channel in 0..channels {
                    let mut sizes = [[0.0; PACKED_NR]; TAPS];
                    let mut largest = [0.0; PACKED_NR];
                    for (tap, sizes) in sizes.iter_mut().enumerate() {
                        let weights = &panel[tap * channels + channel];
                        for filter in 0..PACKED_NR {
                            sizes[filter] = weights[filter].widen_scalar().abs();
                            largest[filter] = largest[filter].greater(sizes[filter]);
                        }
                    }
                    for sizes in &sizes {
                        for filter in 0..PACKED_NR {
                            taps[filter] += u32::from(largest[filter] > 0.0);
                            negligible[filter] += u32::from(sizes[filter] * 1024.0 < largest[filter]);
                            huge[filter] |= u32::from(sizes[filter].is_nan() | (sizes[filter] >= HUGE));
                            fractions[filter] |= u32::from(sizes[filter] + ROUNDER - ROUNDER != sizes[filter]);
                        }
                    }
                }
            },
        );
        if (0..PACKED_NR).any(|filter| huge[filter] != 0 || negligible[filter] > taps[filter] / 16) {
            return false;
        }
        has_fractions |= fractions != [0; PACKED_NR];
    }
    has_fractions
}

/// Whether it beats the direct method on a 3x3 convolution of these sizes.
pub(super) fn pays(geometry: &Geometry) -> bool {
    let Geometry { images, channels, filters, y, x, .. } = *geometry;
    // The transforms of a pixel cost about as much as a GEMM over this many pairs of a channel and a filter saves.
    let break_even = 32 * float_config::<f32>().nr.min(32);
    let tiles = images * y.outputs.div_ceil(2) * x.outputs.div_ceil(2);
    // Transforming a filter costs about as much as multiplying it by four tiles.
    let saves_a_fifth = (tiles + 4).saturating_mul(5 * POINTS) < geometry.pixels().saturating_mul(4 * TAPS);
    channels.min(filters) >= PACKED_NR && channels * filters >= break_even && saves_a_fifth
}

/// How a band's work is cut up, and the floats in each of its buffers.
struct Blocking {
    tiles: usize,
    /// The channels and the filters that are transformed at once.
    kc: usize,
    nc: usize,
    inputs: Layout,
    products: Layout,
    filter_point_stride: usize,
}

impl Blocking {
    fn new(geometry: &Geometry, size: BandSize) -> Self {
        let tiles = size.images * size.rows.div_ceil(2) * geometry.x.outputs.div_ceil(2);
        let kc = even_len(geometry.channels, MAX_KC);
        let nc = geometry.filters.next_multiple_of(PACKED_NR).min(MAX_NC);
        // The extra line keeps the points from sharing cache sets.
        let layout = |tile_stride: usize| Layout {
            tile_stride,
            point_stride: tiles.saturating_mul(tile_stride).saturating_add(PACKED_NR),
        };
        let inputs = layout(geometry.channels.next_multiple_of(PACKED_NR));
        Self { tiles, kc, nc, inputs, products: layout(nc), filter_point_stride: kc * nc + PACKED_NR }
    }

    /// Of the transformed inputs, a row of transformed filters, and the products.
    fn lens(&self) -> [usize; 3] {
        let [inputs, products] = [self.inputs, self.products].map(|layout| layout.point_stride.saturating_mul(POINTS));
        [inputs, SIDE * self.filter_point_stride, products]
    }
}

/// The most output rows in a band: its transformed inputs should stay in the cache.
fn most_rows(geometry: &Geometry) -> usize {
    let tiles = (float_config::<f32>().l2_len / (POINTS * geometry.channels)).max(LEAST_TILES);
    2 * tiles.div_ceil(geometry.x.outputs.div_ceil(2))
}

fn bytes_per_thread(geometry: &Geometry) -> usize {
    let rows = most_rows(geometry);
    let height = geometry.y.outputs;
    let size = BandSize { images: (rows / height).clamp(1, geometry.images), rows: rows.min(height), tile: 2 };
    let [inputs, filters, products] = Blocking::new(geometry, size).lens();
    let padded = size.padded_len(geometry);
    let floats = [padded, padded / geometry.channels * 2, inputs, filters, products];
    let lists = Scratch::bytes_for::<usize>(size.pixels(geometry)).saturating_mul(2);
    floats.map(bytes_for_floats).into_iter().fold(lists, usize::saturating_add)
}

fn useful_threads<'t>(geometry: &Geometry, threads: Threads<'t>) -> Threads<'t> {
    threads_for(threads, 1, [geometry.pixels(), geometry.filters, geometry.k() / 2])
}

pub(super) fn scratch(geometry: &Geometry, threads: Threads<'_>) -> ScratchSize {
    let each = bytes_per_thread(geometry);
    ScratchSize::new(each, each.saturating_mul(useful_threads(geometry, threads).count()))
}

/// Fills `out`, which is all the output pixels of `layer` in order.
pub(super) fn convolve<W: GemmWeight>(
    layer: &Layer<'_, W>,
    threads: Threads<'_>,
    scratch: Scratch<'_>,
    out: &mut [f32],
) -> Result<()> {
    let geometry = &layer.geometry;
    let threads = useful_threads(geometry, threads).at_most(scratch.remaining() / bytes_per_thread(geometry));
    let tiles_per_row = geometry.x.outputs.div_ceil(2);
    // Each part transforms its own inputs and filters.
    let partition = Partition {
        m: geometry.images * geometry.y.outputs.div_ceil(2) * tiles_per_row,
        n: geometry.filters,
        k: geometry.k(),
        row_unit: tiles_per_row,
        column_unit: PACKED_NR,
        a_cost: Partition::FETCH,
        b_cost: Partition::FETCH / 2,
    };
    let [tiles, columns] = partition.part_size(threads.count());
    let rows = 2 * even_len(tiles / tiles_per_row, most_rows(geometry) / 2);
    BandSize::new(geometry, rows, 2)
        .share(geometry, columns, threads, scratch, out, &|band, scratch, out| fill_band(layer, band, scratch, out))
}

fn fill_band<W: GemmWeight>(
    layer: &Layer<'_, W>,
    band: &Band,
    mut scratch: Scratch<'_>,
    mut out: Grid<'_, f32>,
) -> Result<()> {
    let geometry = &layer.geometry;
    let pixels = out.rows();
    let width = geometry.x.outputs;
    let blocking = Blocking::new(geometry, band.size);
    let input = band.input(geometry, layer.input, take_floats(&mut scratch, band.size.padded_len(geometry))?);
    let spiky = SpikyWindows::find(geometry, band.size, input, &mut scratch)?;
    let [inputs, filters, products] = blocking.lens().map(|len| take_floats(&mut scratch, len));
    let (inputs, filters, products) = (inputs?, filters?, products?);

    // For each row of tiles: its image, its first output row there, and its first tile.
    let tiles_per_row = width.div_ceil(2);
    let rows_per_image = band.size.rows.div_ceil(2);
    let tile_rows = (0..band.size.images * rows_per_image)
        .map(|index| (index / rows_per_image, index % rows_per_image * 2, index * tiles_per_row));
    for (image, row, tile) in tile_rows.clone() {
        let pixels = &input.data[image * input.image_stride + row * input.row_stride..];
        let points = &mut inputs[tile * blocking.inputs.tile_stride..];
        transform_inputs(pixels, input.row_stride, geometry.channels, tiles_per_row, points, blocking.inputs);
    }

    for column in (0..out.columns()).step_by(blocking.nc) {
        let mut out = out.part(0..pixels, column..column + blocking.nc);
        let weights = &layer.weights[(band.first_column + column) * geometry.k()..];
        multiply(geometry.channels, &blocking, inputs, weights, out.columns(), filters, products);

        let epilogue = layer.epilogue.from(band.first_pixel, band.first_column + column);
        for (image, row, tile) in tile_rows.clone() {
            let first = (image * band.size.rows + row) * width;
            let end = first + 2.min(band.size.rows - row) * width;
            let row_epilogue = OutputEpilogue {
                bias: epilogue.bias.unwrap_or_default(),
                residual: epilogue.residual.map(|residual| residual.from(first, 0).data),
                clamp: epilogue.activation.clamp,
            };
            let points = &products[tile * blocking.products.tile_stride..];
            transform_outputs(points, blocking.products, width, row_epilogue, out.part(first..end, 0..blocking.nc));
        }
        spiky.recompute(geometry, input, weights, epilogue, products, out);
    }
    layer.epilogue.activation.apply_rest(out);
    Ok(())
}

/// Fills `products` for the first `n` filters of `weights`: a GEMM for each point.
fn multiply<W: GemmWeight>(
    channels: usize,
    blocking: &Blocking,
    inputs: &[f32],
    weights: &[W],
    n: usize,
    filters: &mut [f32],
    products: &mut [f32],
) {
    let config: FloatConfig<f32> = float_config();
    let weights = Panels::packed(weights, TAPS * channels);
    let zeros = View { data: &[0.0], row_stride: 0, column_stride: 0 };
    for first in (0..channels).step_by(blocking.kc) {
        let run = first..channels.min(first + blocking.kc);
        let (next_channel, next_column) = if run.end < channels { (run.end, 0) } else { (0, blocking.nc) };
        let panel_len = run.len() * PACKED_NR;
        for point in 0..POINTS {
            if point % SIDE == 0 {
                for panel in 0..n.div_ceil(PACKED_NR) {
                    let source = weights.from(first, panel * PACKED_NR).data;
                    let target = &mut filters[panel * panel_len..];
                    transform_filters(
                        source,
                        channels * PACKED_NR,
                        panel_len,
                        point / SIDE,
                        target,
                        blocking.filter_point_stride,
                    );
                }
            }
            let a = View::row_major(&inputs[point * blocking.inputs.point_stride..], blocking.inputs.tile_stride);
            let b = Panels::packed(&filters[point % SIDE * blocking.filter_point_stride..], run.len());
            let mut block = Block::new(Rows::of(a), core::slice::from_ref(&run), b, (first == 0).then_some(zeros));
            // The last GEMMs each fetch one tap of the next block.
            if let Some(tap) = point.checked_sub(POINTS - TAPS) {
                let next = weights.from(tap * channels + next_channel, next_column);
                block.prefetch = Prefetch::of(next, blocking.kc.min(channels - next_channel), blocking.nc);
            }
            let c = &mut products[point * blocking.products.point_stride..];
            (config.kernel)(&block, Grid::new(c, blocking.products.tile_stride).part(0..blocking.tiles, 0..n));
        }
    }
}

/// The outputs of a band whose window is not finite, or has an element that is over an eighth of the sum of their sizes.
struct SpikyWindows<'a> {
    /// Where each window starts in the band's input.
    starts: &'a [usize],
    /// Its pixel in the band's output.
    pixels: &'a [usize],
}

impl<'a> SpikyWindows<'a> {
    fn find(geometry: &Geometry, size: BandSize, input: BandInput<'_>, scratch: &mut Scratch<'a>) -> Result<Self> {
        let (channels, width) = (geometry.channels, geometry.x.outputs);
        let (input_width, input_height) = (width + 2, size.rows + 2);
        let starts = scratch.take::<usize>(size.pixels(geometry))?;
        let pixels = scratch.take::<usize>(size.pixels(geometry))?;
        let measures = take_floats(scratch, 2 * input_height * input_width)?;
        let (sums, peaks) = measures.split_at_mut(input_height * input_width);
        let mut count = 0;
        for image in 0..size.images {
            let rows = sums.chunks_exact_mut(input_width).zip(peaks.chunks_exact_mut(input_width));
            for (row, (sums, peaks)) in rows.enumerate() {
                let values = &input.data[image * input.image_stride + row * input.row_stride..];
                with_simd!(simd => measure_pixels(simd, values, channels, sums, peaks));
            }
            for row in 0..size.rows {
                // The top row of the windows is not needed again, so it takes the totals of their columns.
                let (sums, peaks) = (&mut sums[row * input_width..], &mut peaks[row * input_width..]);
                fold_rows(sums, input_width, |a, b| a + b);
                fold_rows(peaks, input_width, crate::math::max);
                for (x, (sums, peaks)) in sums.windows(3).zip(peaks.windows(3)).take(width).enumerate() {
                    let sum = sums[0] + sums[1] + sums[2];
                    let is_even = peaks.iter().fold(sum < HUGE, |is_even, peak| is_even & (8.0 * peak <= sum));
                    if !is_even {
                        starts[count] = image * input.image_stride + row * input.row_stride + x * channels;
                        pixels[count] = (image * size.rows + row) * width + x;
                        count += 1;
                    }
                }
            }
        }
        Ok(Self { starts: &starts[..count], pixels: &pixels[..count] })
    }

    /// Overwrites their rows of `out` with what the direct method gives, by way of `buffer`.
    fn recompute<W: GemmWeight>(
        &self,
        geometry: &Geometry,
        input: BandInput<'_>,
        weights: &[W],
        epilogue: Epilogue<'_>,
        buffer: &mut [f32],
        mut out: Grid<'_, f32>,
    ) {
        if self.starts.is_empty() {
            return;
        }
        let n = out.columns();
        let sums = &mut buffer[..self.starts.len() * n];
        let gemm = Prepacked {
            config: &float_config(),
            a: Rows { data: input.data, starts: RowStarts::Indirect(self.starts), column_stride: 1 },
            taps: Taps { count: TAPS, len: geometry.channels, start: &|tap| input.tap_offset(geometry, tap) },
            b: weights,
            epilogue: Epilogue { bias: epilogue.bias, ..Epilogue::NONE },
        };
        gemm.compute_serial(Grid::new(sums, n));
        for (&pixel, sums) in self.pixels.iter().zip(sums.chunks_exact(n)) {
            for (filter, (result, &sum)) in out.row(pixel).iter_mut().zip(sums).enumerate() {
                let sum = epilogue.residual.map_or(sum, |residual| sum + residual.get(pixel, filter));
                *result = epilogue.activation.clamp.map_or(sum, |[low, high]| sum.greater(low).lesser(high));
            }
        }
    }
}

/// The sum and the greatest of the sizes of each pixel's channels.
#[inline(always)]
fn measure_pixels<S: Simd>(simd: S, values: &[f32], channels: usize, sums: &mut [f32], peaks: &mut [f32]) {
    for ((pixel, sum), peak) in values.chunks_exact(channels).zip(sums).zip(peaks) {
        let vectors = pixel.chunks_exact(S::LANES);
        let mut lane_sums = simd.splat(0.0);
        if !vectors.remainder().is_empty() {
            lane_sums = simd.abs(simd.read(vectors.remainder()));
        }
        let mut lane_peaks = lane_sums;
        for vector in vectors {
            let sizes = simd.abs(simd.read(vector));
            lane_sums = simd.add(lane_sums, sizes);
            lane_peaks = simd.max(lane_peaks, sizes);
        }
        (*sum, *peak) = (simd.reduce_add(lane_sums), simd.reduce_max(lane_peaks));
    }
}

/// Combines the first three rows of `values` into the first.
#[inline(always)]
fn fold_rows(values: &mut [f32], width: usize, combine: impl Fn(f32, f32) -> f32) {
    let (top, rest) = values.split_at_mut(width);
    for ((top, &middle), &bottom) in top.iter_mut().zip(&*rest).zip(&rest[width..]) {
        *top = combine(combine(*top, middle), bottom);
    }
}
