//! Depthwise convolution: each pixel lists the taps that fall inside the input, and its channels are summed side by side.

use rushlight_runtime::internal::ops::cortex_m::Convolution;
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{Context, Result, TensorMut};

use super::pixels::{Epilogue, fill_pixels};
use crate::microkernels::cortex_m::{CHANNELS, DepthwiseOperands, TAPS, Tap, add_taps};
use crate::parts::div_rem;

pub fn depthwise<const D: u32>(
    context: &mut Context<'_>,
    plan: &Convolution<'_>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    let channels = plan.to.channels();
    let step = plan.from.strides[3];
    let multiplier = channels / plan.groups.max(1);
    let operands = &DepthwiseOperands {
        input: plan.input.elements(),
        weights: plan.weight.elements(),
        offset: plan.input_offset as i16,
        per_channel: multiplier == 1 && step == 1,
    };
    fill_pixels(context, &plan.to, plan.taps[0].count * plan.taps[1].count + 8, out, &|out| {
        let epilogue = Epilogue::new(plan);
        let mut sums = [0; CHANNELS];
        let mut taps = [Tap::default(); TAPS];
        for pixel in out.range.clone() {
            let place = &plan.to.locate(pixel);
            let mut first = 0;
            while first < channels {
                let (source, done) = div_rem(first, multiplier);
                let len = if operands.per_channel { channels - first } else { multiplier - done };
                let Some(sums) = sums.get_mut(..len.clamp(1, CHANNELS)) else { return };
                epilogue.start(first, sums);
                sum_window(plan, operands, place, [source * step, first], &mut taps, sums);
                epilogue.finish(sums, first, place, out);
                first += sums.len();
            }
        }
    });
    Ok(())
}

/// Adds a pixel's window to `sums`, whose first channel is at `starts` in an input pixel and in a tap's weights.
#[cfg_attr(target_os = "none", inline(never))]
fn sum_window(
    plan: &Convolution<'_>,
    operands: &DepthwiseOperands<'_>,
    &[image, row, column]: &[usize; 3],
    starts: [usize; 2],
    taps: &mut [Tap; TAPS],
    sums: &mut [i32],
) {
    let ([y_taps, x_taps], [_, row_step, column_step, _]) = (&plan.taps, plan.from.strides);
    let ((rows, top), (columns, left)) = (y_taps.inside(row), x_taps.inside(column));
    let channels = plan.to.channels();
    let mut count = 0;
    // These step past the window's end, where they may wrap.
    let (row_step, column_step) = (row_step.wrapping_mul(y_taps.dilation), column_step.wrapping_mul(x_taps.dilation));
    let mut row_start = plan.from.offset([image, top, left]) + starts[0];
    for tap_row in rows {
        let mut tap = Tap { input: row_start, weight: (tap_row * x_taps.count + columns.start) * channels + starts[1] };
        for _ in columns.clone() {
            if count >= TAPS {
                add_taps(operands, taps, sums);
                count = 0;
            }
            (taps[count], count) = (tap, count + 1);
            tap = Tap { input: tap.input.wrapping_add(column_step), weight: tap.weight + channels };
        }
        row_start = row_start.wrapping_add(row_step);
    }
    add_taps(operands, taps.get_mut(..count).debug_unwrap(), sums);
}
