//! A discrete Fourier transform of any length, in O(n log n).
//!
//! Lengths with small prime factors take Stockham's mixed-radix passes. Any other becomes a convolution of a
//! power-of-two length, by Bluestein's chirp.

use core::f64::consts::TAU;

use bytemuck::Zeroable;
use rushlight_runtime::internal::Scratch;
use rushlight_runtime::{Complex, Result};

use super::lanes::{Lanes, Precision, Stored};
use crate::cast::elements_mut;
use crate::simd::{Isa, LINE, with_isa};

/// A pass of radix `p` costs `p` for each element, and the chirp costs about this much in all.
const LARGEST_RADIX: usize = 61;

pub(super) struct Transform<'s, P> {
    len: usize,
    /// `exp(-2πik/n)`, for the length `n` that the passes run on.
    twiddles: &'s [Complex<P>],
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

fn radix(len: usize) -> Option<usize> {
    [4].into_iter().chain(2..=LARGEST_RADIX.min(len)).find(|radix| len.is_multiple_of(*radix))
}

/// The length that the passes run on. If `len` is only a bound, a shorter line may need the chirp where it does not.
pub(super) fn padded(len: usize, is_bound: bool) -> usize {
    let rest = core::iter::successors(Some(len), |&rest| radix(rest).map(|radix| rest / radix)).last();
    if len <= LARGEST_RADIX || rest == Some(1) && !is_bound {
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
    let (step, mut root) = (turn(1, len), Complex::ZERO);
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
        Scratch::bytes_for::<Complex<P>>(size).saturating_mul(if size == len { 1 } else { 3 })
    }

    /// What is left of `scratch` must hold [`Lines`] of the [`padded`] length.
    pub(super) fn new(len: usize, scratch: &mut Scratch<'s>) -> Result<Self> {
        let size = padded(len, false);
        let twiddles = scratch.take::<Complex<P>>(size)?;
        fill_roots(twiddles, size);
        let plain = Self { len, twiddles, chirp: &[], chirp_spectrum: &[] };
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

    /// Each pass splits every run into `radix` interleaved ones, so the result ends in order with no bit reversal.
    #[inline(never)]
    fn passes(&self, lines: &mut Lines<'_, P>) {
        let (size, mut runs) = (self.twiddles.len(), 1);
        while let Some(radix) = radix(size / runs) {
            let pass = Pass { from: &lines.values[..size], twiddles: self.twiddles, runs };
            let (to, root) = (&mut lines.spare[..size], |turns: usize| self.twiddles[turns * (size / radix)]);
            match radix {
                2 => with_isa!(isa => pass.butterflies(isa, to, #[inline(always)] |[a, b]| [a + b, a - b])),
                3 => {
                    let root = root(1);
                    with_isa!(isa => pass.butterflies(isa, to, #[inline(always)] |values| three_point(values, root)));
                }
                4 => with_isa!(isa => pass.butterflies(isa, to, four_point)),
                5 => {
                    let roots = [root(1), root(2)];
                    with_isa!(isa => pass.butterflies(isa, to, #[inline(always)] |values| five_point(values, roots)));
                }
                _ => with_isa!(isa => pass.sums(isa, to, radix)),
            }
            lines.swap();
            runs *= radix;
        }
    }
}

#[derive(Clone, Copy)]
struct Pass<'a, P: Precision> {
    from: &'a [Stored<P>],
    twiddles: &'a [Complex<P>],
    runs: usize,
}

impl<P: Precision> Pass<'_, P> {
    /// Puts the elements that are an `N`th of the line apart through `transform`, and twiddles the results.
    #[inline(always)]
    fn butterflies<I: Isa, const N: usize>(
        self,
        isa: I,
        to: &mut [Stored<P>],
        transform: impl Fn([Lanes<I, P>; N]) -> [Lanes<I, P>; N],
    ) {
        let (Self { from, twiddles, runs }, part) = (self, self.from.len() / N);
        for (group, mut to) in to.chunks_exact_mut(N * runs).enumerate() {
            let first = group * runs;
            let sources: [_; N] = core::array::from_fn(|row| &from[row * part + first..][..runs]);
            let factors: [_; N] = core::array::from_fn(|row| twiddles[first * row]);
            let targets: [_; N] = core::array::from_fn(|_| &mut to.split_off_mut(..runs).unwrap_or_default()[..runs]);
            for run in 0..runs {
                let results = transform(core::array::from_fn(|row| Lanes::new(isa, sources[row][run])));
                for row in 0..N {
                    let result = if row == 0 || first == 0 { results[row] } else { results[row] * factors[row] };
                    targets[row][run] = result.stored();
                }
            }
        }
    }

    /// The same for any radix, by the transform's definition.
    #[inline(always)]
    fn sums(self, isa: impl Isa, to: &mut [Stored<P>], radix: usize) {
        let (Self { from, twiddles, runs }, part) = (self, self.from.len() / radix);
        for (first, to) in (0..).step_by(runs).zip(to.chunks_exact_mut(radix * runs)) {
            for (row, to) in to.chunks_exact_mut(runs).enumerate() {
                for (at, to) in (first..).zip(to) {
                    let (mut sum, mut turns) = (Lanes::<_, P>::new(isa, from[at]), 0);
                    for input in 1..radix {
                        turns = if turns + row < radix { turns + row } else { turns + row - radix };
                        sum = sum + Lanes::new(isa, from[input * part + at]) * twiddles[turns * part];
                    }
                    *to = (sum * twiddles[first * row]).stored();
                }
            }
        }
    }
}

#[inline(always)]
fn three_point<I: Isa, P: Precision>([a, b, c]: [Lanes<I, P>; 3], root: Complex<P>) -> [Lanes<I, P>; 3] {
    let sum = b + c;
    let [one, two] = a.plus_scaled(sum, root.re).with_turned((b - c).scaled(root.im));
    [a + sum, one, two]
}

#[inline(always)]
fn four_point<I: Isa, P: Precision>([a, b, c, d]: [Lanes<I, P>; 4]) -> [Lanes<I, P>; 4] {
    let (even, odd, [one, three]) = (a + c, b + d, (a - c).with_turned(d - b));
    [even + odd, one, even - odd, three]
}

/// The roots come in conjugate pairs, so sums meet only their real parts and differences their imaginary ones.
#[inline(always)]
fn five_point<I: Isa, P: Precision>(
    [a, b, c, d, e]: [Lanes<I, P>; 5],
    [first, second]: [Complex<P>; 2],
) -> [Lanes<I, P>; 5] {
    let (outer, inner, outer_gap, inner_gap) = (b + e, c + d, b - e, c - d);
    let near = a.plus_scaled(outer, first.re).plus_scaled(inner, second.re);
    let far = a.plus_scaled(outer, second.re).plus_scaled(inner, first.re);
    let [one, four] = near.with_turned(outer_gap.scaled(first.im).plus_scaled(inner_gap, second.im));
    let [two, three] = far.with_turned(outer_gap.scaled(second.im).plus_scaled(inner_gap, -first.im));
    [a + outer + inner, one, two, three, four]
}
