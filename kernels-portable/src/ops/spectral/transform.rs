//! A discrete Fourier transform of any length, in O(n log n).
//!
//! Lengths with small prime factors take Stockham's mixed-radix passes. Any other becomes a convolution of a
//! power-of-two length, by Bluestein's chirp.

use core::f64::consts::TAU;

use rushlight_runtime::Result;
use rushlight_runtime::internal::Scratch;

use super::lanes::{Lanes, Number, Stored};
use crate::cast::elements_mut;
use crate::simd::{LINE, vectorize};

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

/// One thread's lines, and the room to transform them.
pub(super) struct Lines<'s> {
    pub values: &'s mut [Stored],
    pub spare: &'s mut [Stored],
}

impl Lines<'_> {
    fn combine(&mut self, factors: &[Number], with: impl Fn(Lanes, Number) -> Lanes) {
        self.values.iter_mut().zip(factors).for_each(|(value, &factor)| *value = with(Lanes(*value), factor).0);
    }
}

fn radix(len: usize) -> Option<usize> {
    [4].into_iter().chain(2..=LARGEST_RADIX).find(|radix| len.is_multiple_of(*radix))
}

/// The length that the passes run on.
fn padded(len: usize) -> usize {
    let rest = core::iter::successors(Some(len), |&rest| radix(rest).map(|radix| rest / radix)).last();
    if rest == Some(1) { len } else { chirp_len(len) }
}

fn chirp_len(len: usize) -> usize {
    len.saturating_mul(2).checked_next_power_of_two().unwrap_or(usize::MAX)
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

/// Fills `roots` with `exp(-2πik/len)`, by symmetry where it can.
pub(super) fn fill_roots(roots: &mut [Number], len: usize) {
    for k in 0..roots.len() {
        roots[k] = match k {
            _ if k > len / 2 => roots[len - k].conj(),
            _ if k > len / 4 && len.is_multiple_of(2) => -roots[len / 2 - k].conj(),
            _ if k > len / 8 && len.is_multiple_of(4) => Number::new(-roots[len / 4 - k].im, -roots[len / 4 - k].re),
            _ => turn(k, len),
        };
    }
}

impl<'s> Transform<'s> {
    /// The bytes of the tables, and of a thread's [`Lines`]. `len` must not be 0.
    /// If `len` is only a bound, a shorter line may need the chirp where this one does not.
    pub(super) fn scratch_bytes(len: usize, is_bound: bool) -> (usize, usize) {
        let size = if is_bound && len > LARGEST_RADIX { chirp_len(len) } else { padded(len) };
        let table = Scratch::bytes_for::<Number>(size);
        let lines = Scratch::bytes_for::<[Stored; 2]>(size).saturating_add(LINE);
        (table.saturating_mul(if size == len { 1 } else { 3 }), lines)
    }

    pub(super) fn new(len: usize, scratch: &mut Scratch<'s>) -> Result<Self> {
        let (size, twiddles) = (padded(len), scratch.take::<Number>(padded(len))?);
        fill_roots(twiddles, size);
        let plain = Self { len, twiddles, chirp: &[], chirp_spectrum: &[] };
        if size == len {
            return Ok(plain);
        }
        let (chirp, spectrum) = (scratch.take::<Number>(len)?, scratch.take::<Number>(size)?);
        let mut spare = scratch.reborrow();
        let mut line = plain.lines(&mut spare)?;
        for (k, chirp) in chirp.iter_mut().enumerate() {
            *chirp = turn(((k as u128).pow(2) % (2 * len as u128)) as usize, 2 * len);
            for at in [k, (size - k) % size] {
                (line.values[at][0][0], line.values[at][1][0]) = (chirp.re, -chirp.im);
            }
        }
        plain.passes(&mut line);
        spectrum
            .iter_mut()
            .zip(&*line.values)
            .for_each(|(scaled, value)| *scaled = Lanes::lane(value, 0) / size as f64);
        Ok(Self { chirp, chirp_spectrum: spectrum, ..plain })
    }

    pub(super) fn lines<'l>(&self, scratch: &mut Scratch<'l>) -> Result<Lines<'l>> {
        let bytes = scratch.take_aligned(self.twiddles.len().saturating_mul(size_of::<[Stored; 2]>()), LINE)?;
        let (values, spare) = elements_mut::<Stored>(bytes).split_at_mut(self.twiddles.len());
        values.fill(Lanes::ZERO.0);
        Ok(Lines { values, spare })
    }

    pub(super) fn run(&self, lines: &mut Lines<'_>) {
        if self.chirp.is_empty() {
            return self.passes(lines);
        }
        lines.values[self.len..].fill(Lanes::ZERO.0);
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
            let pass = Pass { from: lines.values, twiddles: self.twiddles, runs };
            let root = |turns: usize| self.twiddles[turns * (size / radix)];
            match radix {
                2 => pass.butterflies(
                    lines.spare,
                    #[inline(always)]
                    |[a, b]| [a + b, a - b],
                ),
                4 => pass.butterflies(lines.spare, four_point),
                5 => {
                    let roots = [root(1), root(2)];
                    pass.butterflies(
                        lines.spare,
                        #[inline(always)]
                        |values| five_point(values, roots),
                    );
                }
                _ => pass.sums(lines.spare, radix),
            }
            core::mem::swap(&mut lines.values, &mut lines.spare);
            runs *= radix;
        }
    }
}

