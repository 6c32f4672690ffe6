//! The transform along one dim. A real line of even length is transformed as a complex one of half the length.

use rushlight_runtime::Result;
use rushlight_runtime::internal::Scratch;

use super::lanes::{Lanes, Number};
use super::transform::{Lines, Transform, fill_roots};
use crate::simd::vectorize;

pub(super) struct Line<'s> {
    pub transform: Transform<'s>,
    len: usize,
    /// Half a turn of `exp(-2πik/len)` if the line is halved, and else empty.
    roots: &'s [Number],
}

/// The complex numbers that are transformed.
fn points(len: usize, is_real: bool) -> usize {
    if is_real && len.is_multiple_of(2) { len / 2 } else { len }
}

impl<'s> Line<'s> {
    /// The bytes of the tables, and of each thread's [`Lines`] with a buffer of `len` numbers. `len` must not be 0.
    /// If `len` is only a bound, that covers the odd lengths below it, which are not halved.
    pub(super) fn scratch_bytes(len: usize, is_real: bool, is_bound: bool) -> (usize, usize) {
        let (transformed, roots) =
            if is_bound { (len, len / 2) } else { (points(len, is_real), len - points(len, is_real)) };
        let (shared, each) = Transform::scratch_bytes(transformed, is_bound);
        let [roots, buffer] = [roots, len].map(Scratch::bytes_for::<Number>);
        (shared.saturating_add(roots), each.saturating_add(buffer))
    }

    pub(super) fn new(len: usize, is_real: bool, scratch: &mut Scratch<'s>) -> Result<Self> {
        let roots = scratch.take::<Number>(len - points(len, is_real))?;
        fill_roots(roots, len);
        Ok(Self { transform: Transform::new(points(len, is_real), scratch)?, len, roots })
    }

    /// Sets a lane to the `len` numbers of a real line, times `scale`.
    pub(super) fn load_real(&self, lines: &mut Lines<'_>, lane: usize, values: &[f64], scale: f64) {
        if self.roots.is_empty() {
            let pairs = lines.values.iter_mut().zip(values);
            return pairs.for_each(|([re, im], value)| (re[lane], im[lane]) = (value * scale, 0.0));
        }
        // The half that the spectrum's formula has.
        let (pairs, scale) = (lines.values.iter_mut().zip(values.as_chunks().0), 0.5 * scale);
        pairs.for_each(|([re, im], [even, odd])| (re[lane], im[lane]) = (even * scale, odd * scale));
    }

    pub(super) fn load_complex(lines: &mut Lines<'_>, lane: usize, values: &[Number]) {
        lines.values.iter_mut().zip(values).for_each(|([re, im], value)| (re[lane], im[lane]) = (value.re, value.im));
    }

    pub(super) fn run(&self, lines: &mut Lines<'_>) {
        self.transform.run(lines);
        let half = self.roots.len();
        let (values, spectrum) = (&lines.values[..half], &mut lines.spare[..half]);
        vectorize(
            #[inline(always)]
            || {
                for k in 1..half {
                    let (own, mirrored) = (Lanes(values[k]), Lanes(values[half - k]).conj());
                    spectrum[k] = (own + mirrored + (mirrored - own).times_i() * self.roots[k]).0;
                }
            },
        );
    }

    /// Fills `spectrum` with the first of a lane's results.
    pub(super) fn store(&self, lines: &Lines<'_>, lane: usize, spectrum: &mut [Number]) {
        let half = self.roots.len();
        let results = if half == 0 { &*lines.values } else { &lines.spare[..half] };
        spectrum.iter_mut().zip(results).for_each(|(value, result)| *value = Lanes::lane(result, lane));
        if half > 0 {
            let Number { re: evens, im: odds } = Lanes::lane(&lines.values[0], lane) * 2.0;
            (spectrum[0], spectrum[half]) = ((evens + odds).into(), (evens - odds).into());
            (half + 1..spectrum.len()).for_each(|k| spectrum[k] = spectrum[self.len - k].conj());
        }
    }
}
