//! A discrete Fourier transform of any length, in O(n log n).
//!
//! Lengths with small prime factors take mixed-radix [passes](super::passes). Any other becomes a convolution of a
//! power-of-two length, by Bluestein's chirp.

use core::f64::consts::TAU;

use bytemuck::Zeroable;
use rushlight_runtime::internal::Scratch;
use rushlight_runtime::{Complex, Result};

use super::lanes::{Lanes, Precision, Stored};
use super::passes::{LARGEST_RADIX, Passes, radices};
use crate::cast::elements_mut;
use crate::simd::{LINE, with_isa};

pub(super) struct Transform<'s, P> {
    len: usize,
    passes: Passes<'s, P>,
    /// Both empty unless the length needs the chirp.
    chirp: &'s [Complex<P>],
    chirp_spectrum: &'s [Complex<P>],
}

/// One thread's lines, and as much room again to transform them.
pub(super) struct Lines<'s, P: Precision> {
    pub values: &'s mut [Stored<P>],
    pub spare: &'s mut [Stored<P>],
}

impl<'s, P: Precision> Lines<'s, P> {
    pub(super) fn scratch_bytes(len: usize) -> usize {
        Scratch::bytes_for::<[Stored<P>; 2]>(len).saturating_add(LINE)
    }

    pub(super) fn new(len: usize, scratch: &mut Scratch<'s>) -> Result<Self> {
        let bytes = scratch.take_aligned(len.saturating_mul(size_of::<[Stored<P>; 2]>()), LINE)?;
        let (values, spare) = elements_mut::<Stored<P>>(bytes).split_at_mut(len);
        Ok(Self { values, spare })
    }

    pub(super) fn swap(&mut self) {
        core::mem::swap(&mut self.values, &mut self.spare);
    }

    /// Multiplies each value, or its conjugate, by its factor.
    fn multiply(&mut self, conjugates: bool, factors: &[Complex<P>]) {
        with_isa!(isa => for (stored, &factor) in self.values.iter_mut().zip(factors) {
            let value = Lanes::<_, P>::new(isa, *stored);
            *stored = (if conjugates { value.conj() } else { value } * factor).stored();
        });
    }
}

/// The length that the passes run on. If `len` is only a bound, a shorter line may need the chirp where it does not.
pub(super) fn padded(len: usize, is_bound: bool) -> usize {
    if len <= LARGEST_RADIX || !is_bound && radices(len).product::<usize>() == len {
        return len;
    }
    len.saturating_mul(2).checked_next_power_of_two().unwrap_or(usize::MAX)
}

fn turn(numerator: usize, denominator: usize) -> Complex<f64> {
    let (sin, cos) = libm::sincos(-TAU * (numerator as f64 / denominator as f64));
    Complex::new(cos, sin)
}

fn narrowed<P: Precision>(z: Complex<f64>) -> Complex<P> {
    Complex::new(P::of(z.re), P::of(z.im))
}

/// Fills `roots` with `exp(-2πik/len)`, by symmetry where it can, which makes the quarter turns exact.
pub(super) fn fill_roots<P: Precision>(roots: &mut [Complex<P>], len: usize) {
    // A float64 that is multiplied along this far is still good for a float32.
    let exact_every = if size_of::<P>() < size_of::<f64>() { 1024 } else { 1 };
    let step = turn(1, len);
    let mut root = Complex::ZERO;
    for k in 0..roots.len() {
        roots[k] = match k {
            _ if k > len / 2 => Complex::new(roots[len - k].re, -roots[len - k].im),
            _ if k > len / 4 && len.is_multiple_of(2) => Complex::new(-roots[len / 2 - k].re, roots[len / 2 - k].im),
            _ if k > len / 8 && len.is_multiple_of(4) => Complex::new(-roots[len / 4 - k].im, -roots[len / 4 - k].re),
            _ => {
                root = if k % exact_every == 0 { turn(k, len) } else { root * step };
                narrowed(root)
            }
        };
    }
}

impl<'s, P: Precision> Transform<'s, P> {
    /// The bytes of the tables. `len` must not be 0.
    pub(super) fn scratch_bytes(len: usize, is_bound: bool) -> usize {
        let size = padded(len, is_bound);
        let chirp = Scratch::bytes_for::<Complex<P>>(size).saturating_mul(if size == len { 0 } else { 2 });
        Passes::<P>::scratch_bytes(size).saturating_add(chirp)
    }

    /// What is left of `scratch` must hold [`Lines`] of the [`padded`] length.
    pub(super) fn new(len: usize, scratch: &mut Scratch<'s>) -> Result<Self> {
        let size = padded(len, false);
        let plain = Self { len, passes: Passes::new(size, scratch)?, chirp: &[], chirp_spectrum: &[] };
        if size == len {
            return Ok(plain);
        }

        let (chirp, spectrum) = (scratch.take::<Complex<P>>(len)?, scratch.take::<Complex<P>>(size)?);
        let mut spare = scratch.reborrow();
        let mut line = Lines::<P>::new(size, &mut spare)?;
        line.values.fill(Zeroable::zeroed());
        let mut square = 0;
        for (k, chirp) in chirp.iter_mut().enumerate() {
            *chirp = narrowed(turn(square, 2 * len));
            square = (square + 2 * k + 1) % (2 * len);
            for at in [k, (size - k) % size] {
                let [re, im] = &mut line.values[at];
                (re.as_mut()[0], im.as_mut()[0]) = (chirp.re, -chirp.im);
            }
        }
        plain.passes(&mut line);
        let share = P::of(1.0 / size as f64);
        for (scaled, [re, im]) in spectrum.iter_mut().zip(&*line.values) {
            *scaled = Complex::new(re.as_ref()[0] * share, -im.as_ref()[0] * share);
        }
        Ok(Self { chirp, chirp_spectrum: spectrum, ..plain })
    }

    /// Transforms the first `len` values.
    pub(super) fn run(&self, lines: &mut Lines<'_, P>) {
        if self.chirp.is_empty() {
            return self.passes(lines);
        }
        lines.values[self.len..].fill(Zeroable::zeroed());
        lines.multiply(false, self.chirp);
        self.passes(lines);
        // Conjugating before and after makes the forward passes an inverse transform. The table holds conjugates.
        lines.multiply(true, self.chirp_spectrum);
        self.passes(lines);
        lines.multiply(true, self.chirp);
    }

    fn passes(&self, lines: &mut Lines<'_, P>) {
        self.passes.run(lines.values, lines.spare);
        lines.swap();
    }
}
