//! Sharing an output image among threads, and turning a pixel's sums into int8.

use core::ops::Range;

use rushlight_runtime::internal::ops::cortex_m::{Convolution, Image, Scales};
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{Context, TensorMut};

use super::fill_rows;
use crate::microkernels::cortex_m::{CHANNELS, copy_sums, requantize, scaled};

/// Some whole pixels of an output.
pub(super) struct Pixels<'a> {
    pub range: Range<usize>,
    image: &'a Image,
    data: &'a mut [i8],
    /// For channels that are not neighbours in the image.
    spare: [i8; CHANNELS],
}

impl Pixels<'_> {
    /// Has `make` set `len` channels from `first` on, at most [`CHANNELS`], of the pixel at `place`.
    #[inline(always)]
    pub fn write(&mut self, place: &[usize; 3], first: usize, len: usize, make: impl FnOnce(&mut [i8])) {
        let step = self.image.strides[3];
        let start = self.image.offset(*place) + first * step - self.range.start * self.image.channels();
        let values = if step == 1 { self.data.get_mut(start..start + len) } else { self.spare.get_mut(..len) };
        make(values.debug_unwrap());
        if step != 1 {
            self.scatter(start, step, len);
        }
    }

    #[inline(never)]
    fn scatter(&mut self, start: usize, step: usize, len: usize) {
        for (channel, &value) in self.spare.iter().take(len).enumerate() {
            self.data.get_mut(start + channel * step).into_iter().for_each(|slot| *slot = value);
        }
    }
}

/// Calls `fill` on parts of `out`, each of whose elements takes about `work` steps.
pub(super) fn fill_pixels(
    context: &Context<'_>,
    image: &Image,
    work: usize,
    out: &mut TensorMut<'_>,
    fill: &(dyn Fn(&mut Pixels<'_>) + Sync),
) {
    let channels = image.channels();
    let len = out.numel();
    let row_len = if image.is_channels_last() { channels } else { len };
    fill_rows(context, len.saturating_mul(work), out.elements_mut(), row_len, |first, data| {
        fill(&mut Pixels { range: first..first + data.len() / channels.max(1), image, data, spare: [0; _] });
    });
}

/// What turns a pixel's products into int8, for each channel.
pub(super) struct Epilogue<'a> {
    plan: &'a Convolution<'a>,
    bias: &'a [i32],
    multipliers: &'a [i32],
    shifts: &'a [i32],
}

impl<'a> Epilogue<'a> {
    pub fn new(plan: &'a Convolution<'a>) -> Self {
        let (multipliers, shifts) = match plan.scales {
            Scales::PerChannel { multipliers, shifts } => (multipliers.elements(), shifts.elements()),
            Scales::Shared(_) => Default::default(),
        };
        Self { plan, bias: plan.bias.map(|bias| bias.elements()).unwrap_or_default(), multipliers, shifts }
    }

    /// Starts the sums of the channels from `first` on.
    pub fn start(&self, first: usize, sums: &mut [i32]) {
        match self.bias.get(first..first + sums.len()) {
            Some(bias) => copy_sums(bias, sums),
            None => sums.fill(0),
        }
    }

    /// Scales the `sums` of the channels from `first` on, and writes them to the pixel at `place`.
    #[inline(never)]
    pub fn finish(&self, sums: &[i32], first: usize, place: &[usize; 3], out: &mut Pixels<'_>) {
        let output = &self.plan.output;
        out.write(place, first, sums.len(), |values| {
            if let (Some(multipliers), Some(shifts @ [_, ..])) =
                (self.multipliers.get(first..), self.shifts.get(first..))
            {
                requantize(sums, multipliers, shifts, output, values);
            } else if let Scales::Shared(scale) = self.plan.scales {
                values.iter_mut().zip(sums).for_each(|(value, &sum)| *value = scaled(sum, scale, output));
            }
        });
    }
}
