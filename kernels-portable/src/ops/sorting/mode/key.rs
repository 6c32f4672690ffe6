//! Elements as unsigned integers that compare as `mode` compares the elements.

use core::ops::{BitAnd, BitXor};

use bytemuck::Pod;
use rushlight_runtime::{DType, bf16, f16};

use crate::simd::vectorize;

/// An unsigned integer as wide as an element.
pub(crate) trait Key:
    Pod + Ord + Send + Sync + Into<u64> + BitAnd<Output = Self> + BitXor<Output = Self>
{
    const ZERO: Self;
    const ONE: Self;
    const MAX: Self;
    const TOP_BIT: Self;

    /// The low bits of `value`.
    fn truncate(value: u64) -> Self;

    fn plus(self, other: Self) -> Self;

    fn minus(self, other: Self) -> Self;
}

macro_rules! keys {
    ($($type:ty),*) => {$(
        impl Key for $type {
            const ZERO: Self = 0;
            const ONE: Self = 1;
            const MAX: Self = Self::MAX;
            const TOP_BIT: Self = 1 << (Self::BITS - 1);

            #[inline(always)]
            fn truncate(value: u64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                self.wrapping_add(other)
            }

            #[inline(always)]
            fn minus(self, other: Self) -> Self {
                self.wrapping_sub(other)
            }
        }
    )*};
}
keys!(u8, u16, u32, u64);

/// How the bits of an element become its key.
#[derive(Clone, Copy)]
pub(crate) enum Encoding<K> {
    Bool,
    Integer { sign: K },
    Float { infinity: K },
}

impl<K: Key> Encoding<K> {
    pub(crate) fn of(dtype: DType) -> Self {
        let float = |infinity: u64| Self::Float { infinity: K::truncate(infinity) };
        match dtype {
            DType::Bool => Self::Bool,
            DType::U8 => Self::Integer { sign: K::ZERO },
            DType::F16 => float(f16::INFINITY.to_bits().into()),
            DType::BF16 => float(bf16::INFINITY.to_bits().into()),
            DType::F32 => float(f32::INFINITY.to_bits().into()),
            DType::F64 => float(f64::INFINITY.to_bits()),
            _ => Self::Integer { sign: K::TOP_BIT },
        }
    }

    #[inline(always)]
    pub(crate) fn key(self, bits: K) -> K {
        match self {
            Self::Integer { sign } => bits ^ sign,
            Self::Float { infinity } if size_of::<K>() > 1 => {
                // Counting out from the middle gives both zeros the same key.
                let magnitude = bits & (K::MAX ^ K::TOP_BIT);
                let number = if bits == magnitude { K::TOP_BIT.plus(magnitude) } else { K::TOP_BIT.minus(magnitude) };
                if magnitude > infinity { K::MAX } else { number }
            }
            _ => bits.min(K::ONE),
        }
    }

    /// The bits of the element that has `key`, unless several have.
    #[inline(always)]
    pub(super) fn only_element(self, key: K) -> Option<K> {
        match self {
            Self::Integer { sign } => Some(key ^ sign),
            Self::Float { .. } if key == K::TOP_BIT || key == K::MAX => None,
            Self::Float { .. } => Some(if key > K::TOP_BIT { key ^ K::TOP_BIT } else { K::ZERO.minus(key) }),
            Self::Bool => (key == K::ZERO).then_some(key),
        }
    }

    /// Writes the keys of `elements` to `keys`, and returns the least and the greatest.
    pub(super) fn apply(self, elements: &[K], keys: &mut [K]) -> (K, K) {
        // Each arm is a loop with no branch in it.
        vectorize(
            #[inline(always)]
            move || match self {
                Self::Integer { sign } => Self::Integer { sign }.apply_each(elements, keys),
                Self::Float { infinity } if size_of::<K>() > 1 => Self::Float { infinity }.apply_each(elements, keys),
                _ if size_of::<K>() == 1 => Self::Bool.apply_each(elements, keys),
                _ => (K::ZERO, K::MAX),
            },
        )
    }

    #[inline(always)]
    fn apply_each(self, elements: &[K], keys: &mut [K]) -> (K, K) {
        let (mut least, mut greatest) = (K::MAX, K::ZERO);
        for (key, &element) in keys.iter_mut().zip(elements) {
            *key = self.key(element);
            (least, greatest) = (least.min(*key), greatest.max(*key));
        }
        (least, greatest)
    }
}

/// The most frequent key so far.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Leader<K> {
    pub(super) key: K,
    pub(super) count: usize,
}

impl<K: Key> Leader<K> {
    pub(super) const NONE: Self = Self { key: K::MAX, count: 0 };

    /// Takes `key` if it occurs more often, or as often and is less.
    #[inline(always)]
    pub(super) fn challenge(&mut self, key: K, count: usize) {
        if count > self.count || count == self.count && key < self.key {
            *self = Self { key, count };
        }
    }
}
