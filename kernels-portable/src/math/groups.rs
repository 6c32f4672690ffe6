//! Activations on several vectors at once.
//!
//! Each is a long chain of operations that wait for one another, and a processor looks too little ahead to overlap the
//! chains of a loop. Here every operation is done on all the vectors before the next, which is about thrice as fast.
//! Infinities and NaNs come out as they do from the scalar functions.

use core::f32::consts::{FRAC_1_SQRT_2, LOG2_E};

use super::ROUNDER;
use super::exponential::{ERFC_EXPONENT, EXP_TAIL, LN_2, TANH_GELU_GATE};
use crate::simd::Simd;

const VECTORS: usize = 4;

#[derive(Clone, Copy)]
pub(crate) struct Group<S: Simd> {
    simd: S,
    vectors: [S::Vector; VECTORS],
}

/// A group of `$result` for each `$index`. Closures might not be inlined, and would then lose the instruction set.
macro_rules! each {
    ($group:expr, |$simd:ident, $index:ident| $result:expr) => {
        each!($group, |$simd, $index| $result, 0, 1, 2, 3)
    };
    ($group:expr, |$simd:ident, $index:ident| $result:expr, $($number:literal),*) => {{
        let $simd = $group.simd;
        Group { simd: $simd, vectors: [$({ let $index: usize = $number; $result }),*] }
    }};
}

macro_rules! operators {
    ($($trait:ident::$name:ident),*) => {$(
        impl<S: Simd> core::ops::$trait for Group<S> {
            type Output = Self;

            #[inline(always)]
            fn $name(self, other: Self) -> Self {
                each!(self, |simd, i| simd.$name(self.vectors[i], other.vectors[i]))
            }
        }
    )*};
}

operators! { Add::add, Sub::sub, Mul::mul, Div::div }

impl<S: Simd> Group<S> {
    pub(crate) const LEN: usize = VECTORS * S::LANES;

    #[inline(always)]
    pub(crate) fn splat(simd: S, value: f32) -> Self {
        Self { simd, vectors: [simd.splat(value); VECTORS] }
    }

    /// The first [`LEN`](Self::LEN) of `values`, or all of them and then zeros.
    #[inline(always)]
    pub(crate) fn read(simd: S, values: &[f32]) -> Self {
        match values.get(..Self::LEN) {
            Some(whole) => Self { simd, vectors: bytemuck::pod_read_unaligned(bytemuck::must_cast_slice(whole)) },
            None => each!(Self::splat(simd, 0.0), |simd, i| simd.read(&values[values.len().min(i * S::LANES)..])),
        }
    }

    /// The first `len` lanes, and then `padding`.
    #[inline(always)]
    pub(crate) fn padded(self, len: usize, padding: f32) -> Self {
        const LANE_NUMBERS: [f32; 64] = {
            let mut numbers = [0.0; 64];
            let mut lane = 0;
            while lane < numbers.len() {
                numbers[lane] = lane as f32;
                lane += 1;
            }
            numbers
        };
        if len >= Self::LEN {
            return self;
        }
        Self::read(self.simd, &LANE_NUMBERS).select_less(self.all(len as i32 as f32), self, self.all(padding))
    }

    /// Fills the first [`LEN`](Self::LEN) of `values`, or all of them.
    #[inline(always)]
    pub(crate) fn write(self, values: &mut [f32]) {
        if let Some(whole) = values.get_mut(..Self::LEN) {
            return whole.copy_from_slice(bytemuck::must_cast_slice(&self.vectors));
        }
        for index in 0..VECTORS {
            if index * S::LANES < values.len() {
                self.simd.write(&mut values[index * S::LANES..], self.vectors[index]);
            }
        }
    }

    #[inline(always)]
    pub(crate) fn into_parts(self) -> (S, [S::Vector; VECTORS]) {
        (self.simd, self.vectors)
    }

