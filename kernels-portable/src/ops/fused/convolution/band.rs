//! Bands of output rows, each with the input that it reads. Where that reaches the padding it is copied, with its
//! zeros, so that no loop has a case for the edges.

use core::ops::Range;

use rushlight_runtime::Result;
use rushlight_runtime::internal::{Scratch, Threads};

use crate::gemm::even_len;
use crate::microkernels::Grid;
use crate::ops::convolution::{Axis, Correlation};

/// How the windows move along one dim.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    pub size: usize,
    pub outputs: usize,
    pub taps: usize,
    pub stride: usize,
    dilation: usize,
    /// Where the first output's window starts. It is negative in the padding.
    start: isize,
    /// Whether the first tap is at the far end of the window, as in a transposed convolution.
    is_flipped: bool,
}

impl Extent {
    fn of(axis: &Axis) -> Self {
        let tap_step = axis.tap_step.cast_signed();
        let last_tap = if tap_step < 0 { axis.taps.saturating_sub(1) } else { 0 };
        Self {
            size: axis.size,
            outputs: axis.outputs,
            taps: axis.taps,
            stride: axis.step,
            dilation: tap_step.unsigned_abs(),
            start: axis.position(0, last_tap).cast_signed(),
            is_flipped: tap_step < 0,
        }
    }

    /// The inputs, padding included, that this many outputs read.
    pub(super) fn span(&self, outputs: usize) -> usize {
        let window = self.taps.saturating_sub(1) * self.dilation + 1;
        (outputs - 1).saturating_mul(self.stride).saturating_add(window)
    }

    /// From the start of a window.
    pub(super) fn tap_offset(&self, tap: usize) -> usize {
        self.dilation * if self.is_flipped { self.taps - 1 - tap } else { tap }
    }

    /// Where the window of `output` starts.
    fn window_start(&self, output: usize) -> isize {
        self.start + (output * self.stride).cast_signed()
    }

    fn is_inside(&self, start: isize, span: usize) -> bool {
        start >= 0 && span <= self.size.saturating_sub(start.cast_unsigned())
    }

