//! A discrete Fourier transform of any length, in O(n log n).
//!
//! Lengths with small prime factors take Stockham's mixed-radix passes. Any other becomes a convolution of a
//! power-of-two length, by Bluestein's chirp.

use core::f64::consts::TAU;

use rushlight_runtime::internal::Scratch;
use rushlight_runtime::{Complex, Result};

use crate::simd::vectorize;

pub(super) type Number = Complex<f64>;

/// A pass of radix `p` costs `p` for each element, and the chirp costs about this much in all.
const LARGEST_RADIX: usize = 61;

pub(super) struct Transform<'s> {
    len: usize,
    /// `exp(-2πik/n)`, for the length `n` that the passes run on.
    twiddles: &'s [Number],
    /// Both empty unless the length needs the chirp.
    chirp: &'s [Number],
    chirp_spectrum: &'s [Number],
}

/// The most lines that one thread transforms side by side, which makes every inner loop long enough for vectors.
pub(super) const MOST_LANES: usize = 8;

/// One thread's lines, interleaved, and the room to transform them.
pub(super) struct Lines<'s> {
    len: usize,
    pub(super) lanes: usize,
    values: &'s mut [Number],
    spare: &'s mut [Number],
}

impl Lines<'_> {
    /// Sets line `lane` to the values that `read` gives.
    pub(super) fn load(&mut self, lane: usize, read: impl FnOnce(&mut [Number])) {
        read(&mut self.spare[..self.len]);
        self.values
            .chunks_exact_mut(self.lanes)
            .zip(&self.spare[..self.len])
            .for_each(|(row, value)| row[lane] = *value);
    }

    /// The first `count` values of line `lane`.
    pub(super) fn line(&mut self, lane: usize, count: usize) -> &[Number] {
        self.spare[..count]
            .iter_mut()
            .zip(self.values.chunks_exact(self.lanes))
            .for_each(|(value, row)| *value = row[lane]);
        &self.spare[..count]
    }

    fn combine(&mut self, factors: &[Number], with: impl Fn(Number, Number) -> Number) {
        for (row, &factor) in self.values.chunks_exact_mut(self.lanes).zip(factors) {
            row.iter_mut().for_each(|value| *value = with(*value, factor));
        }
    }
}

fn radix(len: usize) -> Option<usize> {
    [4].into_iter().chain(2..=LARGEST_RADIX).find(|radix| len.is_multiple_of(*radix))
}

/// The length that the passes run on.
fn padded(len: usize) -> usize {
    let rest = core::iter::successors(Some(len), |&rest| radix(rest).map(|radix| rest / radix)).last();
    if rest == Some(1) { len } else { len.saturating_mul(2).checked_next_power_of_two().unwrap_or(usize::MAX) }
}

fn turn(numerator: usize, denominator: usize) -> Number {
    let (sin, cos) = libm::sincos(-TAU * (numerator as f64 / denominator as f64));
    // Quarter turns are exact, so that what should be zero is.
    if (4 * (numerator as u64)).is_multiple_of(denominator as u64) {
        Number::new(libm::round(cos), libm::round(sin))
    } else {
        Number::new(cos, sin)
    }
}

impl<'s> Transform<'s> {
    /// The bytes of the tables, and of each of a thread's [`Lines`]. `len` must not be 0.
    pub(super) fn scratch_bytes(len: usize) -> (usize, usize) {
        let table = Scratch::bytes_for::<Number>(padded(len));
        (table.saturating_mul(if padded(len) == len { 1 } else { 3 }), table.saturating_mul(2))
    }

    pub(super) fn new(len: usize, scratch: &mut Scratch<'s>) -> Result<Self> {
        let (size, twiddles) = (padded(len), scratch.take::<Number>(padded(len))?);
        twiddles.iter_mut().enumerate().for_each(|(k, twiddle)| *twiddle = turn(k, size));
        let plain = Self { len, twiddles, chirp: &[], chirp_spectrum: &[] };
        if size == len {
            return Ok(plain);
        }
        let (chirp, spectrum) = (scratch.take::<Number>(len)?, scratch.take::<Number>(size)?);
        let mut spare = scratch.reborrow();
        let mut line = plain.lines(1, &mut spare)?;
        for (k, chirp) in chirp.iter_mut().enumerate() {
            *chirp = turn(((k as u128).pow(2) % (2 * len as u128)) as usize, 2 * len);
            (line.values[k], line.values[(size - k) % size]) = (chirp.conj(), chirp.conj());
        }
        plain.passes(&mut line);
        spectrum.iter_mut().zip(&*line.values).for_each(|(scaled, value)| *scaled = value / size as f64);
        Ok(Self { chirp, chirp_spectrum: spectrum, ..plain })
    }

