//! Depthwise convolution: each pixel lists the taps that fall inside the input, and its channels are summed abreast.

use rushlight_runtime::internal::ops::cortex_m::Convolution;
use rushlight_runtime::{Context, Result, TensorMut};

use super::CHANNELS;
use super::pixels::{fill_pixels, finish_sums, start_sums};
use crate::simd::int8::{TAPS, Tap, add_taps};

pub fn depthwise<const D: u32>(
    context: &mut Context<'_>,
    plan: &Convolution<'_>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    let (channels, step) = (plan.to.channels(), plan.from.strides[3]);
    let multiplier = (channels / plan.groups.max(1)).max(1);
    // A run of output channels reads either a run of input channels, or just one.
    let abreast = multiplier == 1 && step == 1;
    fill_pixels(context, &plan.to, plan.taps[0].count * plan.taps[1].count + 8, out, &|out| {
        let (mut sums, mut taps) = ([0; CHANNELS], [Tap::default(); TAPS]);
        for pixel in out.range.clone() {
            let (place, mut first) = (plan.to.locate(pixel), 0);
            while first < channels {
                let len = if abreast { channels - first } else { multiplier - first % multiplier };
                let sums = &mut sums[..len.min(CHANNELS)];
                start_sums(plan, first, sums);
                sum_window(plan, place, [first / multiplier * step, first], abreast, &mut taps, sums);
                finish_sums(plan, sums, first, place, out);
                first += sums.len();
            }
        }
    });
    Ok(())
}

/// Adds a pixel's window to `sums`, whose first channel is at `starts` in an input pixel and in a tap's weights.
fn sum_window(
    plan: &Convolution<'_>,
    [image, row, column]: [usize; 3],
    starts: [usize; 2],
    abreast: bool,
    taps: &mut [Tap; TAPS],
    sums: &mut [i32],
) {
    let ([down, across], mut count) = (&plan.taps, 0);
    let (input, weights) = (plan.input.elements(), plan.weight.elements());
    for tap_row in 0..down.count {
        let Some(row) = down.source(row, tap_row) else { continue };
        for tap_column in 0..across.count {
            let Some(column) = across.source(column, tap_column) else { continue };
            if count >= TAPS {
                add_taps(taps, input, plan.input_offset as i16, abreast, weights, sums);
                count = 0;
            }
            taps[count] = Tap {
                input: plan.from.offset([image, row, column]) + starts[0],
                weight: (tap_row * across.count + tap_column) * plan.to.channels() + starts[1],
            };
            count += 1;
        }
    }
    add_taps(&taps[..count.min(TAPS)], input, plan.input_offset as i16, abreast, weights, sums);
}