    /// Whether each output reads the input at the same position, and nothing else.
    pub(super) fn is_pointwise(&self) -> bool {
        self.taps == 1 && self.start == 0 && self.outputs == self.size && (self.stride == 1 || self.size == 1)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Geometry {
    pub images: usize,
    pub groups: usize,
    /// In each group.
    pub channels: usize,
    pub filters: usize,
    pub y: Extent,
    pub x: Extent,
}

impl Geometry {
    pub(super) fn of(correlation: &Correlation) -> Self {
        let Correlation { images, groups, channels, filters, axes: [_, y, x], .. } = *correlation;
        let (y, x) = (Extent::of(&y), Extent::of(&x));
        // A single row lies as a single column does, and that can be cut into bands.
        let (y, x) = if y.size == 1 && y.is_pointwise() { (x, y) } else { (y, x) };
        Self { images, groups, channels, filters, y, x }
    }

    /// The floats in a pixel of the input.
    pub(super) fn pixel_len(&self) -> usize {
        self.groups * self.channels
    }

    pub(super) fn k(&self) -> usize {
        self.y.taps * self.x.taps * self.channels
    }

    /// The output pixels of all the images.
    pub(super) fn pixels(&self) -> usize {
        self.images * self.y.outputs * self.x.outputs
    }
}

type FillBand<'a> = &'a (dyn Fn(&Band, Scratch<'_>, Grid<'_, f32>) -> Result<()> + Sync);

/// The most that a band has: some rows of one image, or several whole images.
#[derive(Clone, Copy)]
pub(super) struct BandSize {
    pub images: usize,
    pub rows: usize,
    /// The rows and the width are padded to a multiple of this.
    pub tile: usize,
}

impl BandSize {
    /// Even bands of at most `rows`, counted through the images, unless that is less than a `tile`.
    pub(super) fn new(geometry: &Geometry, rows: usize, tile: usize) -> Self {
        let height = geometry.y.outputs;
        if rows >= height {
            return Self { images: even_len(geometry.images, rows / height), rows: height, tile };
        }
        Self { images: 1, rows: (even_len(height.div_ceil(tile), rows / tile) * tile).min(height), tile }
    }

    pub(super) fn pixels(&self, geometry: &Geometry) -> usize {
        self.images * self.rows * geometry.x.outputs
    }

    /// The height and width of the input for each image.
    pub(super) fn spans(&self, geometry: &Geometry) -> [usize; 2] {
        let width = geometry.x.outputs.next_multiple_of(self.tile);
        [geometry.y.span(self.rows.next_multiple_of(self.tile)), geometry.x.span(width)]
    }

    /// The floats that [`Band::input`] may need.
    pub(super) fn padded_len(&self, geometry: &Geometry) -> usize {
        let [height, width] = self.spans(geometry);
        [height, width, geometry.pixel_len()].into_iter().fold(self.images, usize::saturating_mul)
    }

    /// Calls `fill` on each band of `out`, cut into ranges of `columns`.
    pub(super) fn share(
        self,
        geometry: &Geometry,
        columns: usize,
        threads: Threads<'_>,
        scratch: Scratch<'_>,
        out: &mut [f32],
        fill: FillBand<'_>,
    ) -> Result<()> {
        let (height, width) = (geometry.y.outputs, geometry.x.outputs);
        let all_columns = geometry.groups * geometry.filters;
        let images = Grid::new(out, all_columns).blocks(self.images * height * width, all_columns);
        let parts = images.flat_map(move |([first_pixel, _], images)| {
            let blocks = images.blocks(self.pixels(geometry), columns);
            blocks.map(move |([pixel, first_column], out)| (first_pixel + pixel, first_column, out))
        });
        threads.try_for_each_with(scratch.split(threads.count()), parts, |scratch, (first_pixel, first_column, out)| {
            let first_row = first_pixel / width;
            let rows = out.rows() / width;
            let size = Self { images: rows.div_ceil(height), rows: rows.min(height), ..self };
            let band = Band {
                size,
                first_image: first_row / height,
                first_row: first_row % height,
                first_pixel,
                first_column,
            };
            fill(&band, scratch.reborrow(), out)
        })
    }
}

pub(super) struct Band {
    pub size: BandSize,
    first_image: usize,
    first_row: usize,
    /// Its corner in the output, as a matrix with a row for each pixel.
    pub first_pixel: usize,
    pub first_column: usize,
}

/// The input of a band, from the start of its first window on.
#[derive(Clone, Copy)]
pub(super) struct BandInput<'a> {
    pub data: &'a [f32],
    pub image_stride: usize,
    pub row_stride: usize,
}

impl Band {
    /// In place if it can be, and else in `buffer`.
    pub(super) fn input<'a>(&self, geometry: &Geometry, input: &'a [f32], buffer: &'a mut [f32]) -> BandInput<'a> {
        let Geometry { y, x, .. } = geometry;
        let pixel_len = geometry.pixel_len();
        let [height, width] = self.size.spans(geometry);
        let (top, left) = (y.window_start(self.first_row), x.window_start(0));
        let row_stride = x.size * pixel_len;
        let image_stride = y.size * row_stride;
        let images = &input[self.first_image * image_stride..];
        if y.is_inside(top, height) && x.is_inside(left, width) {
            let start = top.cast_unsigned() * row_stride + left.cast_unsigned() * pixel_len;
            return BandInput { data: &images[start..], image_stride, row_stride };
        }

        let columns = overlap(left, width, x.size);
        let first_column = left.clamp(0, x.size.cast_signed()).cast_unsigned();
        let padded_row_len = width * pixel_len;
        let padded_images = buffer.chunks_exact_mut(height * padded_row_len).take(self.size.images);
        for (image, padded) in padded_images.enumerate() {
            for (row, target) in (top..).zip(padded.chunks_exact_mut(padded_row_len)) {
                if !y.is_inside(row, 1) {
                    target.fill(0.0);
                    continue;
                }
                let start = image * image_stride + row.cast_unsigned() * row_stride + first_column * pixel_len;
                let (before, rest) = target.split_at_mut(columns.start * pixel_len);
                let (inside, after) = rest.split_at_mut(columns.len() * pixel_len);
                before.fill(0.0);
                inside.copy_from_slice(&images[start..][..inside.len()]);
                after.fill(0.0);
            }
        }
        BandInput { data: buffer, image_stride: height * padded_row_len, row_stride: padded_row_len }
    }
}

impl BandInput<'_> {
    /// Where a tap is from the start of its window. Taps are counted row by row.
    pub(super) fn tap_offset(&self, geometry: &Geometry, tap: usize) -> usize {
        let (y, x) = crate::parts::div_rem(tap, geometry.x.taps);
        geometry.y.tap_offset(y) * self.row_stride + geometry.x.tap_offset(x) * geometry.pixel_len()
    }
}

/// Which of `len` positions from `start` on are inside an input of `size`.
fn overlap(start: isize, len: usize, size: usize) -> Range<usize> {
    let place = |position: isize| position.saturating_sub(start).clamp(0, len.cast_signed()).cast_unsigned();
    place(0)..place(size.cast_signed())
}
