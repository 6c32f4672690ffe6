//! A complex number from each of several lines. The parts are kept apart, so that arithmetic needs no shuffles.

use core::ops::{Add, Mul, Sub};

use bytemuck::{Pod, Zeroable};
use rushlight_runtime::{Complex, IS_SMALL_TARGET};

use crate::number::Float;
use crate::simd::Isa;

/// The most lines that are transformed side by side.
pub(super) const MAX_LANES: usize = if IS_SMALL_TARGET { 1 } else { 8 };

/// A float that transforms are computed in.
pub(super) trait Precision: Float {
    /// A number from each line.
    type Vector: Pod + Send + Sync + AsRef<[Self]> + AsMut<[Self]>;
    const LANES: usize = size_of::<Self::Vector>() / size_of::<Self>();
}

impl Precision for f32 {
    type Vector = [Self; MAX_LANES];
}

impl Precision for f64 {
    type Vector = [Self; MAX_LANES.div_ceil(2)];
}

/// As it lies in scratch: the real parts, then the imaginary ones.
pub(super) type Stored<P> = [<P as Precision>::Vector; 2];

#[derive(Clone, Copy)]
pub(super) struct Lanes<I, P: Precision> {
    isa: I,
    re: P::Vector,
    im: P::Vector,
}

impl<I: Isa, P: Precision> Lanes<I, P> {
    #[inline(always)]
    pub(super) fn new(isa: I, [re, im]: Stored<P>) -> Self {
        Self { isa, re, im }
    }

    #[inline(always)]
    pub(super) fn stored(self) -> Stored<P> {
        [self.re, self.im]
    }

    #[inline(always)]
    fn zip(self, other: Self, function: impl Fn([P; 2], [P; 2]) -> [P; 2]) -> Self {
        let [mut re, mut im] = [P::Vector::zeroed(); 2];
        for lane in 0..P::LANES {
            let [own, others] =
                [[self.re.as_ref()[lane], self.im.as_ref()[lane]], [other.re.as_ref()[lane], other.im.as_ref()[lane]]];
            [re.as_mut()[lane], im.as_mut()[lane]] = function(own, others);
        }
        Self { isa: self.isa, re: self.isa.pin(re), im: self.isa.pin(im) }
    }

    #[inline(always)]
    pub(super) fn conj(self) -> Self {
        self.zip(
            self,
            #[inline(always)]
            |[re, im], _| [re, -im],
        )
    }

    /// `self + i * other` and `self - i * other`
    #[inline(always)]
    pub(super) fn with_turned(self, other: Self) -> [Self; 2] {
        [
            self.zip(
                other,
                #[inline(always)]
                |a, b| [a[0] - b[1], a[1] + b[0]],
            ),
            self.zip(
                other,
                #[inline(always)]
                |a, b| [a[0] + b[1], a[1] - b[0]],
            ),
        ]
    }

    #[inline(always)]
    pub(super) fn scaled(self, factor: P) -> Self {
        self.zip(
            self,
            #[inline(always)]
            |[re, im], _| [re * factor, im * factor],
        )
    }

    /// `self + other * factor`
    #[inline(always)]
    pub(super) fn plus_scaled(self, other: Self, factor: P) -> Self {
        let isa = self.isa;
        self.zip(
            other,
            #[inline(always)]
            |a, b| [b[0].times_plus(isa, factor, a[0]), b[1].times_plus(isa, factor, a[1])],
        )
    }
}

impl<I: Isa, P: Precision> Add for Lanes<I, P> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        self.zip(
            other,
            #[inline(always)]
            |a, b| [a[0] + b[0], a[1] + b[1]],
        )
    }
}

impl<I: Isa, P: Precision> Sub for Lanes<I, P> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        self.zip(
            other,
            #[inline(always)]
            |a, b| [a[0] - b[0], a[1] - b[1]],
        )
    }
}

impl<I: Isa, P: Precision> Mul<Complex<P>> for Lanes<I, P> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, factor: Complex<P>) -> Self {
        let isa = self.isa;
        self.zip(
            self,
            #[inline(always)]
            |[re, im], _| {
                [re.times_plus(isa, factor.re, -(im * factor.im)), im.times_plus(isa, factor.re, re * factor.im)]
            },
        )
    }
}
