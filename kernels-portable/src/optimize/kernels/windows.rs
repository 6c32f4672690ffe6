//! The input under each output pixel of a channels-last float32 image, as the left factor of a product.

use core::ops::Range;

use crate::gemm::{Left, View};
use crate::ops::convolution::Axis;
use crate::parts::div_rem;
use crate::simd::{Isa, wide};

/// A row for each pixel, which runs through one group's channels fastest.
#[derive(Clone, Copy)]
pub(super) struct Windows<'a> {
    /// Down and across.
    pub axes: [Axis; 2],
    /// The image, from the group's first channel on.
    pub input: &'a [f32],
    /// The channels of the group, and of the image.
    pub channels: usize,
    pub pixel_len: usize,
}

impl Left<f32> for Windows<'_> {
    fn view(&self) -> Option<View<'_, f32>> {
        let is_pointwise =
            |axis: &Axis| axis.taps == 1 && axis.step == 1 && axis.origin == 0 && axis.outputs == axis.size;
        self.axes.iter().all(is_pointwise).then_some(View { data: self.input, down: self.pixel_len, across: 1 })
    }

    fn read(&self, pixel: usize, first: usize, values: &mut [f32]) {
        self.read_rows(pixel..pixel + 1, first..first + values.len(), values);
    }

    fn read_rows(&self, pixels: Range<usize>, terms: Range<usize>, buffer: &mut [f32]) {
        let (Self { axes: [y, x], input, channels, pixel_len }, Some(isa)) = (*self, wide()) else { return };
        let taps_adjoin = x.tap_step == 1 && channels == pixel_len;
        // Most windows touch no padding, and are then a run for each row of taps.
        let (run, row_step) = (x.taps * channels, y.tap_step.wrapping_mul(x.size * pixel_len));
        let is_whole = taps_adjoin && terms.len() == y.taps * run;
        let clear = [y, x].map(|axis| axis.size.saturating_sub(axis.taps.wrapping_sub(1).wrapping_mul(axis.tap_step)));
        let (first_tap, first_channel) = div_rem(terms.start, channels);
        let (first_row, first_column) = div_rem(first_tap, x.taps);
        let (mut down, mut across) = div_rem(pixels.start, x.outputs);
        isa.run(
            #[inline(always)]
            |isa| {
                let mut filled = 0;
                for _ in pixels {
                    let (mut row, mut column, mut channel) = (first_row, first_column, first_channel);
                    let end = filled + terms.len();
                    let (top, left) = (y.position(down, 0), x.position(across, 0));
                    if is_whole && top < clear[0] && left < clear[1] {
                        let mut at = (top * x.size + left) * pixel_len;
                        while filled < end {
                            copy_at_least(isa, run, &input[at..], &mut buffer[filled..]);
                            (at, filled) = (at.wrapping_add(row_step), filled + run);
                        }
                    }
                    while filled < end {
                        let (line, side) = (y.position(down, row), x.position(across, column));
                        let is_inside = line < y.size && side < x.size;
                        let taps = if is_inside && taps_adjoin { (x.taps - column).min(x.size - side) } else { 1 };
                        let len = (taps * channels - channel).min(end - filled);
                        match is_inside {
                            true => {
                                let source = &input[(line * x.size + side) * pixel_len + channel..];
                                copy_at_least(isa, len, source, &mut buffer[filled..]);
                            }
                            false => buffer[filled..filled + len].fill(0.0),
                        }
                        (filled, channel) = (filled + len, 0);
                        (row, column) = if column + taps == x.taps { (row + 1, 0) } else { (row, column + taps) };
                    }
                    (down, across) = if across + 1 == x.outputs { (down + 1, 0) } else { (down, across + 1) };
                }
            },
        );
    }
}

/// Copies whole cache lines' worth where there is room, since most runs are too short to repay a call.
#[inline(always)]
fn copy_at_least(isa: impl Isa, len: usize, source: &[f32], target: &mut [f32]) {
    let padded = len.next_multiple_of(16);
    match (source.get(..padded), target.get_mut(..padded)) {
        (Some(source), Some(target)) => {
            for (to, &from) in target.as_chunks_mut::<16>().0.iter_mut().zip(source.as_chunks().0) {
                *to = isa.pin(from);
            }
        }
        _ => target[..len].copy_from_slice(&source[..len]),
    }
}
