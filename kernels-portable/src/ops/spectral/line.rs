//! The transform along one dim, as a forward complex one.
//!
//! A real line of even length is a complex one of half the length. An inverse is a forward transform of the values in
//! reverse order.

use bytemuck::Zeroable;
use rushlight_runtime::internal::Scratch;
use rushlight_runtime::{Complex, Result};

use super::lanes::{Lanes, Precision, Stored, Vectors};
use super::transform::{Lines, Transform, fill_roots, padded};
use crate::simd::with_isa;

/// What is done to each line along `dim`.
#[derive(Clone, Copy)]
pub(super) struct Stage {
    pub dim: usize,
    pub len: usize,
    /// The complex numbers that are read or written.
    pub frequencies: usize,
    /// Whether the input is real, or for an inverse the output.
    pub is_real: bool,
    pub is_inverse: bool,
    pub scale: f64,
}

impl Stage {
    pub(super) fn is_halved(&self) -> bool {
        self.is_real && self.len.is_multiple_of(2)
    }

    /// The complex numbers that are transformed. A bound covers the odd lengths below it, which are not halved.
    pub(super) fn points(&self, is_bound: bool) -> usize {
        if self.is_halved() && !is_bound { self.len / 2 } else { self.len }
    }

    /// The length of a thread's [`Lines`].
    pub(super) fn room(&self, is_bound: bool) -> usize {
        padded(self.points(is_bound), is_bound).max(self.frequencies)
    }

    /// The bytes of the tables that threads share.
    pub(super) fn table_bytes<P: Precision>(&self, is_bound: bool) -> usize {
        let roots = Scratch::bytes_for::<Complex<P>>(if self.is_real { self.len / 4 + 1 } else { 0 });
        Transform::<P>::scratch_bytes(self.points(is_bound), is_bound).saturating_add(roots)
    }
}

pub(super) struct Line<'s, P> {
    stage: Stage,
    transform: Transform<'s, P>,
    /// A quarter turn of `exp(-2πik/len)` if the line is halved, and else empty.
    roots: &'s [Complex<P>],
}

impl<'s, P: Precision> Line<'s, P> {
    pub(super) fn new(stage: Stage, scratch: &mut Scratch<'s>) -> Result<Self> {
        let roots = scratch.take::<Complex<P>>(if stage.is_halved() { stage.len / 4 + 1 } else { 0 })?;
        fill_roots(roots, stage.len);
        Ok(Self { stage, transform: Transform::new(stage.points(false), scratch)?, roots })
    }

    /// Turns the input's numbers into the output's. Both lie at the start of the values, one to a vector.
    pub(super) fn run(&self, lines: &mut Lines<'_, P>) {
        let Stage { len, frequencies, is_real, is_inverse, scale, .. } = self.stage;
        let half = len / 2;
        let zero = P::Vector::zeroed();
        match (is_real, is_inverse) {
            (true, false) if self.stage.is_halved() => {
                self.transform.run(lines);
                lines.values[half] = lines.values[0];
                with_isa!(isa => self.untangle::<false>(isa, &mut lines.values[..=half], P::of(0.5 * scale)));
                // A negative zero here would turn a phase of π into -π.
                (lines.values[0][1], lines.values[half][1]) = (zero, zero);
                mirror::<P>(&mut lines.values[..frequencies], len);
            }
            (true, true) if self.stage.is_halved() => {
                (lines.values[0][1], lines.values[half][1]) = (zero, zero);
                with_isa!(isa => self.untangle::<true>(isa, &mut lines.values[..=half], P::of(scale)));
                self.transform.run(lines);
            }
            (true, false) => {
                let reals = &lines.values.as_flattened()[..len];
                lines.spare.iter_mut().zip(reals).for_each(|(value, &real)| *value = [real, zero]);
                lines.swap();
                self.run_complex(lines);
                lines.values[0][1] = zero;
            }
            (true, true) => {
                lines.values[0][1] = zero;
                mirror::<P>(&mut lines.values[..len], len);
                self.run_complex(lines);
                let reals = &mut lines.spare.as_flattened_mut()[..len];
                reals.iter_mut().zip(&*lines.values).for_each(|(real, value)| *real = value[0]);
                lines.swap();
            }
            (false, _) => self.run_complex(lines),
        }
    }

    fn run_complex(&self, lines: &mut Lines<'_, P>) {
        let values = &mut lines.values[..self.stage.len];
        let scale = P::of(self.stage.scale);
        if self.stage.is_inverse {
            values[1..].reverse();
        }
        if scale != P::ONE {
            with_isa!(isa => for value in values {
                *value = Lanes::<_, P>::new(isa, *value).scaled(scale).stored();
            });
        }
        self.transform.run(lines);
    }

    /// Goes between a real line's spectrum and that of its pairs, which for an inverse comes out reversed.
    #[inline(always)]
    fn untangle<const IS_INVERSE: bool>(&self, isa: impl Vectors, values: &mut [Stored<P>], scale: P) {
        let half = values.len() - 1;
        for (k, root) in self.roots.iter().enumerate() {
            let [own, other] = if IS_INVERSE { [half - k, k] } else { [k, half - k] };
            let own = Lanes::<_, P>::new(isa, values[own]);
            let mirrored = Lanes::new(isa, values[other]).conj();
            let turned = (mirrored - own) * Complex::new(root.re * scale, root.im * scale);
            let [low, high] = (own + mirrored).scaled(scale).with_turned(turned);
            (values[half - k], values[k]) = (high.conj().stored(), low.stored());
        }
    }
}

/// Completes the spectrum of a real line of `len` from its first half.
fn mirror<P: Precision>(values: &mut [Stored<P>], len: usize) {
    with_isa!(isa => for k in len / 2 + 1..values.len() {
        values[k] = Lanes::<_, P>::new(isa, values[len - k]).conj().stored();
    });
}
