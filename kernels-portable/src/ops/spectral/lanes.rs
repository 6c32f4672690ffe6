//! A complex number from each of several lines. The parts are kept apart, so that arithmetic needs no shuffles.

use core::ops::{Add, Mul, Sub};

use bytemuck::{Pod, Zeroable, bytes_of, bytes_of_mut, cast, cast_slice, pod_read_unaligned};
use rushlight_runtime::{Complex, IS_SMALL_TARGET};

use crate::number::Float;
use crate::simd::{Isa, Simd};

/// The most lines that are transformed side by side.
pub(super) const MAX_LANES: usize = if IS_SMALL_TARGET { 1 } else { 8 };

/// A float that transforms are computed in.
pub(super) trait Precision: Float {
    /// A number from each line.
    type Vector: Pod + Send + Sync + AsRef<[Self]> + AsMut<[Self]>;
    const LANES: usize = size_of::<Self::Vector>() / size_of::<Self>();

    fn splat(self) -> Self::Vector;
}

impl Precision for f32 {
    type Vector = [Self; MAX_LANES];

    #[inline(always)]
    fn splat(self) -> Self::Vector {
        [self; _]
    }
}

impl Precision for f64 {
    type Vector = [Self; MAX_LANES.div_ceil(2)];

    #[inline(always)]
    fn splat(self) -> Self::Vector {
        [self; _]
    }
}

/// As it lies in scratch: the real parts, then the imaginary ones.
pub(super) type Stored<P> = [<P as Precision>::Vector; 2];

/// An instruction set with both kinds of vectors.
pub(super) trait Vectors: Isa + Simd {}

impl<I: Isa + Simd> Vectors for I {}

#[derive(Clone, Copy)]
enum Operation {
    Add,
    Sub,
    Mul,
    /// `a * b + c`
    Fma,
}

/// For float32 it names the vector instructions: in a butterfly, the compiler finds only some of them by itself.
#[inline(always)]
fn apply<I: Vectors, P: Precision>(isa: I, operation: Operation, [a, b, c]: [P::Vector; 3]) -> P::Vector {
    let mut result = P::Vector::zeroed();
    if const { size_of::<P>() == size_of::<f32>() && P::LANES >= I::LANES } {
        let size = size_of::<I::Vector>();
        for piece in 0..P::LANES / I::LANES {
            let bytes = piece * size..(piece + 1) * size;
            let a = pod_read_unaligned(&bytes_of(&a)[bytes.clone()]);
            let b = pod_read_unaligned(&bytes_of(&b)[bytes.clone()]);
            let vector = match operation {
                Operation::Add => isa.add(a, b),
                Operation::Sub => isa.sub(a, b),
                Operation::Mul => isa.mul(a, b),
                Operation::Fma => isa.fma(a, b, pod_read_unaligned(&bytes_of(&c)[bytes.clone()])),
            };
            bytes_of_mut(&mut result)[bytes].copy_from_slice(bytes_of(&vector));
        }
        return result;
    }
    for lane in 0..P::LANES {
        let (a, b, c) = (a.as_ref()[lane], b.as_ref()[lane], c.as_ref()[lane]);
        result.as_mut()[lane] = match operation {
            Operation::Add => a + b,
            Operation::Sub => a - b,
            Operation::Mul => a * b,
            Operation::Fma => a.times_plus(isa, b, c),
        };
    }
    isa.pin(result)
}

/// The real parts of the lanes, or the imaginary ones.
#[derive(Clone, Copy)]
struct Part<I, P: Precision>(I, P::Vector);

impl<I: Vectors, P: Precision> Part<I, P> {
    #[inline(always)]
    fn splat(self, value: P) -> Self {
        Self(self.0, P::splat(value))
    }

    #[inline(always)]
    fn with(self, operation: Operation, other: Self) -> Self {
        Self(self.0, apply::<I, P>(self.0, operation, [self.1, other.1, other.1]))
    }

