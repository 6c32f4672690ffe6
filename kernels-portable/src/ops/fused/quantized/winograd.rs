//! 3x3 convolutions of int8 by Winograd's method, for x86-64 processors with no dot product of bytes. It is exact.

use core::array::from_fn;
use core::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};
use rushlight_runtime::internal::{Scratch, Threads};
use rushlight_runtime::{Result, ScratchSize};

use super::im2col::Im2col;
use super::requantize::Requantize;
use crate::gemm::{PACKED_NR, Partition, Sums, even_len, threads_for};
use crate::microkernels::Grid;
use crate::microkernels::integer_gemm::lacks_byte_dot;
use crate::microkernels::winograd::{POINTS, SIDE};
use crate::microkernels::x86::avx2_excess::Excess;
use crate::microkernels::x86::avx2_integer_winograd::*;
use crate::simd::LINE;

/// The most tiles whose inputs are transformed at once. Each such block transforms the filters again.
const MAX_TILES: usize = 60;

/// The vectors in a panel of sums, which fills a cache line.
const PANEL_VECTORS: usize = 2;

/// Whether it beats the GEMM on a convolution of one group.
pub(super) fn pays(im2col: &Im2col<'_>, filters: usize) -> bool {
    let Im2col { y, x, out_size: [height, width], channels, .. } = *im2col;
    let is_3x3 = [y, x].iter().all(|window| (window.taps, window.stride, window.dilation) == (3, 1, 1));
    let suits = channels.is_multiple_of(RUN) && (RUN..=MAX_CHANNELS).contains(&channels) && filters >= PACKED_NR;
    // Transforming a filter costs about as much as multiplying it by six tiles, and a tile as much as 2.5 pixels.
    let tiles = height.div_ceil(2) * width.div_ceil(2);
    is_3x3 && suits && (tiles + 6).saturating_mul(5) < (height * width).saturating_mul(2) && lacks_byte_dot()
}

/// One thread's buffers. Each point of the first two is a line longer than it need be, to spread them over the cache.
struct Buffers<'a> {
    inputs: &'a mut [Vector],
    products: &'a mut [Vector],
    filters: &'a mut [Vector],
    sums: &'a mut [Vector],
    padding: &'a mut [Vector],
    /// For one that was split, with its excess put back.
    panel: &'a mut [Vector],
}

impl<'a> Buffers<'a> {
    fn lengths(im2col: &Im2col<'_>) -> [usize; 6] {
        let ([height, width], channels) = (im2col.out_size, im2col.channels);
        let tiles = MAX_TILES.min(height.div_ceil(2) * width.div_ceil(2));
        let points = |vectors: usize| POINTS * (tiles * vectors + PANEL_VECTORS);
        [
            points(channels / 16),
            points(PANEL_VECTORS),
            SIDE * channels,
            4 * tiles * PANEL_VECTORS,
            channels / 16,
            PACKED_NR * 9 * channels / size_of::<Vector>(),
        ]
    }

    fn bytes(im2col: &Im2col<'_>) -> usize {
        Self::lengths(im2col).iter().sum::<usize>() * size_of::<Vector>()
    }

    fn new(bytes: &'a mut [u8], im2col: &Im2col<'_>) -> Self {
        let mut rest: &mut [Vector] = cast_slice_mut(bytes);
        let [inputs, products, filters, sums, padding, panel] =
            Self::lengths(im2col).map(|len| rest.split_off_mut(..len).expect("there are `Self::bytes`"));
        cast_slice_mut(padding).fill(im2col.zero_point);
        Self { inputs, products, filters, sums, padding, panel }
    }
}

pub(super) fn scratch(threads: Threads<'_>, im2col: &Im2col<'_>) -> ScratchSize {
    let each = Buffers::bytes(im2col);
    ScratchSize::new(each + LINE, each.saturating_mul(threads.count()).saturating_add(LINE))
}