    /// A group with `value` in every lane.
    #[inline(always)]
    pub(crate) fn all(self, value: f32) -> Self {
        Self::splat(self.simd, value)
    }

    #[inline(always)]
    pub(crate) fn reduce_add(self) -> f32 {
        let (simd, [a, b, c, d]) = (self.simd, self.vectors);
        simd.reduce_add(simd.add(simd.add(a, b), simd.add(c, d)))
    }

    /// The greatest lane, if none is NaN.
    #[inline(always)]
    pub(crate) fn reduce_max(self) -> f32 {
        let (simd, [a, b, c, d]) = (self.simd, self.vectors);
        simd.reduce_max(simd.max(simd.max(a, b), simd.max(c, d)))
    }

    /// Keeps a NaN in `self`. One in `other` may or may not be kept.
    #[inline(always)]
    pub(crate) fn max(self, other: Self) -> Self {
        each!(self, |simd, i| simd.max(self.vectors[i], other.vectors[i]))
    }

    /// Keeps a NaN in `self`. One in `other` may or may not be kept.
    #[inline(always)]
    pub(crate) fn min(self, other: Self) -> Self {
        each!(self, |simd, i| simd.min(self.vectors[i], other.vectors[i]))
    }

    /// `if self.is_nan() { self } else { otherwise }`
    #[inline(always)]
    pub(crate) fn nan_or(self, otherwise: Self) -> Self {
        each!(self, |simd, i| simd.nan_or(self.vectors[i], otherwise.vectors[i]))
    }

    /// `self * factor + addend`
    #[inline(always)]
    pub(crate) fn fma(self, factor: Self, addend: Self) -> Self {
        each!(self, |simd, i| simd.fma(self.vectors[i], factor.vectors[i], addend.vectors[i]))
    }

    #[inline(always)]
    pub(crate) fn abs(self) -> Self {
        each!(self, |simd, i| simd.abs(self.vectors[i]))
    }

    #[inline(always)]
    pub(crate) fn sqrt(self) -> Self {
        each!(self, |simd, i| simd.sqrt(self.vectors[i]))
    }

    /// `if self < bound { then } else { otherwise }`
    #[inline(always)]
    fn select_less(self, bound: Self, then: Self, otherwise: Self) -> Self {
        each!(self, |simd, i| simd.select_less(
            self.vectors[i],
            bound.vectors[i],
            then.vectors[i],
            otherwise.vectors[i]
        ))
    }

    #[inline(always)]
    fn copysign(self, sign: Self) -> Self {
        each!(self, |simd, i| simd.copysign(self.vectors[i], sign.vectors[i]))
    }

    #[inline(always)]
    fn low_bits_as_exponent(self) -> Self {
        each!(self, |simd, i| simd.low_bits_as_exponent(self.vectors[i]))
    }

    #[inline(always)]
    fn polynomial<const N: usize>(self, coefficients: [f32; N]) -> Self {
        let mut sum = self.all(coefficients[N - 1]);
        for i in (0..N - 1).rev() {
            sum = sum.fma(self, self.all(coefficients[i]));
        }
        sum
    }

    /// `(n + BIASED_ROUNDER, q)` such that `exp` is `2^n * (1 + q)`.
    #[inline(always)]
    fn reduce_range(self) -> (Self, Self) {
        let shifted = self.fma(self.all(LOG2_E), self.all(BIASED_ROUNDER));
        let n = shifted - self.all(BIASED_ROUNDER);
        let r = n.fma(self.all(-LN_2[1]), n.fma(self.all(-LN_2[0]), self));
        (shifted, (r * r).fma(r.polynomial(EXP_TAIL), r))
    }

    /// `(2^n, q)` such that `exp` is `2^n * (1 + q)`, from -88 to 89. At those ends `2^n` is zero and infinity.
    #[inline(always)]
    fn split(self) -> (Self, Self) {
        let (shifted, q) = self.reduce_range();
        (shifted.low_bits_as_exponent(), q)
    }

