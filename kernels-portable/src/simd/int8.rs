//! The inner loops of int8 convolutions. Sums wrap, so their order does not matter.

use super::{IS_LARGE_TARGET, vectorize};

/// The patches that share one pass over a filter.
pub(crate) const PATCHES: usize = 4;

/// The most items of a patch in one pass.
pub(crate) const DEPTH: usize = if IS_LARGE_TARGET { 1024 } else { 64 };

/// Adds to `sums[p][f]` the dot product of the first `len` items of patch `p` and of filter `f`, for `count` filters
/// that are `step` apart in `weights`. It may reorder the patches' items.
#[inline(never)]
pub(crate) fn add_dot_products<const N: usize>(
    patches: &mut [[i16; DEPTH]; PATCHES],
    len: usize,
    weights: &[i8],
    step: usize,
    sums: &mut [[i32; N]; PATCHES],
    count: usize,
) {
    vectorize(
        #[inline(always)]
        move || {
            for filter in 0..count.min(N) {
                let Some(weights) = weights.get(filter * step..filter * step + len) else { return };
                let mut dots = [0i32; PATCHES];
                for at in 0..weights.len().min(DEPTH) {
                    for patch in 0..PATCHES {
                        dots[patch] = dots[patch].wrapping_add(i32::from(patches[patch][at]) * i32::from(weights[at]));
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
pub(crate) struct Tap {
    pub input: usize,
    pub weight: usize,
}

/// Adds `(input + offset) * weight` to each of `sums`, for every tap. Each sum takes the next weight, and the next
/// input too if they are `abreast`.
#[inline(never)]
pub(crate) fn add_taps(taps: &[Tap], input: &[i8], offset: i16, abreast: bool, weights: &[i8], sums: &mut [i32]) {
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
