//! The transform of a length with small prime factors, by decimation in time.
//!
//! The first pass gathers the values in digit-reversed order, and the others work in place. The early ones are taken a
//! block at a time, while that block is in the first-level cache.

#![allow(clippy::redundant_closure, reason = "a function that is passed by name is not inlined")]

use core::array;
use core::f64::consts::FRAC_1_SQRT_2;

use bytemuck::Zeroable;
use rushlight_runtime::internal::Scratch;
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{Complex, Result};

use super::lanes::{Lanes, Precision, Stored, Vectors};
use super::transform::fill_roots;
use crate::simd::with_isa;

/// A pass of radix `p` costs `p` for each element, and the chirp costs about this much in all.
pub(super) const LARGEST_RADIX: usize = 61;
/// The most values in a block.
const BLOCK: usize = 256;
/// Only one radix can be 2, and 3 to this power is past any length.
const MOST_PASSES: usize = 41;

/// The radix of each pass. Their product falls short of `len`, which must not be 0, if it has a larger prime factor.
pub(super) fn radices(mut len: usize) -> impl Iterator<Item = usize> {
    core::iter::from_fn(move || {
        // An odd power of two starts with an 8 or a 2, where they need no twiddles.
        let even = match len.trailing_zeros() {
            0 => None,
            1 => Some(2),
            twos => Some(if twos % 2 == 1 { 8 } else { 4 }),
        };
        let radix = even.or_else(|| (3..=LARGEST_RADIX.min(len)).find(|&radix| len.is_multiple_of(radix)))?;
        len /= radix;
        Some(radix)
    })
}

#[derive(Clone, Copy)]
pub(super) struct Passes<'s, P> {
    /// `exp(-2πik/len)`
    twiddles: &'s [Complex<P>],
    /// Where the first input of each of the first pass's butterflies lies.
    firsts: &'s [u64],
    radices: [u8; MOST_PASSES],
    count: usize,
    /// The passes that stay within a block, and its length.
    blocked: usize,
    block: usize,
}

impl<'s, P: Precision> Passes<'s, P> {
    pub(super) fn scratch_bytes(len: usize) -> usize {
        Scratch::bytes_for::<Complex<P>>(len).saturating_add(Scratch::bytes_for::<u64>(len.div_ceil(2)))
    }

    pub(super) fn new(len: usize, scratch: &mut Scratch<'s>) -> Result<Self> {
        let twiddles = scratch.take::<Complex<P>>(len)?;
        fill_roots(twiddles, len);
        let firsts = scratch.take::<u64>(len / radices(len).next().unwrap_or(1))?;
        firsts[0] = 0;
        let mut all = [1; MOST_PASSES];
        let mut count = 0;
        let mut blocked = 0;
        let mut block = 1;
        let (mut span, mut filled) = (1, 1);
        for radix in radices(len) {
            span *= radix;
            if count > 0 {
                (filled..filled * radix).for_each(|at| firsts[at] = firsts[at - filled] + (len / span) as u64);
                filled *= radix;
            }
            (all[count], count) = (radix as u8, count + 1);
            if span <= BLOCK {
                (blocked, block) = (count, span);
            }
        }
        Ok(Self { twiddles, firsts, radices: all, count, blocked, block })
    }

