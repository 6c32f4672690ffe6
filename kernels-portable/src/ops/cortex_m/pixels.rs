//! Sharing an output image among threads, and turning a pixel's sums into int8.

use core::ops::Range;

use rushlight_runtime::internal::ops::cortex_m::{Convolution, Image, Scales};
use rushlight_runtime::{Context, TensorMut};

use crate::parts::fill_rows;
use crate::simd::int8::{CHANNELS, copy_sums, requantize};

/// Some whole pixels of an output.
pub(super) struct Pixels<'a> {
    pub range: Range<usize>,
    image: &'a Image,
    data: &'a mut [i8],
}

impl Pixels<'_> {
    /// Has `make` set `len` channels from `first` on, at most [`CHANNELS`], of the pixel at `place`.
    #[inline(always)]
    pub fn write(&mut self, place: [usize; 3], first: usize, len: usize, make: impl Fn(&mut [i8])) {
        let step = self.image.strides[3].max(1);
        let start = self.image.offset(place) + first * step - self.range.start * self.image.channels();
        let target = self.data.get_mut(start..).unwrap_or_default();
        if step == 1 {
            return make(target.get_mut(..len).unwrap_or_default());
        }
        let values = &mut [0; CHANNELS][..len.min(CHANNELS)];
        make(values);
        target.iter_mut().step_by(step).zip(values).for_each(|(slot, value)| *slot = *value);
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
    let (channels, len) = (image.channels().max(1), out.numel());
    let row_len = if image.is_channels_last() { channels } else { len };
    fill_rows(context.threads(), len.saturating_mul(work), out.elements_mut(), row_len, &|first, data| {
        fill(&mut Pixels { range: first..first + data.len() / channels, image, data });
    });
}

/// Starts the sums of the channels from `first` on.
pub(super) fn start_sums(plan: &Convolution<'_>, first: usize, sums: &mut [i32]) {
    match plan.bias.and_then(|bias| bias.elements().get(first..first + sums.len())) {
        Some(bias) => copy_sums(bias, sums),
        None => sums.fill(0),
    }
}

/// Scales the `sums` of the channels from `first` on, and writes them to the pixel at `place`.
#[inline(never)]
pub(super) fn finish_sums(plan: &Convolution<'_>, sums: &[i32], first: usize, place: [usize; 3], out: &mut Pixels<'_>) {
    out.write(place, first, sums.len(), |values| match plan.scales {
        Scales::Shared(scale) => {
            values.iter_mut().zip(sums).for_each(|(value, &sum)| *value = plan.output.apply(scale.apply(sum)));
        }
        Scales::PerChannel { multipliers, shifts } => {
            let multipliers = multipliers.elements().get(first..).unwrap_or_default();
            requantize(sums, multipliers, shifts.elements().get(first..).unwrap_or_default(), plan.output, values);
        }
    });
}