/// `out` has a row for each pixel of every image.
pub(super) fn convolve(
    threads: Threads<'_>,
    mut scratch: Scratch<'_>,
    im2col: &Im2col<'_>,
    panels: &[u8],
    epilogue: &Requantize<'_>,
    out: Grid<'_, i8>,
) -> Result<()> {
    let Im2col { y, x, out_size: [height, width], channels, .. } = *im2col;
    let filters = out.columns();
    let each = Buffers::bytes(im2col);
    let threads = threads_for(threads, 1, [height * width, filters, 4 * channels]);
    let threads = threads.at_most(scratch.remaining().saturating_sub(LINE) / each);
    let memory = scratch.take_aligned(each * threads.count(), LINE)?;

    let excess = Excess::of(panels, filters, 9 * channels);
    let row_unit = width.div_ceil(2);
    let (a_cost, b_cost) = (Partition::FETCH / 4, Partition::FETCH / 4);
    let partition = Partition {
        m: height.div_ceil(2) * row_unit,
        n: filters,
        k: 9 * channels,
        row_unit,
        column_unit: PACKED_NR,
        a_cost,
        b_cost,
    };
    let [tiles, columns] = partition.part_size(threads.count());
    for (index, (_, out)) in out.blocks(height * width, filters).enumerate() {
        let image = Im2col { images: &im2col.images[index * y.size * x.size * channels..], ..*im2col };
        let buffers = memory.chunks_exact_mut(each).map(|bytes| Buffers::new(bytes, im2col));
        let parts = out.blocks(tiles / row_unit * 2 * width, columns);
        threads.for_each_with(buffers, parts, |buffers, ([pixel, first_filter], mut out)| {
            let part = Part { image: &image, panels, excess, epilogue, first_row: pixel / width, first_filter };
            let tiles = (out.rows() / width).div_ceil(2) * row_unit;
            let step = even_len(tiles, MAX_TILES);
            for first in (0..tiles).step_by(step) {
                part.fill(first..tiles.min(first + step), buffers, &mut out);
            }
        });
    }
    Ok(())
}

/// Some rows and filters of one image's output.
struct Part<'a> {
    image: &'a Im2col<'a>,
    panels: &'a [u8],
    excess: Option<Excess<'a>>,
    epilogue: &'a Requantize<'a>,
    first_row: usize,
    first_filter: usize,
}

impl Part<'_> {
    fn fill(&self, tiles: Range<usize>, buffers: &mut Buffers<'_>, out: &mut Grid<'_, i8>) {
        let channels = self.image.channels;
        let (input_stride, product_stride) = (buffers.inputs.len() / POINTS, buffers.products.len() / POINTS);
        for (index, tile) in tiles.clone().enumerate() {
            let pixels = self.pixels(tile, cast_slice(buffers.padding));
            transform_input(&pixels, &mut buffers.inputs[index * channels / 16..], input_stride);
        }
        for column in (0..out.columns()).step_by(PACKED_NR) {
            let mut panel = &self.panels[(self.first_filter + column) * 9 * channels..][..PACKED_NR * 9 * channels];
            if let Some(excess) = self.excess {
                let whole = cast_slice_mut(buffers.panel);
                whole.copy_from_slice(panel);
                excess.restore((self.first_filter + column) / PACKED_NR, whole);
                panel = whole;
            }
            for point in 0..POINTS {
                if point % SIDE == 0 {
                    transform_filters(panel.as_chunks().0, point / SIDE, buffers.filters);
                }
                let filters = &buffers.filters[point % SIDE * channels..][..channels];
                let products = cast_slice_mut(&mut buffers.products[point * product_stride..]);
                multiply_point(&buffers.inputs[point * input_stride..], filters, tiles.len(), products);
            }
            self.write(tiles.clone(), column, buffers, out);
        }
    }

    /// The channels of each pixel under a tile.
    fn pixels<'p>(&'p self, tile: usize, padding: &'p [i8]) -> [&'p [[i8; RUN]]; POINTS] {
        let Im2col { images, y, x, out_size: [_, width], channels, .. } = *self.image;
        let top = self.first_row + tile / width.div_ceil(2) * 2;
        let left = tile % width.div_ceil(2) * 2;
        from_fn(|point| {
            let (row, column) = (y.position(top, point / SIDE), x.position(left, point % SIDE));
            let is_inside = row < y.size && column < x.size;
            let pixel = if is_inside { &images[(row * x.size + column) * channels..] } else { padding };
            pixel[..channels].as_chunks().0
        })
    }

    /// Turns one panel's products into outputs, a row of tiles at a time.
    fn write(&self, tiles: Range<usize>, column: usize, buffers: &mut Buffers<'_>, out: &mut Grid<'_, i8>) {
        let width = self.image.out_size[1];
        let product_stride = buffers.products.len() / POINTS;
        let mut tile = tiles.start;
        while tile < tiles.end {
            let (top, left) = (tile / width.div_ceil(2) * 2, tile % width.div_ceil(2) * 2);
            let count = (width - left).div_ceil(2).min(tiles.end - tile);
            let products = cast_slice(&buffers.products[(tile - tiles.start) * PANEL_VECTORS..]);
            let (upper, lower) = buffers.sums[..4 * count * PANEL_VECTORS].split_at_mut(2 * count * PANEL_VECTORS);
            transform_outputs(products, product_stride, [cast_slice_mut(upper), cast_slice_mut(lower)]);

            for (y, values) in (top..out.rows() / width).zip([upper, lower]) {
                let values = cast_slice(values);
                let sums = Sums { row: 0, column: self.first_filter + column, values, stride: PACKED_NR, a_offset: 0 };
                let pixels = y * width + left..y * width + width.min(left + 2 * count);
                self.epilogue.write(&sums, out.part(pixels, column..column + PACKED_NR));
            }
            tile += count;
        }
    }
}
