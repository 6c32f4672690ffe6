//! Arithmetic on the compute types. Integers wrap.

use core::ops::{Add, Div, Mul, Neg, Sub};

use rushlight_runtime::{Complex, DType, DTypeSet};

use crate::cast::Cast;
use crate::select::has_any;
use crate::simd::{self, Isa};

/// Evaluates `$body` with `$T` as the type that a real `$dtype` is computed in. Bool becomes 0 or 1.
macro_rules! match_real {
    ($D:expr, $dtype:expr, $T:ident, $body:expr) => {
        match_dtype!($D, $dtype, $T = {
            Bool | U8 => u8, I8 => i8, I16 => i16, I32 => i32, I64 => i64, F16 | BF16 | F32 => f32, F64 => f64,
        }, $body)
    };
}

/// Evaluates `$body` with `$T` as the type that a floating `$dtype` is computed in.
macro_rules! match_float {
    ($D:expr, $dtype:expr, $T:ident, $body:expr) => {
        match_dtype!($D, $dtype, $T = { F16 | BF16 | F32 => f32, F64 => f64 }, $body)
    };
}

/// Evaluates `$body` with `Complex<$P>` as the type that a complex `$dtype` is computed in.
macro_rules! match_complex {
    ($D:expr, $dtype:expr, $P:ident, $body:expr) => {
        match_dtype!($D, $dtype, $P = { Complex32 | Complex64 => f32, Complex128 => f64 }, $body)
    };
}

/// A table's dtypes, with `result` if it has bool or an integer: for operators that give that for those.
pub(crate) const fn integers_giving(bits: u32, result: DType) -> u32 {
    if has_any(bits, DTypeSet::INTEGER.union(DTypeSet::of(&[DType::Bool]))) { bits | 1 << result as u32 } else { bits }
}

pub(crate) trait Number: Cast + PartialEq {
    const ZERO: Self;
    const ONE: Self;
    fn plus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
}

pub(crate) trait Real: Number + PartialOrd {
    /// The ends of the order: the infinities, for floats.
    const LEAST: Self;
    const MOST: Self;
    fn negated(self) -> Self;
    fn magnitude(self) -> Self;
    fn is_nan(self) -> bool;

    /// The greater of the two, or a NaN if there is one, or `self` on a tie.
    #[inline(always)]
    fn greater(self, other: Self) -> Self {
        if (other > self) | other.is_nan() { other } else { self }
    }

    #[inline(always)]
    fn lesser(self, other: Self) -> Self {
        if (other < self) | other.is_nan() { other } else { self }
    }
}

pub(crate) trait Integer: Real {
    /// The quotient rounded towards zero, and what it leaves. Both are 0 for a divisor of 0.
    fn divided(self, divisor: Self) -> (Self, Self);
    /// A count that is negative or past the width shifts every bit out.
    fn shifted_left(self, count: Self) -> Self;
    fn shifted_right(self, count: Self) -> Self;
}

pub(crate) trait Float:
    Real + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self> + Neg<Output = Self>
{
    /// From here on, every value is whole.
    const WHOLE: Self;
    fn with_sign_of(self, other: Self) -> Self;
    fn square_root(self) -> Self;
    /// `self * factor + addend`, fused where that is faster.
    fn times_plus(self, isa: impl Isa, factor: Self, addend: Self) -> Self;
    fn exponential(self, isa: impl Isa) -> Self;
    fn logarithm(self, isa: impl Isa) -> Self;
    /// The logarithm of `1 + self`.
    fn logarithm_1p(self, isa: impl Isa) -> Self;

    /// The nearest whole number, with ties to even. Adding `WHOLE` rounds, and unlike `rint` vectorises everywhere.
    #[inline(always)]
    fn nearest(self) -> Self {
        let size = self.magnitude();
        if size < Self::WHOLE { (size + Self::WHOLE - Self::WHOLE).with_sign_of(self) } else { self }
    }

    #[inline(always)]
    fn rounded_down(self) -> Self {
        let nearest = self.nearest();
        if nearest > self { nearest - Self::ONE } else { nearest }
    }

    #[inline(always)]
    fn truncated(self) -> Self {
        self.magnitude().rounded_down().with_sign_of(self)
    }
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        impl Number for $type {
            const ZERO: Self = 0;
            const ONE: Self = 1;
            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                self.wrapping_add(other)
            }
            #[inline(always)]
            fn times(self, other: Self) -> Self {
                self.wrapping_mul(other)
            }
        }

        impl Real for $type {
            const LEAST: Self = Self::MIN;
            const MOST: Self = Self::MAX;
            #[inline(always)]
            fn negated(self) -> Self {
                self.wrapping_neg()
            }
            #[inline(always)]
            fn magnitude(self) -> Self {
                self.abs_diff(0) as Self
            }
            #[inline(always)]
            fn is_nan(self) -> bool {
                false
            }
        }

        impl Integer for $type {
            #[inline(always)]
            fn divided(self, divisor: Self) -> (Self, Self) {
                if divisor == 0 { (0, 0) } else { (self.wrapping_div(divisor), self.wrapping_rem(divisor)) }
            }
            #[inline(always)]
            fn shifted_left(self, count: Self) -> Self {
                self.unbounded_shl(u32::try_from(i64::from(count)).unwrap_or(u32::MAX))
            }
            #[inline(always)]
            fn shifted_right(self, count: Self) -> Self {
                self.unbounded_shr(u32::try_from(i64::from(count)).unwrap_or(u32::MAX))
            }
        }
    )*};
}

