//! Conversion between the 16-bit floats and `f32`, in which they are computed.

use bytemuck::{Pod, cast};
use half::{bf16, f16};

use super::{Isa, with_isa};

/// A 16-bit float.
pub(crate) trait Half: Pod + Send + Sync {
    /// The same value.
    fn widen_one(self) -> f32;

    /// The nearest value, with ties to even.
    fn narrow_one(value: f32) -> Self;

    /// [`Half::widen_one`] for a vector.
    #[inline(always)]
    fn widen(_: impl Isa, values: [Self; 8]) -> [f32; 8] {
        let mut wide = [0.0; 8];
        for lane in 0..8 {
            wide[lane] = values[lane].widen_one();
        }
        wide
    }

    /// [`Half::narrow_one`] for a vector.
    #[inline(always)]
    fn narrow(_: impl Isa, values: [f32; 8]) -> [Self; 8] {
        let mut narrow = [Self::zeroed(); 8];
        for lane in 0..8 {
            narrow[lane] = Self::narrow_one(values[lane]);
        }
        narrow
    }

    /// [`Half::widen_one`] for as many values as both slices hold.
    fn widen_slice(from: &[Self], to: &mut [f32]) {
        with_isa!(isa => convert(from, to, #[inline(always)] |values| Self::widen(isa, values)));
    }

    /// [`Half::narrow_one`] for as many values as both slices hold.
    fn narrow_slice(from: &[f32], to: &mut [Self]) {
        with_isa!(isa => convert(from, to, #[inline(always)] |values| Self::narrow(isa, values)));
    }
}

impl Half for f16 {
    #[inline]
    fn widen_one(self) -> f32 {
        self.to_f32_const()
    }

    #[inline]
    fn narrow_one(value: f32) -> Self {
        Self::from_f32_const(value)
    }

    #[inline(always)]
    fn widen(isa: impl Isa, values: [Self; 8]) -> [f32; 8] {
        isa.widen_f16(cast(values))
    }

    #[inline(always)]
    fn narrow(isa: impl Isa, values: [f32; 8]) -> [Self; 8] {
        cast(isa.narrow_f16(values))
    }
}

// These have no branches, so they vectorise as they are.
impl Half for bf16 {
    #[inline(always)]
    fn widen_one(self) -> f32 {
        f32::from_bits(u32::from(self.to_bits()) << 16)
    }

    #[inline(always)]
    fn narrow_one(value: f32) -> Self {
        const QUIET: u32 = 1 << 22;
        let bits = value.to_bits();
        let rounded = if value.is_nan() { bits | QUIET } else { bits.wrapping_add(0x7fff + (bits >> 16 & 1)) };
        Self::from_bits((rounded >> 16) as u16)
    }
}

#[inline(always)]
fn convert<A: Pod, B: Pod>(from: &[A], to: &mut [B], eight: impl Fn([A; 8]) -> [B; 8]) {
    let len = from.len().min(to.len());
    let (from, from_tail) = from[..len].as_chunks();
    let (to, to_tail) = to[..len].as_chunks_mut();
    for (to, from) in to.iter_mut().zip(from) {
        *to = eight(*from);
    }
    if !from_tail.is_empty() {
        let mut padded = [A::zeroed(); 8];
        padded.iter_mut().zip(from_tail).for_each(|(to, from)| *to = *from);
        to_tail.iter_mut().zip(eight(padded)).for_each(|(to, from)| *to = from);
    }
}