    /// Transforms the start of `from` into that of `to`.
    #[inline(never)]
    pub(super) fn run(&self, from: &[Stored<P>], to: &mut [Stored<P>]) {
        let len = self.twiddles.len();
        let first = usize::from(self.radices[0]);
        let from = &from[..len];
        let to = &mut to[..len];
        if len == 1 {
            return to.copy_from_slice(from);
        }
        for (block, firsts) in to.chunks_exact_mut(self.block).zip(self.firsts.chunks_exact(self.block / first)) {
            match first {
                8 => {
                    with_isa!(isa => gather::<_, P, _>(isa, from, firsts, block, #[inline(always)] |values| eight_point(values)))
                }
                4 => {
                    with_isa!(isa => gather::<_, P, _>(isa, from, firsts, block, #[inline(always)] |values| four_point(values)))
                }
                2 => {
                    with_isa!(isa => gather::<_, P, _>(isa, from, firsts, block, #[inline(always)] |[a, b]| [a + b, a - b]))
                }
                _ => {
                    for (run, &start) in block.chunks_exact_mut(first).zip(firsts) {
                        run.iter_mut()
                            .zip(from[start as usize..].iter().step_by(len / first))
                            .for_each(|(to, from)| *to = *from);
                    }
                    self.combine(block, 1, &self.radices[..1]);
                }
            }
            self.combine(block, first, &self.radices[1..self.blocked]);
        }
        self.combine(to, self.block, &self.radices[self.blocked..self.count]);
    }

    /// Makes longer transforms of the neighbouring ones of `span` values, by each radix in turn.
    fn combine(&self, values: &mut [Stored<P>], mut span: usize, radices: &[u8]) {
        for radix in radices.iter().map(|&radix| usize::from(radix)) {
            let pass = Pass { twiddles: self.twiddles, span, step: self.twiddles.len() / (span * radix) };
            let root = |turns: usize| self.twiddles[turns * pass.step * span];
            match radix {
                3 => {
                    let root = root(1);
                    with_isa!(isa => pass.butterflies(isa, values, #[inline(always)] |values| three_point(values, root)));
                }
                4 => with_isa!(isa => pass.butterflies(isa, values, #[inline(always)] |values| four_point(values))),
                5 => {
                    let roots = [root(1), root(2)];
                    with_isa!(isa => pass.butterflies(isa, values, #[inline(always)] |values| five_point(values, roots)));
                }
                _ => with_isa!(isa => pass.sums(isa, values, radix)),
            }
            span *= radix;
        }
    }
}

/// The first pass: transforms `N` values that are an `N`th of the line apart, from each of `firsts` on.
#[inline(always)]
fn gather<I: Vectors, P: Precision, const N: usize>(
    isa: I,
    from: &[Stored<P>],
    firsts: &[u64],
    to: &mut [Stored<P>],
    transform: impl Fn([Lanes<I, P>; N]) -> [Lanes<I, P>; N],
) {
    let part = from.len() / N;
    let rows: [_; N] = array::from_fn(|row| &from[row * part..][..part]);
    for (to, &first) in to.as_chunks_mut::<N>().0.iter_mut().zip(firsts) {
        let mut inputs = [Lanes::new(isa, Zeroable::zeroed()); N];
        for row in 0..N {
            inputs[row] = Lanes::new(isa, rows[row][first as usize]);
        }
        let results = transform(inputs);
        for row in 0..N {
            to[row] = results[row].stored();
        }
    }
}

#[derive(Clone, Copy)]
struct Pass<'a, P: Precision> {
    twiddles: &'a [Complex<P>],
    /// The length of the transforms that are combined.
    span: usize,
    /// Between the twiddles of the length that they make.
    step: usize,
}

impl<P: Precision> Pass<'_, P> {
    /// Twiddles the values at one place in `N` neighbouring transforms, and puts them through `transform`.
    #[inline(always)]
    fn butterflies<I: Vectors, const N: usize>(
        self,
        isa: I,
        values: &mut [Stored<P>],
        transform: impl Fn([Lanes<I, P>; N]) -> [Lanes<I, P>; N],
    ) {
        let Self { twiddles, span, step } = self;
        for mut group in values.chunks_exact_mut(N * span) {
            let rows: [_; N] = array::from_fn(|_| &mut group.split_off_mut(..span).debug_unwrap()[..span]);
            for at in 0..span {
                let mut inputs = [Lanes::new(isa, Zeroable::zeroed()); N];
                for row in 0..N {
                    inputs[row] = Lanes::new(isa, rows[row][at]);
                }
                if at > 0 {
                    for row in 1..N {
                        inputs[row] = inputs[row] * twiddles[at * step * row];
                    }
                }
                let results = transform(inputs);
                for row in 0..N {
                    rows[row][at] = results[row].stored();
                }
            }
        }
    }

    /// The same for any radix, by the transform's definition.
    #[inline(always)]
    fn sums(self, isa: impl Vectors, values: &mut [Stored<P>], radix: usize) {
        let Self { twiddles, span, step } = self;
        let mut inputs = [Stored::<P>::zeroed(); LARGEST_RADIX];
        for group in values.chunks_exact_mut(radix * span) {
            for at in 0..span {
                inputs[0] = group[at];
                for row in 1..radix {
                    inputs[row] =
                        (Lanes::<_, P>::new(isa, group[row * span + at]) * twiddles[at * step * row]).stored();
                }
                for row in 0..radix {
                    let mut sum = Lanes::<_, P>::new(isa, inputs[0]);
                    let mut turns = 0;
                    for &input in &inputs[1..radix] {
                        turns = if turns + row < radix { turns + row } else { turns + row - radix };
                        sum = sum + Lanes::new(isa, input) * twiddles[turns * step * span];
                    }
                    group[row * span + at] = sum.stored();
                }
            }
        }
    }
}

#[inline(always)]
fn three_point<I: Vectors, P: Precision>([a, b, c]: [Lanes<I, P>; 3], root: Complex<P>) -> [Lanes<I, P>; 3] {
    let sum = b + c;
    let [one, two] = a.plus_scaled(sum, root.re).with_turned((b - c).scaled(root.im));
    [a + sum, one, two]
}

#[inline(always)]
fn four_point<I: Vectors, P: Precision>([a, b, c, d]: [Lanes<I, P>; 4]) -> [Lanes<I, P>; 4] {
    let even = a + c;
    let odd = b + d;
    let [one, three] = (a - c).with_turned(d - b);
    [even + odd, one, even - odd, three]
}

/// The roots come in conjugate pairs, so sums meet only their real parts and differences their imaginary ones.
#[inline(always)]
fn five_point<I: Vectors, P: Precision>(
    [a, b, c, d, e]: [Lanes<I, P>; 5],
    [first, second]: [Complex<P>; 2],
) -> [Lanes<I, P>; 5] {
    let outer = b + e;
    let inner = c + d;
    let outer_gap = b - e;
    let inner_gap = c - d;
    let near = a.plus_scaled(outer, first.re).plus_scaled(inner, second.re);
    let far = a.plus_scaled(outer, second.re).plus_scaled(inner, first.re);
    let [one, four] = near.with_turned(outer_gap.scaled(first.im).plus_scaled(inner_gap, second.im));
    let [two, three] = far.with_turned(outer_gap.scaled(second.im).plus_scaled(inner_gap, -first.im));
    [a + outer + inner, one, two, three, four]
}

#[inline(always)]
pub(super) fn eight_point<I: Vectors, P: Precision>([a, b, c, d, e, f, g, h]: [Lanes<I, P>; 8]) -> [Lanes<I, P>; 8] {
    let (even, odd) = (four_point([a, c, e, g]), four_point([b, d, f, h]));
    let half_root = P::of(FRAC_1_SQRT_2);
    // An eighth of a turn back is `(1 - i) / √2`, and three are `-(1 + i) / √2`.
    let (first, third) = (odd[1].with_turned(odd[1])[1], odd[3].with_turned(odd[3])[0]);
    let [one, five] = [even[1].plus_scaled(first, half_root), even[1].plus_scaled(first, -half_root)];
    let [three, seven] = [even[3].plus_scaled(third, -half_root), even[3].plus_scaled(third, half_root)];
    let [six, two] = even[2].with_turned(odd[2]);
    [even[0] + odd[0], one, two, three, even[0] - odd[0], five, six, seven]
}
