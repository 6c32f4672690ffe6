//! A complex number from each of several lines. The parts are kept apart, so that arithmetic needs no shuffles.

use core::ops::{Add, Mul, Sub};

use rushlight_runtime::{Complex, IS_SMALL_TARGET};

pub(super) type Number = Complex<f64>;

/// The lines that are transformed side by side.
pub(super) const LANES: usize = if IS_SMALL_TARGET { 1 } else { 4 };

/// As it lies in scratch: the real parts, then the imaginary ones.
pub(super) type Stored = [[f64; LANES]; 2];

#[derive(Clone, Copy)]
pub(super) struct Lanes(pub Stored);

impl Lanes {
    pub(super) const ZERO: Self = Self([[0.0; LANES]; 2]);

    #[inline(always)]
    pub(super) fn lane(stored: &Stored, lane: usize) -> Number {
        Number::new(stored[0][lane], stored[1][lane])
    }

    #[inline(always)]
    fn zip(self, other: Self, function: impl Fn(Number, Number) -> Number) -> Self {
        let mut result = Self::ZERO;
        for lane in 0..LANES {
            let value = function(Self::lane(&self.0, lane), Self::lane(&other.0, lane));
            (result.0[0][lane], result.0[1][lane]) = (value.re, value.im);
        }
        result
    }

    #[inline(always)]
    pub(super) fn conj(self) -> Self {
        self.zip(self, |a, _| a.conj())
    }

    #[inline(always)]
    pub(super) fn times_i(self) -> Self {
        self.zip(self, |a, _| Number::new(-a.im, a.re))
    }
}

impl Add for Lanes {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        self.zip(other, Add::add)
    }
}

impl Sub for Lanes {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        self.zip(other, Sub::sub)
    }
}

impl<F: Copy> Mul<F> for Lanes
where
    Number: Mul<F, Output = Number>,
{
    type Output = Self;

    #[inline(always)]
    fn mul(self, factor: F) -> Self {
        self.zip(self, |a, _| a * factor)
    }
}