    /// Room for as many of `wanted` lines as fit, and at least one.
    pub(super) fn lines<'l>(&self, wanted: usize, scratch: &mut Scratch<'l>) -> Result<Lines<'l>> {
        let size = self.twiddles.len();
        let lanes = (scratch.room_for::<Number>() / (2 * size)).min(wanted).clamp(1, MOST_LANES);
        let (values, spare) = scratch.take(2 * size * lanes)?.split_at_mut(size * lanes);
        values.fill(Number::ZERO);
        Ok(Lines { len: self.len, lanes, values, spare })
    }

    pub(super) fn run(&self, lines: &mut Lines<'_>) {
        if self.chirp.is_empty() {
            return self.passes(lines);
        }
        lines.values[self.len * lines.lanes..].fill(Number::ZERO);
        lines.combine(self.chirp, |value, chirp| value * chirp);
        self.passes(lines);
        // Conjugating before and after makes the forward passes an inverse transform.
        lines.combine(self.chirp_spectrum, |value, factor| (value * factor).conj());
        self.passes(lines);
        lines.combine(self.chirp, |value, chirp| value.conj() * chirp);
    }

    /// Each pass splits every run into `radix` interleaved ones, so the result ends in order with no bit reversal.
    #[inline(never)]
    fn passes(&self, lines: &mut Lines<'_>) {
        let (size, mut runs) = (self.twiddles.len(), 1);
        while let Some(radix) = radix(size / runs) {
            let (from, width, part) = (&*lines.values, runs * lines.lanes, size / radix);
            for (position, to) in lines.spare.chunks_exact_mut(radix * width).enumerate() {
                let inputs = |input: usize| &from[position * width + input * part * lines.lanes..][..width];
                let twiddle = |output: usize| self.twiddles[position * output * runs];
                let root = |turns: usize| self.twiddles[turns % radix * part];
                match radix {
                    2 => butterflies(
                        inputs,
                        twiddle,
                        to,
                        #[inline(always)]
                        |[a, b]| [a + b, a - b],
                    ),
                    4 => butterflies(inputs, twiddle, to, four_point),
                    5 => {
                        let roots = [root(1), root(2)];
                        butterflies(
                            inputs,
                            twiddle,
                            to,
                            #[inline(always)]
                            |values| five_point(values, roots),
                        );
                    }
                    _ => {
                        for (output, to) in to.chunks_exact_mut(width).enumerate() {
                            to.copy_from_slice(inputs(0));
                            for (values, root) in (1..radix).map(|input| (inputs(input), root(input * output))) {
                                to.iter_mut().zip(values).for_each(|(sum, value)| *sum += value * root);
                            }
                            to.iter_mut().for_each(|sum| *sum *= twiddle(output));
                        }
                    }
                }
            }
            core::mem::swap(&mut lines.values, &mut lines.spare);
            runs *= radix;
        }
    }
}

/// Puts each column of the `N` inputs through `transform`, and its twiddled results in the `N` rows of `to`.
#[inline(always)]
fn butterflies<'v, const N: usize>(
    inputs: impl Fn(usize) -> &'v [Number],
    twiddle: impl Fn(usize) -> Number,
    to: &mut [Number],
    transform: impl Fn([Number; N]) -> [Number; N],
) {
    let (width, twiddles) = (to.len() / N, core::array::from_fn::<_, N, _>(twiddle));
    let inputs: [&[Number]; N] = core::array::from_fn(inputs);
    vectorize(
        #[inline(always)]
        || {
            for column in 0..width {
                let mut values = [Number::ZERO; N];
                for row in 0..N {
                    values[row] = inputs[row][column];
                }
                let results = transform(values);
                to[column] = results[0];
                for row in 1..N {
                    to[row * width + column] = results[row] * twiddles[row];
                }
            }
        },
    );
}

#[inline(always)]
fn times_i(value: Number) -> Number {
    Number::new(-value.im, value.re)
}

#[inline(always)]
fn four_point([a, b, c, d]: [Number; 4]) -> [Number; 4] {
    let (even, odd, gap, turned) = (a + c, b + d, a - c, times_i(d - b));
    [even + odd, gap + turned, even - odd, gap - turned]
}

/// The roots come in conjugate pairs, so sums meet only their real parts and differences their imaginary ones.
#[inline(always)]
fn five_point([a, b, c, d, e]: [Number; 5], [one, two]: [Number; 2]) -> [Number; 5] {
    let (outer, inner, outer_gap, inner_gap) = (b + e, c + d, b - e, c - d);
    let (near, near_turn) = (a + outer * one.re + inner * two.re, times_i(outer_gap * one.im + inner_gap * two.im));
    let (far, far_turn) = (a + outer * two.re + inner * one.re, times_i(outer_gap * two.im - inner_gap * one.im));
    [a + outer + inner, near + near_turn, far + far_turn, far - far_turn, near - near_turn]
}
