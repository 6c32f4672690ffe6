//! Operators that draw each element by itself.

use rushlight_runtime::internal::ops::random::{Draw, Exponential, Integers};
use rushlight_runtime::{Context, DType, Result, TensorMut};

use super::philox::{BATCH, Philox, below, wide_word};
use crate::cast::Cast;
use crate::math;
use crate::number::Float;
use crate::simd::Isa;
use crate::stream::generate;

pub(super) trait Drawn: Float {
    const WORDS: usize = size_of::<Self>() / 4;
    const DIGITS: u32;
    /// The batch's `i`-th value in `[0, 1)`, of which only the first `digits` bits may be set.
    fn uniform(words: &[u32; BATCH], i: usize, digits: u32) -> Self;
    /// The same in `(0, 1)`, with all the bits that were drawn where it is small.
    fn open_uniform(words: &[u32; BATCH], i: usize) -> Self;

    fn sin_cos(self, isa: impl Isa) -> (Self, Self);
}

impl Drawn for f32 {
    const DIGITS: u32 = Self::MANTISSA_DIGITS;
    #[inline(always)]
    fn uniform(words: &[u32; BATCH], i: usize, digits: u32) -> Self {
        (words[i] >> (32 - digits)) as i32 as f32 * (1.0 / (1 << digits) as f32)
    }
    #[inline(always)]
    fn open_uniform(words: &[u32; BATCH], i: usize) -> Self {
        math::min(((words[i] >> 1) as i32 as f32 + 0.5) / (1u32 << 31) as f32, 1f32.next_down())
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
        (wide_word(words, i) >> (64 - digits)) as i64 as f64 * (1.0 / (1i64 << digits) as f64)
    }
    fn open_uniform(words: &[u32; BATCH], i: usize) -> Self {
        (((wide_word(words, i) >> 1) as i64 as f64 + 0.5) / (1u64 << 63) as f64).min(1f64.next_down())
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
    let philox = Philox::reserve(context, out.numel(), T::WORDS);
    let len = BATCH / T::WORDS;
    generate::<D, T>(context, out, &|first, values| {
        let mut drawn = [T::ZERO; BATCH];
        for (batch, values) in (first / len..).zip(values.chunks_mut(len)) {
            shape(&philox.batch(batch), &mut drawn);
            values.copy_from_slice(&drawn[..values.len()]);
        }
    })
}

/// The significant bits of a float, or 64 for any other dtype.
#[inline]
fn digits_of(dtype: DType) -> u32 {
    match dtype {
        DType::F16 => half::f16::MANTISSA_DIGITS,
        DType::BF16 => half::bf16::MANTISSA_DIGITS,
        DType::F32 => f32::MANTISSA_DIGITS,
        DType::F64 => f64::MANTISSA_DIGITS,
        _ => u64::BITS,
    }
}

pub fn rand<const D: u32>(context: &mut Context<'_>, _: &Draw, out: &mut TensorMut<'_>) -> Result<()> {
    match_float!(D, out.dtype(), T, {
        // With more digits than the dtype has, a value could round up to 1.
        let digits = digits_of(out.dtype());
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

pub fn exponential<const D: u32>(context: &mut Context<'_>, plan: &Exponential, out: &mut TensorMut<'_>) -> Result<()> {
    match_float!(D, out.dtype(), T, {
        draw::<D, T>(context, out, &|words, values| exponentials(words, T::of(plan.mean), values))
    })
}

/// Fills as many of `values` as a batch of words is enough for. None is zero unless `mean` is.
pub(super) fn exponentials<T: Drawn>(words: &[u32; BATCH], mean: T, values: &mut [T; BATCH]) {
    with_isa_for!(T, isa => for (i, value) in values[..BATCH / T::WORDS].iter_mut().enumerate() {
        *value = -(-T::open_uniform(words, i)).logarithm_1p(isa) * mean;
    });
}

pub fn randint<const D: u32>(context: &mut Context<'_>, plan: &Integers, out: &mut TensorMut<'_>) -> Result<()> {
    let philox = Philox::reserve(context, out.numel(), 2);
    let digits = digits_of(out.dtype());
    generate::<D, i64>(context, out, &|first, values| {
        for (batch, values) in (first / (BATCH / 2)..).zip(values.chunks_mut(BATCH / 2)) {
            let words = philox.batch(batch);
            for (i, value) in values.iter_mut().enumerate() {
                *value = plan.low.wrapping_add_unsigned(below(plan.count, wide_word(&words, i)));
            }
        }
        // A float is rounded down, so that it stays under the bound.
        for value in values.iter_mut().filter(|_| digits < u64::BITS) {
            *value &= -1 << (u64::BITS - value.unsigned_abs().leading_zeros()).saturating_sub(digits);
        }
    })
}
