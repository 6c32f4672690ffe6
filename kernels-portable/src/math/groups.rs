//! The curves of neural networks, on several vectors at once.
//!
//! Each is a long chain of operations that wait for one another, and a processor looks too little ahead to overlap the
//! chains of a loop. Here every operation is done on all the vectors before the next, which is about thrice as fast.

use core::f32::consts::{FRAC_1_SQRT_2, LOG2_E};

use super::ROUNDER;
use super::exponential::{ERFC_EXPONENT, EXP_TAIL, LN_2, TANH_GELU_GATE};
use crate::simd::{Floats, Vector, Wide};

const VECTORS: usize = 4;

#[derive(Clone, Copy)]
pub(crate) struct Group {
    isa: Wide,
    vectors: [Vector; VECTORS],
}

/// A group of `$result` for each `$index`. Closures might not be inlined, and would then lose the instruction set.
macro_rules! each {
    ($group:expr, |$isa:ident, $index:ident| $result:expr) => {{
        let (mut group, $isa) = ($group, $group.isa);
        for $index in 0..VECTORS {
            group.vectors[$index] = $result;
        }
        group
    }};
}

macro_rules! operators {
    ($($trait:ident::$name:ident => $operation:ident,)*) => {$(
        impl core::ops::$trait for Group {
            type Output = Self;

            #[inline(always)]
            fn $name(self, other: Self) -> Self {
                each!(self, |isa, i| isa.$operation(self.vectors[i], other.vectors[i]))
            }
        }
    )*};
}

operators! { Add::add => add, Sub::sub => difference, Mul::mul => product, Div::div => quotient, }

impl Group {
    pub(crate) const LEN: usize = VECTORS * 8;

    #[inline(always)]
    pub(crate) fn new(isa: Wide, values: [f32; Self::LEN]) -> Self {
        Self { isa, vectors: bytemuck::cast(values) }
    }

    #[inline(always)]
    pub(crate) fn values(self) -> [f32; Self::LEN] {
        bytemuck::cast(self.vectors)
    }

    /// A group with `value` in every lane.
    #[inline(always)]
    pub(crate) fn all(self, value: f32) -> Self {
        Self { vectors: [self.isa.splat(value); VECTORS], ..self }
    }

    /// The sum of the lanes.
    #[inline(always)]
    pub(crate) fn total(self) -> f32 {
        let (isa, [a, b, c, d]) = (self.isa, self.vectors);
        let [a, b, c, d, e, f, g, h]: [f32; 8] = bytemuck::cast(isa.add(isa.add(a, b), isa.add(c, d)));
        ((a + e) + (c + g)) + ((b + f) + (d + h))
    }

    /// The greatest lane, if none is NaN.
    #[inline(always)]
    pub(crate) fn greatest(self) -> f32 {
        let (isa, [a, b, c, d], most) = (self.isa, self.vectors, super::at_least);
        let [a, b, c, d, e, f, g, h]: [f32; 8] = bytemuck::cast(isa.at_least(isa.at_least(a, b), isa.at_least(c, d)));
        most(most(most(a, e), most(c, g)), most(most(b, f), most(d, h)))
    }

    /// Keeps a NaN in `self`. One in `other` may or may not be kept.
    #[inline(always)]
    pub(crate) fn at_least(self, other: Self) -> Self {
        each!(self, |isa, i| isa.at_least(self.vectors[i], other.vectors[i]))
    }

    #[inline(always)]
    fn at_most(self, most: f32) -> Self {
        each!(self, |isa, i| isa.at_most(self.vectors[i], isa.splat(most)))
    }

    #[inline(always)]
    fn times_plus(self, factor: Self, term: Self) -> Self {
        each!(self, |isa, i| isa.fused(self.vectors[i], factor.vectors[i], term.vectors[i]))
    }

    #[inline(always)]
    fn with_sign(self, sign: Self) -> Self {
        each!(self, |isa, i| isa.with_sign(self.vectors[i], sign.vectors[i]))
    }

    #[inline(always)]
    fn abs(self) -> Self {
        self.with_sign(self.all(0.0))
    }

    #[inline(always)]
    fn polynomial<const N: usize>(self, coefficients: [f32; N]) -> Self {
        let mut sum = self.all(coefficients[N - 1]);
        for i in (0..N - 1).rev() {
            sum = sum.times_plus(self, self.all(coefficients[i]));
        }
        sum
    }

    /// `(2^n, q)` such that `exp` is `2^n * (1 + q)`, from -88 to 89. At those ends `2^n` is zero and infinity.
    #[inline(always)]
    fn split(self) -> (Self, Self) {
        let shifted = self.times_plus(self.all(LOG2_E), self.all(ROUNDER + 127.0));
        let n = shifted - self.all(ROUNDER + 127.0);
        let r = n.times_plus(self.all(-LN_2[1]), n.times_plus(self.all(-LN_2[0]), self));
        (
            each!(self, |isa, i| isa.low_bits_as_exponent(shifted.vectors[i])),
            (r * r).times_plus(r.polynomial(EXP_TAIL), r),
        )
    }

    /// `exp`, for arguments up to 0. Within 1.5 ulp, except that it is 0 below -87.6.
    #[inline(always)]
    pub(crate) fn decay(self) -> Self {
        let (scale, q) = self.at_least(self.all(-88.0)).split();
        q.times_plus(scale, scale)
    }

    /// `self * sigmoid(-gate)`
    #[inline(always)]
    fn damped(self, gate: Self) -> Self {
        let (scale, q) = gate.at_least(self.all(-88.0)).at_most(89.0).split();
        self / (q + self.all(1.0)).times_plus(scale, self.all(1.0))
    }

    /// Within 3 ulp, except that it is 0 below -88.3.
    #[inline(always)]
    pub(crate) fn sigmoid(self) -> Self {
        self.all(1.0).damped(self.all(0.0) - self)
    }

    /// Within 3 ulp.
    #[inline(always)]
    pub(crate) fn tanh(self) -> Self {
        let (scale, q) = (self + self).abs().at_most(20.0).split();
        let grown = q.times_plus(scale, scale - self.all(1.0));
        (grown / (grown + self.all(2.0))).with_sign(self)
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
        let (scale, q) = self.abs().at_most(4.0).split_erfc();
        q.times_plus(scale, scale - self.all(1.0)).with_sign(self)
    }

    /// Within `2e-7 * |x|`, and within `5e-8` below -5.7.
    #[inline(always)]
    pub(crate) fn gelu(self) -> Self {
        let size = (self.abs() * self.all(FRAC_1_SQRT_2)).at_most(4.0);
        let (scale, q) = size.split_erfc();
        q.times_plus(scale, scale).times_plus(size * self.all(-FRAC_1_SQRT_2), self.at_least(self.all(0.0)))
    }

    /// Within `2e-7 * |x|` of the approximation.
    #[inline(always)]
    pub(crate) fn tanh_gelu(self) -> Self {
        let [linear, cubic] = TANH_GELU_GATE;
        self.damped(self * (self * self).times_plus(self.all(-cubic as f32), self.all(-linear as f32)))
    }

    #[inline(always)]
    pub(crate) fn leaky_relu(self, slope: f32) -> Self {
        self.at_most(0.0).times_plus(self.all(slope), self.at_least(self.all(0.0)))
    }
}
