//! The inner loops of int8 convolutions. Sums wrap, so their order does not matter.

use rushlight_runtime::IS_SMALL_TARGET;
use rushlight_runtime::internal::ops::cortex_m::{Output, Scale};
use rushlight_runtime::internal::prelude::*;

use crate::simd::vectorize;

/// The rows of im2col that share one pass over a filter.
pub(crate) const MR: usize = 4;

/// The most steps along K in one pass.
pub(crate) const KC: usize = if IS_SMALL_TARGET { 64 } else { 1024 };

/// The output channels whose sums are on the stack at a time.
pub(crate) const CHANNELS: usize = if IS_SMALL_TARGET { 64 } else { 256 };

/// The most taps in one pass.
pub(crate) const TAPS: usize = 40;

/// Widened inputs, aligned for loads of two at a time.
#[repr(C, align(4))]
pub(crate) struct Im2col(pub [[i16; KC]; MR]);

/// Calls `each` with the `slots` in turn, and every `step`-th of `source`.
#[inline(always)]
pub(crate) fn each_strided<T>(slots: &mut [T], source: &[i8], step: usize, each: impl Fn(&mut T, i8)) {
    if step == 1 {
        return slots.iter_mut().zip(source).for_each(|(slot, &value)| each(slot, value));
    }
    let mut at = 0;
    for slot in slots {
        let Some(&value) = source.get(at) else { return };
        each(slot, value);
        at += step;
    }
}

/// Fills `run` with every `step`-th of `source`, plus `offset`.
#[inline(always)]
pub(crate) fn widen(source: &[i8], step: usize, offset: i16, run: &mut [i16]) {
    let done = cfg_select! {
        arm_dsp => if step == 1 { super::arm::dsp::widen(source, offset, run) } else { 0 },
        _ => 0,
    };
    if let (Some(source), Some(run)) = (source.get(done..), run.get_mut(done..)) {
        each_strided(run, source, step, |slot, value| *slot = i16::from(value) + offset);
    }
}

/// Fills `to` from the start of `from`.
#[inline(always)]
pub(crate) fn copy_sums(from: &[i32], to: &mut [i32]) {
    let done = cfg_select! {
        arm_dsp => super::arm::dsp::copy_sums(from, to),
        _ => 0,
    };
    if let (Some(from), Some(to)) = (from.get(done..), to.get_mut(done..)) {
        to.iter_mut().zip(from).for_each(|(to, &from)| *to = from);
    }
}

/// Adds to `sums[p][f]` the dot product of the first `len` items of row `p` and of filter `f`, for `count` filters
/// that are `step` apart in `weights`.
#[inline(never)]
pub(crate) fn add_dot_products(
    im2col: &Im2col,
    len: usize,
    weights: &[i8],
    step: usize,
    sums: &mut [[i32; CHANNELS]; MR],
    count: usize,
) {
    let done = cfg_select! {
        arm_dsp => super::arm::dsp::add_dot_products(im2col, len, weights, step, sums, count),
        _ => 0,
    };
    if done == len {
        return;
    }
    vectorize(
        #[inline(always)]
        move || {
            for filter in 0..count.min(CHANNELS) {
                let Some(weights) = weights.get(filter * step..filter * step + len) else { return };
                let mut dots = [0i32; MR];
                for at in done..weights.len().min(KC) {
                    for (dot, im2col_row) in dots.iter_mut().zip(&im2col.0) {
                        *dot = dot.wrapping_add(i32::from(im2col_row[at]) * i32::from(weights[at]));
                    }
                }
                for (sums, dot) in sums.iter_mut().zip(dots) {
                    sums[filter] = sums[filter].wrapping_add(dot);
                }
            }
        },
    );
}

/// What a depthwise filter reads.
pub(crate) struct DepthwiseOperands<'a> {
    pub input: &'a [i8],
    pub weights: &'a [i8],
    pub offset: i16,
    /// Whether a run of output channels reads a run of input channels, rather than just one.
    pub per_channel: bool,
}

/// Where one tap of a depthwise filter starts in the input and in the weights.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(crate) struct Tap {
    pub input: usize,
    pub weight: usize,
}

/// Adds `(input + offset) * weight` to each of `sums`, for every tap. It may overwrite the taps.
#[inline(never)]
pub(crate) fn add_taps(operands: &DepthwiseOperands<'_>, taps: &mut [Tap], sums: &mut [i32]) {
    let DepthwiseOperands { input, weights, offset, per_channel } = *operands;
    // The DSP loop takes sums in fours, and goes last because it is the one that overwrites.
    let first = if cfg!(arm_dsp) { sums.len() & !3 } else { 0 };
    if let Some(sums @ [_, ..]) = sums.get_mut(first..) {
        let add = |sum: &mut i32, value: i8, weight: i8| {
            *sum = sum.wrapping_add(i32::from(i16::from(value) + offset) * i32::from(weight));
        };
        for tap in &*taps {
            let input = input.get(tap.input + if per_channel { first } else { 0 }..).debug_unwrap();
            let terms = sums.iter_mut().zip(weights.get(tap.weight + first..).debug_unwrap());
            match input {
                &[value, ..] if !per_channel => terms.for_each(|(sum, &weight)| add(sum, value, weight)),
                _ => terms.zip(input).for_each(|((sum, &weight), &value)| add(sum, value, weight)),
            }
        }
    }
    #[cfg(arm_dsp)]
    super::arm::dsp::add_taps(operands, taps, sums);
}

/// One sum as an int8.
#[cfg_attr(not(arm_dsp), inline(always))]
#[cfg_attr(arm_dsp, inline(never))]
pub(crate) fn scaled(sum: i32, scale: Scale, output: &Output) -> i8 {
    output.apply(scale.apply(sum))
}

/// Turns each sum into an int8, with a scale of its own.
#[inline(always)]
pub(crate) fn requantize(sums: &[i32], multipliers: &[i32], shifts: &[i32], output: &Output, values: &mut [i8]) {
    let len = sums.len().min(multipliers.len()).min(shifts.len()).min(values.len());
    let mut at = 0;
    while at < len {
        #[cfg(arm_dsp)]
        {
            at = super::arm::dsp::requantize([sums, multipliers, shifts], output, values, at);
            if at >= len {
                break;
            }
        }
        values[at] = scaled(sums[at], Scale { multiplier: multipliers[at], shift: shifts[at] }, output);
        at += 1;
    }
}