    /// Within 1.5 ulp.
    #[inline(always)]
    pub(crate) fn exp(self) -> Self {
        // Arguments that underflow are replaced, since making a subnormal takes some processors a hundred cycles.
        let in_range = self.select_less(self.all(-104.0), self.all(0.0), self.min(self.all(89.0)));
        let (shifted, q) = in_range.reduce_range();
        // Two factors reach both the subnormals and infinity.
        let first = (shifted - self.all(BIASED_ROUNDER)).fma(self.all(0.5), self.all(BIASED_ROUNDER));
        let second = (shifted - first) + self.all(BIASED_ROUNDER);
        let scale = first.low_bits_as_exponent();
        self.select_less(self.all(-104.0), self.all(0.0), q.fma(scale, scale) * second.low_bits_as_exponent())
    }

    /// `exp`, for arguments up to 0. Within 1.5 ulp, except that it is 0 below -87.6.
    #[inline(always)]
    pub(crate) fn exp_of_negative(self) -> Self {
        let (scale, q) = self.max(self.all(-88.0)).split();
        q.fma(scale, scale)
    }

    /// `self * sigmoid(-gate)`
    #[inline(always)]
    fn gated(self, gate: Self) -> Self {
        let (scale, q) = gate.max(self.all(-88.0)).min(self.all(89.0)).split();
        self / (q + self.all(1.0)).fma(scale, self.all(1.0))
    }

    /// Within 3 ulp, except that it is 0 below -88.3.
    #[inline(always)]
    pub(crate) fn sigmoid(self) -> Self {
        self.all(1.0).gated(self.all(0.0) - self)
    }

    /// `self * sigmoid(self)`
    #[inline(always)]
    pub(crate) fn silu(self) -> Self {
        self.gated(self.all(0.0) - self)
    }

    /// Within 3 ulp.
    #[inline(always)]
    pub(crate) fn tanh(self) -> Self {
        let (scale, q) = (self + self).abs().min(self.all(20.0)).split();
        let grown = q.fma(scale, scale - self.all(1.0));
        (grown / (grown + self.all(2.0))).copysign(self)
    }

    /// [`split`](Self::split) for `erfc`, from 0 to 4.
    #[inline(always)]
    fn split_erfc(self) -> (Self, Self) {
        const NEGATED: [f32; 8] = {
            let [a, b, c, d, e, f, g, h] = ERFC_EXPONENT;
            [-a, -b, -c, -d, -e, -f, -g, -h]
        };
        (self * self.polynomial(NEGATED)).split()
    }

    /// Within 3.5 ulp.
    #[inline(always)]
    pub(crate) fn erf(self) -> Self {
        let (scale, q) = self.abs().min(self.all(4.0)).split_erfc();
        q.fma(scale, scale - self.all(1.0)).copysign(self)
    }

    /// Within `2e-7 * |x|`.
    #[inline(always)]
    pub(crate) fn gelu(self) -> Self {
        let size = self.abs() * self.all(FRAC_1_SQRT_2);
        let (scale, q) = size.min(self.all(4.0)).split_erfc();
        let tail = self.all(4.0).select_less(size, self.all(0.0), q.fma(scale, scale) * self.all(0.5));
        self * self.select_less(self.all(0.0), tail, self.all(1.0) - tail)
    }

    /// Within `2e-7 * |x|` of the approximation.
    #[inline(always)]
    pub(crate) fn tanh_gelu(self) -> Self {
        let [linear, cubic] = TANH_GELU_GATE;
        self.gated(self * (self * self).fma(self.all(-cubic as f32), self.all(-linear as f32)))
    }

    #[inline(always)]
    pub(crate) fn leaky_relu(self, slope: Self) -> Self {
        self.all(0.0).select_less(self, self, self * slope)
    }
}

/// Adding this rounds a small number to a whole one, and leaves the exponent field of that power of two in the low bits.
const BIASED_ROUNDER: f32 = ROUNDER + 127.0;
