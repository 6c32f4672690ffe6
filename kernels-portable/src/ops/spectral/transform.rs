//! A discrete Fourier transform of any length, in O(n log n).
//!
//! Lengths with small prime factors take Stockham's mixed-radix passes. Any other becomes a convolution of a
//! power-of-two length, by Bluestein's chirp.

use core::f64::consts::TAU;

use rushlight_runtime::internal::Scratch;
use rushlight_runtime::{Complex, Result};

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

/// One thread's values, and the room to transform them.
pub(super) struct Line<'s> {
    len: usize,
    values: &'s mut [Number],
    spare: &'s mut [Number],
}

impl Line<'_> {
    pub(super) fn values(&mut self) -> &mut [Number] {
        &mut self.values[..self.len]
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
    /// The bytes of the tables, and of each [`Line`]. `len` must not be 0.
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
        let mut line = plain.line(&mut spare)?;
        line.values.fill(Number::ZERO);
        for (k, chirp) in chirp.iter_mut().enumerate() {
            *chirp = turn(((k as u128).pow(2) % (2 * len as u128)) as usize, 2 * len);
            (line.values[k], line.values[(size - k) % size]) = (chirp.conj(), chirp.conj());
        }
        plain.passes(&mut line);
        spectrum.iter_mut().zip(&*line.values).for_each(|(scaled, value)| *scaled = value / size as f64);
        Ok(Self { chirp, chirp_spectrum: spectrum, ..plain })
    }

    pub(super) fn line<'l>(&self, scratch: &mut Scratch<'l>) -> Result<Line<'l>> {
        Ok(Line {
            len: self.len,
            values: scratch.take(self.twiddles.len())?,
            spare: scratch.take(self.twiddles.len())?,
        })
    }

    pub(super) fn run(&self, line: &mut Line<'_>) {
        if self.chirp.is_empty() {
            return self.passes(line);
        }
        line.values[self.len..].fill(Number::ZERO);
        line.values.iter_mut().zip(self.chirp).for_each(|(value, chirp)| *value *= chirp);
        self.passes(line);
        // Conjugating before and after makes the forward passes an inverse transform.
        line.values.iter_mut().zip(self.chirp_spectrum).for_each(|(value, factor)| *value = (*value * factor).conj());
        self.passes(line);
        line.values.iter_mut().zip(self.chirp).for_each(|(value, chirp)| *value = value.conj() * chirp);
    }

    /// Each pass splits every run into `radix` interleaved ones, so the result ends in order with no bit reversal.
    fn passes(&self, line: &mut Line<'_>) {
        let (size, mut runs) = (self.twiddles.len(), 1);
        while let Some(radix) = radix(size / runs) {
            let (from, part) = (&*line.values, size / radix);
            for (position, to) in line.spare.chunks_exact_mut(radix * runs).enumerate() {
                let twiddle = |output: usize| self.twiddles[position * output * runs];
                let inputs = |input: usize| &from[position * runs + input * part..][..runs];
                if radix == 4 {
                    let ([a, b, c, d], [_, w1, w2, w3]) = ([0, 1, 2, 3].map(inputs), [0, 1, 2, 3].map(twiddle));
                    for run in 0..runs {
                        let (even, odd, gap) = (a[run] + c[run], b[run] + d[run], a[run] - c[run]);
                        let turned = Number::new(b[run].im - d[run].im, d[run].re - b[run].re);
                        (to[run], to[run + runs]) = (even + odd, (gap + turned) * w1);
                        (to[run + 2 * runs], to[run + 3 * runs]) = ((even - odd) * w2, (gap - turned) * w3);
                    }
                    continue;
                }
                for (output, to) in to.chunks_exact_mut(runs).enumerate() {
                    to.copy_from_slice(inputs(0));
                    for input in 1..radix {
                        let root = self.twiddles[input * output % radix * part];
                        to.iter_mut().zip(inputs(input)).for_each(|(sum, value)| *sum += value * root);
                    }
                    to.iter_mut().for_each(|sum| *sum *= twiddle(output));
                }
            }
            core::mem::swap(&mut line.values, &mut line.spare);
            runs *= radix;
        }
    }
}
