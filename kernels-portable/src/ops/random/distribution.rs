//! `rand` and `randn`

use rushlight_runtime::internal::ops::random::Draw;
use rushlight_runtime::{Context, DType, Result, TensorMut};

use super::philox::{BATCH, Philox};
use crate::math;
use crate::number::Float;
use crate::simd::Isa;
use crate::stream::generate;

trait Drawn: Float {
    const WORDS: usize = size_of::<Self>() / 4;
    const DIGITS: u32;
    /// The batch's `i`-th value in `[0, 1)`, of which only the first `digits` bits may be set.
    fn uniform(words: &[u32; BATCH], i: usize, digits: u32) -> Self;
    fn sin_cos(self, isa: impl Isa) -> (Self, Self);
}

impl Drawn for f32 {
    const DIGITS: u32 = Self::MANTISSA_DIGITS;
    #[inline(always)]
    fn uniform(words: &[u32; BATCH], i: usize, digits: u32) -> Self {
        (words[i] >> (32 - digits)) as i32 as f32 * (1.0 / (1 << digits) as f32)
    }
    #[inline(always)]
    fn sin_cos(self, isa: impl Isa) -> (Self, Self) {
        (math::sin(isa, self), math::cos(isa, self))
    }
}

impl Drawn for f64 {
    const DIGITS: u32 = Self::MANTISSA_DIGITS;
    #[inline(always)]
    fn uniform(words: &[u32; BATCH], i: usize, digits: u32) -> Self {
        let bits = u64::from(words[i]) << 32 | u64::from(words[i + BATCH / 2]);
        (bits >> (64 - digits)) as i64 as f64 * (1.0 / (1i64 << digits) as f64)
    }
    fn sin_cos(self, _: impl Isa) -> (Self, Self) {
        libm::sincos(self)
    }
}

/// Fills `out` with what `shape` makes of each batch of words.
fn draw<const D: u32, T: Drawn>(
    context: &mut Context<'_>,
    out: &mut TensorMut<'_>,
    shape: &(dyn Fn(&[u32; BATCH], &mut [T; BATCH]) + Sync),
) -> Result<()> {
    let (philox, len) = (Philox::reserve(context, out.numel(), T::WORDS), BATCH / T::WORDS);
    generate::<D, T>(context, out, &|first, values| {
        let mut drawn = [T::ZERO; BATCH];
        for (batch, values) in (first / len..).zip(values.chunks_mut(len)) {
            shape(&philox.batch(batch), &mut drawn);
            values.copy_from_slice(&drawn[..values.len()]);
        }
    })
}

pub fn rand<const D: u32>(context: &mut Context<'_>, _: &Draw, out: &mut TensorMut<'_>) -> Result<()> {
    match_float!(D, out.dtype(), T, {
        // With more digits than the dtype has, a value could round up to 1.
        let digits = match out.dtype() {
            DType::F16 => half::f16::MANTISSA_DIGITS,
            DType::BF16 => half::bf16::MANTISSA_DIGITS,
            _ => <T as Drawn>::DIGITS,
        };
        draw::<D, T>(context, out, &move |words, values| {
            values
                .iter_mut()
                .take(BATCH / T::WORDS)
                .enumerate()
                .for_each(|(i, value)| *value = T::uniform(words, i, digits));
        })
    })
}

pub fn randn<const D: u32>(context: &mut Context<'_>, _: &Draw, out: &mut TensorMut<'_>) -> Result<()> {
    match_float!(D, out.dtype(), T, {
        draw::<D, T>(context, out, &|words, values| with_isa_for!(T, isa => box_muller(isa, words, values)))
    })
}

#[inline(always)]
fn box_muller<T: Drawn>(isa: impl Isa, words: &[u32; BATCH], values: &mut [T; BATCH]) {
    let pairs = BATCH / T::WORDS / 2;
    for i in 0..pairs {
        let radius = (T::of(-2.0) * (T::ONE - T::uniform(words, i, T::DIGITS)).logarithm(isa)).square_root();
        let (sin, cos) = (T::of(core::f64::consts::TAU) * T::uniform(words, pairs + i, T::DIGITS)).sin_cos(isa);
        (values[i], values[pairs + i]) = (radius * cos, radius * sin);
    }
}
