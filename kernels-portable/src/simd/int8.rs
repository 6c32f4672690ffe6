//! The inner loops of int8 convolutions. Sums wrap, so their order does not matter.

use rushlight_runtime::internal::ops::cortex_m::{Output, Scale};

use super::{IS_LARGE_TARGET, vectorize};

/// The patches that share one pass over a filter.
pub(crate) const PATCHES: usize = 4;

/// The most items of a patch in one pass.
pub(crate) const DEPTH: usize = if IS_LARGE_TARGET { 1024 } else { 64 };

/// The output channels whose sums are on the stack at a time.
pub(crate) const CHANNELS: usize = if IS_LARGE_TARGET { 256 } else { 64 };

/// The most taps in one pass.
pub(crate) const TAPS: usize = 40;

/// Widened inputs, aligned for loads of two at a time.
#[repr(C, align(4))]
pub(crate) struct Patches(pub [[i16; DEPTH]; PATCHES]);

/// Fills `to` from the start of `from`.
#[inline(always)]
pub(crate) fn copy_sums(from: &[i32], to: &mut [i32]) {
    let done = cfg_select! {
        arm_dsp => super::dsp::copy_sums(from, to),
        _ => 0,
    };
    if let (Some(from), Some(to @ [_, ..])) = (from.get(done..to.len()), to.get_mut(done..)) {
        to.copy_from_slice(from);
    }
}

/// Adds to `sums[p][f]` the dot product of the first `len` items of patch `p` and of filter `f`, for `count` filters
/// that are `step` apart in `weights`.
#[inline(never)]
pub(crate) fn add_dot_products(
    patches: &Patches,
    len: usize,
    weights: &[i8],
    step: usize,
    sums: &mut [[i32; CHANNELS]; PATCHES],
    count: usize,
) {
    let done = cfg_select! {
        arm_dsp => super::dsp::add_dot_products(patches, len, weights, step, sums, count),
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
                let mut dots = [0i32; PATCHES];
                for (at, &weight) in (done..DEPTH).zip(weights.get(done..).unwrap_or_default()) {
                    for (dot, patch) in dots.iter_mut().zip(&patches.0) {
                        *dot = dot.wrapping_add(i32::from(patch[at]) * i32::from(weight));
                    }
                }
                for (sums, dot) in sums.iter_mut().zip(dots) {
                    sums[filter] = sums[filter].wrapping_add(dot);
                }
            }
        },
    );
}

/// Where one tap of a depthwise filter starts in the input and in the weights.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(crate) struct Tap {
    pub input: usize,
    pub weight: usize,
}

/// Adds `(input + offset) * weight` to each of `sums`, for every tap. Each sum takes the next weight, and the next
/// input too if they are `abreast`.
#[inline(never)]
pub(crate) fn add_taps(taps: &[Tap], input: &[i8], offset: i16, abreast: bool, weights: &[i8], sums: &mut [i32]) {
    let done = cfg_select! {
        arm_dsp => super::dsp::add_taps(taps, input, offset, abreast, weights, sums),
        _ => 0,
    };
    let Some(sums @ [_, ..]) = sums.get_mut(done..) else { return };
    let input = input.get(if abreast { done } else { 0 }..).unwrap_or_default();
    let weights = weights.get(done..).unwrap_or_default();
    let add = |sum: &mut i32, value: i8, weight: i8| {
        *sum = sum.wrapping_add(i32::from(i16::from(value) + offset) * i32::from(weight));
    };
    for tap in taps {
        let (Some(input @ &[first, ..]), Some(weights)) = (input.get(tap.input..), weights.get(tap.weight..)) else {
            return;
        };
        let terms = sums.iter_mut().zip(weights);
        match abreast {
            true => terms.zip(input).for_each(|((sum, &weight), &value)| add(sum, value, weight)),
            false => terms.for_each(|(sum, &weight)| add(sum, first, weight)),
        }
    }
}

/// Turns each sum into an int8, with a scale of its own.
#[inline(always)]
pub(crate) fn requantize(sums: &[i32], multipliers: &[i32], shifts: &[i32], output: Output, values: &mut [i8]) {
    let (len, mut at) = (sums.len().min(multipliers.len()).min(shifts.len()).min(values.len()), 0);
    while at < len {
        #[cfg(arm_dsp)]
        {
            at += super::dsp::requantize(&sums[at..], &multipliers[at..], &shifts[at..], output, &mut values[at..]);
            if at >= len {
                break;
            }
        }
        values[at] = output.apply(Scale { multiplier: multipliers[at], shift: shifts[at] }.apply(sums[at]));
        at += 1;
    }
}
