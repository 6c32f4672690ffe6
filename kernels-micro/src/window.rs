//! A window that slides over channels-last images.

use core::ops::Range;

use crate::{Error, Result};

/// How a window slides along one dim.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Axis {
    pub input_size: usize,
    pub output_size: usize,
    pub taps: usize,
    pub stride: usize,
    pub dilation: usize,
    /// Before the input. What follows it is implied by the output's size.
    pub padding: usize,
}

/// The taps of one output position that are not in the padding.
pub(crate) struct Inside {
    pub taps: Range<usize>,
    /// The input position of the first.
    pub start: usize,
}

impl Axis {
    /// One tap, which reads the output's own position.
    pub const fn pointwise(size: usize) -> Self {
        Self { input_size: size, output_size: size, taps: 1, stride: 1, dilation: 1, padding: 0 }
    }

    #[inline(always)]
    fn span(&self) -> usize {
        self.taps.saturating_sub(1) * self.dilation + 1
    }

    #[inline(always)]
    pub(crate) fn inside(&self, at: usize) -> Inside {
        let origin = at * self.stride;
        if origin >= self.padding && origin - self.padding + self.span() <= self.input_size {
            return Inside { taps: 0..self.taps, start: origin - self.padding };
        }
        self.inside_at_edge(origin)
    }

    #[inline(never)]
    fn inside_at_edge(&self, origin: usize) -> Inside {
        let reaching = |position: usize| position.saturating_sub(origin).div_ceil(self.dilation.max(1));
        let taps = reaching(self.padding)..reaching(self.padding + self.input_size).min(self.taps);
        if taps.is_empty() {
            return Inside { taps: 0..0, start: 0 };
        }
        Inside { start: origin + taps.start * self.dilation - self.padding, taps }
    }

    /// How many output positions have the same taps as the one that is `inside`, from it on. At an edge it says 1.
    #[inline(always)]
    pub(crate) fn run_length(&self, inside: &Inside) -> usize {
        let room = self.input_size.saturating_sub(inside.start + self.span());
        if inside.taps == (0..self.taps) { room / self.stride.max(1) + 1 } else { 1 }
    }
}

/// A batch of images, and the window on them.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Window {
    pub images: usize,
    pub rows: Axis,
    pub columns: Axis,
    /// The input's.
    pub channels: usize,
}

impl Window {
    /// The taps of the whole window.
    #[inline(always)]
    pub fn taps(&self) -> usize {
        self.rows.taps * self.columns.taps
    }

    /// The output's pixels, in all images.
    #[inline(always)]
    pub fn pixels(&self) -> usize {
        self.images * self.rows.output_size * self.columns.output_size
    }

    /// Where the first tap that is inside lies in the input.
    #[inline(always)]
    pub(crate) fn offset(&self, image: usize, rows: &Inside, columns: &Inside) -> usize {
        ((image * self.rows.input_size + rows.start) * self.columns.input_size + columns.start) * self.channels
    }

    /// The input's elements from a tap to the one below it, and to the one beside it.
    #[inline(always)]
    pub(crate) fn tap_strides(&self) -> [usize; 2] {
        let row = self.columns.input_size * self.channels;
        [row.wrapping_mul(self.rows.dilation), self.channels.wrapping_mul(self.columns.dilation)]
    }

    /// Calls `each` on every output pixel's receptive field and its `channels` values.
    #[inline(always)]
    pub(crate) fn each_pixel<T>(
        &self,
        input: &[T],
        mut output: &mut [T],
        channels: usize,
        mut each: impl FnMut(&ReceptiveField<'_, T>, &mut [T]) -> Result,
    ) -> Result {
        let mut pixel = Pixel::default();
        for _ in 0..self.pixels() {
            let (rows, columns) = (self.rows.inside(pixel.row), self.columns.inside(pixel.column));
            let field = ReceptiveField {
                input: input.get(self.offset(pixel.image, &rows, &columns)..).ok_or(Error)?,
                counts: [rows.taps.len(), columns.taps.len()],
                strides: self.tap_strides(),
                first_tap: rows.taps.start * self.columns.taps + columns.taps.start,
                row_taps: self.columns.taps,
            };
            each(&field, output.split_off_mut(..channels).ok_or(Error)?)?;
            pixel.advance(self, 1);
        }
        Ok(())
    }
}

/// The taps of one pixel that are not in the padding.
pub(crate) struct ReceptiveField<'a, T> {
    /// From the first tap on.
    input: &'a [T],
    counts: [usize; 2],
    strides: [usize; 2],
    /// Its place in the whole window, whose rows have `row_taps`.
    first_tap: usize,
    row_taps: usize,
}

impl<T> ReceptiveField<'_, T> {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.counts[0] * self.counts[1]
    }

    /// Calls `each` on each tap's place in the whole window, and `len` of its channels from `first` on.
    #[inline(always)]
    pub fn each_tap(&self, first: usize, len: usize, mut each: impl FnMut(usize, &[T])) -> Result {
        for row in 0..self.counts[0] {
            let mut at = first + row * self.strides[0];
            for column in 0..self.counts[1] {
                each(self.first_tap + row * self.row_taps + column, self.input.get(at..at + len).ok_or(Error)?);
                at = at.wrapping_add(self.strides[1]);
            }
        }
        Ok(())
    }
}

/// An output pixel.
#[derive(Default)]
pub(crate) struct Pixel {
    pub image: usize,
    pub row: usize,
    pub column: usize,
}

impl Pixel {
    /// Moves on by `count` pixels, which must not pass the end of the row.
    #[inline(always)]
    pub fn advance(&mut self, window: &Window, count: usize) {
        self.column += count;
        if self.column >= window.columns.output_size {
            self.column = 0;
            self.row += 1;
            if self.row >= window.rows.output_size {
                self.row = 0;
                self.image += 1;
            }
        }
    }
}