#[derive(Clone, Copy)]
struct Pass<'a> {
    from: &'a [Stored],
    twiddles: &'a [Number],
    runs: usize,
}

impl Pass<'_> {
    /// Puts the elements that are an `N`th of the line apart through `transform`, and twiddles the results.
    #[inline(always)]
    fn butterflies<const N: usize>(self, to: &mut [Stored], transform: impl Fn([Lanes; N]) -> [Lanes; N]) {
        let (Self { from, twiddles, runs }, part) = (self, self.from.len() / N);
        vectorize(
            #[inline(always)]
            move || {
                for (first, to) in (0..).step_by(runs).zip(to.chunks_exact_mut(N * runs)) {
                    for run in 0..runs {
                        let mut values = [Lanes::ZERO; N];
                        for (row, value) in values.iter_mut().enumerate() {
                            *value = Lanes(from[row * part + first + run]);
                        }
                        let results = transform(values);
                        to[run] = results[0].0;
                        for row in 1..N {
                            to[row * runs + run] = (results[row] * twiddles[first * row]).0;
                        }
                    }
                }
            },
        );
    }

    /// The same for any radix, by the transform's definition.
    fn sums(self, to: &mut [Stored], radix: usize) {
        let (Self { from, twiddles, runs }, part) = (self, self.from.len() / radix);
        vectorize(
            #[inline(always)]
            move || {
                for (first, to) in (0..).step_by(runs).zip(to.chunks_exact_mut(radix * runs)) {
                    for (row, to) in to.chunks_exact_mut(runs).enumerate() {
                        for (at, to) in (first..).zip(to) {
                            let (mut sum, mut turns) = (Lanes(from[at]), 0);
                            for input in 1..radix {
                                turns = if turns + row < radix { turns + row } else { turns + row - radix };
                                sum = sum + Lanes(from[input * part + at]) * twiddles[turns * part];
                            }
                            *to = (sum * twiddles[first * row]).0;
                        }
                    }
                }
            },
        );
    }
}

#[inline(always)]
fn four_point([a, b, c, d]: [Lanes; 4]) -> [Lanes; 4] {
    let (even, odd, gap, turned) = (a + c, b + d, a - c, (d - b).times_i());
    [even + odd, gap + turned, even - odd, gap - turned]
}

/// The roots come in conjugate pairs, so sums meet only their real parts and differences their imaginary ones.
#[inline(always)]
fn five_point([a, b, c, d, e]: [Lanes; 5], [one, two]: [Number; 2]) -> [Lanes; 5] {
    let (outer, inner, outer_gap, inner_gap) = (b + e, c + d, b - e, c - d);
    let (near, near_turn) = (a + outer * one.re + inner * two.re, (outer_gap * one.im + inner_gap * two.im).times_i());
    let (far, far_turn) = (a + outer * two.re + inner * one.re, (outer_gap * two.im - inner_gap * one.im).times_i());
    [a + outer + inner, near + near_turn, far + far_turn, far - far_turn, near - near_turn]
}
