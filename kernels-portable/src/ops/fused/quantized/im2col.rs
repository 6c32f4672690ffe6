//! The inputs under each window of a convolution, as the rows of a GEMM's A.

use core::ops::Range;

use crate::microkernels::depthwise::Window;
use crate::parts::div_rem;
use crate::simd::vectorize;

/// Runs are copied in pieces of this size, which may go past their end.
const PIECE: usize = 32;

/// One group of the channels of channels-last images.
#[derive(Clone, Copy)]
pub(super) struct Im2col<'a> {
    /// From the group's first channel on.
    pub images: &'a [i8],
    pub y: Window,
    pub x: Window,
    /// The output's height and width.
    pub out_size: [usize; 2],
    /// In all, and in the group.
    pub pixel_len: usize,
    pub channels: usize,
    /// What the padding holds.
    pub zero_point: i8,
}

impl Im2col<'_> {
    /// Whether each window is one whole pixel, so that the images are the rows already.
    pub(super) fn is_identity(&self) -> bool {
        let is_pointwise = |window: Window, outputs: usize| {
            window.taps == 1 && window.stride == 1 && window.padding == 0 && window.size == outputs
        };
        self.channels == self.pixel_len
            && is_pointwise(self.y, self.out_size[0])
            && is_pointwise(self.x, self.out_size[1])
    }

    /// Fills a row of `buffer` for each of these output pixels.
    pub(super) fn gather(&self, pixels: Range<usize>, buffer: &mut [i8]) {
        let Self { images, y, x, out_size: [height, width], pixel_len, channels, zero_point } = *self;
        let row_len = buffer.len() / pixels.len();
        let run_len = x.taps * channels;
        let taps_adjoin = x.dilation == 1 && channels == pixel_len;
        let (rows, mut out_x) = div_rem(pixels.start, width);
        let (mut image, mut out_y) = div_rem(rows, height);
        vectorize(
            #[inline(always)]
            move || {
                for row in 0..pixels.len() {
                    let left = x.position(out_x, 0);
                    let is_one_run = taps_adjoin && left < x.size && x.taps <= x.size - left;
                    for tap_y in 0..y.taps {
                        // Whatever a copy writes past its run, the later runs write again.
                        let target = &mut buffer[row * row_len + tap_y * run_len..];
                        let input_y = y.position(out_y, tap_y);
                        if input_y >= y.size {
                            target[..run_len].fill(zero_point);
                            continue;
                        }
                        let line = &images[(image * y.size + input_y) * x.size * pixel_len..];
                        if is_one_run {
                            copy_run(&line[left * pixel_len..], target, run_len);
                            continue;
                        }
                        for tap_x in 0..x.taps {
                            let input_x = x.position(out_x, tap_x);
                            let target = &mut target[tap_x * channels..];
                            if input_x < x.size {
                                copy_run(&line[input_x * pixel_len..], target, channels);
                            } else {
                                target[..channels].fill(zero_point);
                            }
                        }
                    }
                    out_x += 1;
                    if out_x == width {
                        out_x = 0;
                        (image, out_y) = if out_y + 1 == height { (image + 1, 0) } else { (image, out_y + 1) };
                    }
                }
            },
        );
    }
}

/// Copies `len` values, and perhaps a few more. A short run costs less than the call to `memcpy` would.
#[inline(always)]
fn copy_run(source: &[i8], target: &mut [i8], len: usize) {
    match (source.first_chunk::<PIECE>(), target.first_chunk_mut::<PIECE>()) {
        (Some(source), Some(target)) if len <= PIECE => *target = *source,
        _ => target[..len].copy_from_slice(&source[..len]),
    }
}