integers!(u8, i8, i16, i32, i64);

macro_rules! floats {
    ($($type:ty),*) => {$(
        impl Number for $type {
            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;
            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                self + other
            }
            #[inline(always)]
            fn times(self, other: Self) -> Self {
                self * other
            }
        }

        impl Real for $type {
            const LEAST: Self = Self::NEG_INFINITY;
            const MOST: Self = Self::INFINITY;
            #[inline(always)]
            fn negated(self) -> Self {
                -self
            }
            #[inline(always)]
            fn magnitude(self) -> Self {
                self.abs()
            }
            #[inline(always)]
            fn is_nan(self) -> bool {
                <$type>::is_nan(self)
            }
        }

        impl Number for Complex<$type> {
            const ZERO: Self = Self::new(0.0, 0.0);
            const ONE: Self = Self::new(1.0, 0.0);
            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                self + other
            }
            #[inline(always)]
            fn times(self, other: Self) -> Self {
                self * other
            }
        }
    )*};
}

floats!(f32, f64);

impl Float for f32 {
    const WHOLE: Self = 1.0 / Self::EPSILON;
    #[inline(always)]
    fn with_sign_of(self, other: Self) -> Self {
        self.copysign(other)
    }
    #[inline(always)]
    fn square_root(self) -> Self {
        simd::sqrt(self)
    }
    #[inline(always)]
    fn times_plus(self, isa: impl Isa, factor: Self, addend: Self) -> Self {
        isa.mul_add(self, factor, addend)
    }
    #[inline(always)]
    fn exponential(self, isa: impl Isa) -> Self {
        crate::math::exp(isa, self)
    }
    #[inline(always)]
    fn logarithm(self, isa: impl Isa) -> Self {
        crate::math::log(isa, self)
    }

    #[inline(always)]
    fn logarithm_1p(self, isa: impl Isa) -> Self {
        crate::math::log1p(isa, self)
    }
}

impl Float for f64 {
    const WHOLE: Self = 1.0 / Self::EPSILON;
    #[inline(always)]
    fn with_sign_of(self, other: Self) -> Self {
        self.copysign(other)
    }
    #[inline(always)]
    fn square_root(self) -> Self {
        libm::sqrt(self)
    }
    #[inline(always)]
    fn times_plus(self, _: impl Isa, factor: Self, addend: Self) -> Self {
        self * factor + addend
    }
    #[inline(always)]
    fn exponential(self, isa: impl Isa) -> Self {
        crate::math::exp_f64(isa, self)
    }
    #[inline(always)]
    fn logarithm(self, _: impl Isa) -> Self {
        libm::log(self)
    }

    #[inline(always)]
    fn logarithm_1p(self, _: impl Isa) -> Self {
        libm::log1p(self)
    }
}

/// [`with_isa!`](crate::simd::with_isa) if `$T` is float32, and otherwise the baseline alone, which halves the code.
macro_rules! with_isa_for {
    ($T:ty, $isa:ident => $body:expr) => {
        if const { matches!(<$T as rushlight_runtime::Element>::DTYPE, rushlight_runtime::DType::F32) } {
            $crate::simd::with_isa!($isa => $body)
        } else {
            let $isa = $crate::simd::Baseline;
            $body
        }
    };
}
