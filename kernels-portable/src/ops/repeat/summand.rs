//! How each dtype is summed.

use core::ops::Add;

use bytemuck::{Pod, Zeroable};
use rushlight_runtime::Bool;

use crate::simd::{Half, Isa};

pub(super) const LANES: usize = 8;

/// An element type that can be summed. Integers wrap, so the unsigned types serve the signed ones too.
pub(super) trait Summand: Pod + Send + Sync {
    type Sum: Pod;

    fn plus(a: Self::Sum, b: Self::Sum) -> Self::Sum;

    fn widen_one(self) -> Self::Sum;

    fn narrow_one(sum: Self::Sum) -> Self;

    #[inline(always)]
    fn widen(_: impl Isa, values: [Self; LANES]) -> [Self::Sum; LANES] {
        let mut sums = [Self::Sum::zeroed(); LANES];
        for lane in 0..LANES {
            sums[lane] = values[lane].widen_one();
        }
        sums
    }

    #[inline(always)]
    fn narrow(_: impl Isa, sums: [Self::Sum; LANES]) -> [Self; LANES] {
        let mut values = [Self::zeroed(); LANES];
        for lane in 0..LANES {
            values[lane] = Self::narrow_one(sums[lane]);
        }
        values
    }
}

macro_rules! summed_as_they_are {
    ($add:ident: $($type:ty),*) => {$(
        impl Summand for $type {
            type Sum = Self;

            #[inline(always)]
            fn plus(a: Self, b: Self) -> Self {
                a.$add(b)
            }

            #[inline(always)]
            fn widen_one(self) -> Self {
                self
            }

            #[inline(always)]
            fn narrow_one(sum: Self) -> Self {
                sum
            }
        }
    )*};
}
summed_as_they_are!(wrapping_add: u8, u16, u32, u64);
summed_as_they_are!(add: f32, f64);

impl Summand for Bool {
    type Sum = u8;

    #[inline(always)]
    fn plus(a: u8, b: u8) -> u8 {
        a | b
    }

    #[inline(always)]
    fn widen_one(self) -> u8 {
        bytemuck::cast(self)
    }

    #[inline(always)]
    fn narrow_one(sum: u8) -> Self {
        (sum != 0).into()
    }
}

impl<H: Half> Summand for H {
    type Sum = f32;

    #[inline(always)]
    fn plus(a: f32, b: f32) -> f32 {
        a + b
    }

    #[inline(always)]
    fn widen_one(self) -> f32 {
        Half::widen_one(self)
    }

    #[inline(always)]
    fn narrow_one(sum: f32) -> H {
        Half::narrow_one(sum)
    }

    #[inline(always)]
    fn widen(isa: impl Isa, values: [H; LANES]) -> [f32; LANES] {
        Half::widen(isa, values)
    }

    #[inline(always)]
    fn narrow(isa: impl Isa, sums: [f32; LANES]) -> [H; LANES] {
        Half::narrow(isa, sums)
    }
}