    #[inline(always)]
    fn fma(self, factor: Self, addend: Self) -> Self {
        Self(self.0, apply::<I, P>(self.0, Operation::Fma, [self.1, factor.1, addend.1]))
    }

    #[inline(always)]
    fn negated(self) -> Self {
        self.with(Operation::Mul, self.splat(-P::ONE))
    }
}

#[derive(Clone, Copy)]
pub(super) struct Lanes<I, P: Precision> {
    re: Part<I, P>,
    im: Part<I, P>,
}

impl<I: Vectors, P: Precision> Lanes<I, P> {
    #[inline(always)]
    pub(super) fn new(isa: I, [re, im]: Stored<P>) -> Self {
        Self { re: Part(isa, re), im: Part(isa, im) }
    }

    #[inline(always)]
    pub(super) fn stored(self) -> Stored<P> {
        [self.re.1, self.im.1]
    }

    /// Eight neighbouring float32 numbers of one line, from the start of `pairs`.
    #[inline(always)]
    pub(super) fn of_pairs(isa: I, pairs: &[P]) -> Self {
        let mut vectors = [[0; 8]; 2];
        vectors.as_flattened_mut().copy_from_slice(cast_slice(&pairs[..16]));
        Self::new(isa, cast(isa.unzip(vectors)))
    }

    /// Undoes [`of_pairs`](Self::of_pairs).
    #[inline(always)]
    pub(super) fn write_pairs(self, pairs: &mut [P]) {
        pairs[..16].copy_from_slice(cast_slice(&self.re.0.zip(cast(self.stored()))));
    }

    /// Eight float32 lanes, last first.
    #[inline(always)]
    pub(super) fn reversed(self) -> Self {
        let isa = self.re.0;
        Self::new(isa, cast([isa.reverse(cast(self.re.1)), isa.reverse(cast(self.im.1))]))
    }

    #[inline(always)]
    pub(super) fn conj(self) -> Self {
        Self { re: self.re, im: self.im.negated() }
    }

    /// `self + i * other` and `self - i * other`
    #[inline(always)]
    pub(super) fn with_turned(self, other: Self) -> [Self; 2] {
        [
            Self { re: self.re.with(Operation::Sub, other.im), im: self.im.with(Operation::Add, other.re) },
            Self { re: self.re.with(Operation::Add, other.im), im: self.im.with(Operation::Sub, other.re) },
        ]
    }

    #[inline(always)]
    pub(super) fn scaled(self, factor: P) -> Self {
        let factor = self.re.splat(factor);
        Self { re: self.re.with(Operation::Mul, factor), im: self.im.with(Operation::Mul, factor) }
    }

    /// `self + other * factor`
    #[inline(always)]
    pub(super) fn plus_scaled(self, other: Self, factor: P) -> Self {
        let factor = self.re.splat(factor);
        Self { re: other.re.fma(factor, self.re), im: other.im.fma(factor, self.im) }
    }

    /// Each lane by its own factor.
    #[inline(always)]
    pub(super) fn times(self, factors: Self) -> Self {
        Self {
            re: self.re.fma(factors.re, self.im.with(Operation::Mul, factors.im).negated()),
            im: self.im.fma(factors.re, self.re.with(Operation::Mul, factors.im)),
        }
    }
}

impl<I: Vectors, P: Precision> Add for Lanes<I, P> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { re: self.re.with(Operation::Add, other.re), im: self.im.with(Operation::Add, other.im) }
    }
}

impl<I: Vectors, P: Precision> Sub for Lanes<I, P> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self { re: self.re.with(Operation::Sub, other.re), im: self.im.with(Operation::Sub, other.im) }
    }
}

impl<I: Vectors, P: Precision> Mul<Complex<P>> for Lanes<I, P> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, factor: Complex<P>) -> Self {
        self.times(Self { re: self.re.splat(factor.re), im: self.re.splat(factor.im) })
    }
}
