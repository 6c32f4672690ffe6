//! Sums runs of neighbouring elements or rows.

use bytemuck::{Pod, Zeroable};

use super::runs::Cursor;
use super::summand::{LANES, Summand};
use crate::simd::Isa;

/// Sets each element of `out` to the sum of a run of `input`.
///
/// A short run is one load with the lanes past its end cleared, so that no branch depends on its length.
#[inline(always)]
pub(super) fn sum_elements<T: Summand>(isa: impl Isa, mut input: &[T], mut runs: Cursor<'_>, out: &mut [T]) {
    for out in out {
        let (mut sums, mut left) = ([T::Sum::zeroed(); LANES], runs.left);
        while left > LANES
            && let Some((&terms, rest)) = input.split_first_chunk()
        {
            add_to::<T>(&mut sums, T::widen(isa, terms));
            (input, left) = (rest, left - LANES);
        }
        add_to::<T>(&mut sums, T::widen(isa, keep_first(load(input), left)));
        let [a, b, c, d, e, f, g, h] = sums;
        let sum = T::plus(T::plus(T::plus(a, e), T::plus(c, g)), T::plus(T::plus(b, f), T::plus(d, h)));
        [*out, ..] = T::narrow(isa, [sum; LANES]);
        input = input.get(left..).unwrap_or_default();
        runs.next_run();
    }
}

/// Sets each row of `out` to the sum of a run of the rows of `input`, all `len` long.
#[inline(always)]
pub(super) fn sum_rows<T: Summand>(
    isa: impl Isa,
    mut input: &[T],
    len: usize,
    mut runs: Cursor<'_>,
    mut out: &mut [T],
) {
    const WIDE: usize = 4;
    while !out.is_empty() {
        let mut column = 0;
        while isa.has_vectors() && column + WIDE * LANES <= len {
            let sums = sum_wide_columns::<T, WIDE>(isa, input.get(column..).unwrap_or_default(), len, runs.left);
            if let Some(out) = out.get_mut(column..).and_then(|out| out.as_chunks_mut().0.first_chunk_mut()) {
                *out = sums;
            }
            column += WIDE * LANES;
        }
        // The lanes past the end of a row spill into the next one, which is written afterwards.
        while column < len {
            let mut sums = [T::Sum::zeroed(); LANES];
            for row in 0..runs.left {
                add_to::<T>(&mut sums, T::widen(isa, load(input.get(row * len + column..).unwrap_or_default())));
            }
            store(T::narrow(isa, sums), out.get_mut(column..).unwrap_or_default());
            column += LANES;
        }
        input = input.get(runs.left * len..).unwrap_or_default();
        out = out.get_mut(len.max(1)..).unwrap_or_default();
        runs.next_run();
    }
}

#[inline(always)]
fn sum_wide_columns<T: Summand, const N: usize>(
    isa: impl Isa,
    input: &[T],
    len: usize,
    rows: usize,
) -> [[T; LANES]; N] {
    let mut sums = [[T::Sum::zeroed(); LANES]; N];
    for row in 0..rows {
        let Some(terms) = input.get(row * len..).and_then(|row| row.as_chunks().0.first_chunk::<N>()) else { break };
        for (sums, &terms) in sums.iter_mut().zip(terms) {
            add_to::<T>(sums, T::widen(isa, terms));
        }
    }
    let mut narrow = [[T::zeroed(); LANES]; N];
    for (narrow, sums) in narrow.iter_mut().zip(sums) {
        *narrow = T::narrow(isa, sums);
    }
    narrow
}

#[inline(always)]
fn add_to<T: Summand>(sums: &mut [T::Sum; LANES], terms: [T::Sum; LANES]) {
    for lane in 0..LANES {
        sums[lane] = T::plus(sums[lane], terms[lane]);
    }
}

#[inline(always)]
fn keep_first<T: Pod>(mut values: [T; LANES], count: usize) -> [T; LANES] {
    for (lane, value) in (0..).zip(&mut values) {
        *value = if lane < count as i32 { *value } else { T::zeroed() };
    }
    values
}

/// The first values of `input`, padded with zeros.
#[inline(always)]
fn load<T: Pod>(input: &[T]) -> [T; LANES] {
    let padded;
    *match input.first_chunk() {
        Some(values) => values,
        None => {
            padded = pad(input);
            &padded
        }
    }
}

#[cold]
#[inline(never)]
fn pad<T: Pod>(input: &[T]) -> [T; LANES] {
    core::array::from_fn(|lane| input.get(lane).copied().unwrap_or(T::zeroed()))
}

/// Writes as many of `values` as fit.
#[inline(always)]
fn store<T: Pod>(values: [T; LANES], out: &mut [T]) {
    match out.first_chunk_mut() {
        Some(out) => *out = values,
        None => out.iter_mut().zip(values).for_each(|(out, value)| *out = value),
    }
}
