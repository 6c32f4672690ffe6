//! x86-64 processors from Haswell and Zen on.

use core::arch::asm;
use core::arch::x86_64::*;

use bytemuck::{Pod, cast};

use super::Isa;

cpufeatures::new!(features, "avx2", "fma", "f16c", "bmi1", "bmi2", "popcnt");

/// Proof that the processor has AVX2, FMA, F16C, BMI1, BMI2 and POPCNT.
#[derive(Clone, Copy)]
pub(crate) struct Avx2(());

impl Avx2 {
    /// The token, if the processor and the operating system allow it. The answer is cached.
    #[inline]
    pub(crate) fn detect() -> Option<Self> {
        features::get().then_some(Self(()))
    }

    /// Calls `body`, which is compiled for this instruction set as far as it is inlined.
    #[inline(always)]
    pub(crate) fn run<R>(self, body: impl FnOnce(Self) -> R) -> R {
        #[target_feature(enable = "avx2,fma,f16c,bmi1,bmi2,popcnt")]
        fn enabled<R>(isa: Avx2, body: impl FnOnce(Avx2) -> R) -> R {
            body(isa)
        }
        // SAFETY: `self` exists, so `detect` found every feature that `enabled` asks for.
        unsafe { enabled(self, body) }
    }
}

impl Isa for Avx2 {
    type Integers = __m256i;

    #[inline(always)]
    fn has_vectors(self) -> bool {
        true
    }

    #[inline(always)]
    fn pin<T: Pod>(self, lanes: T) -> T {
        // SAFETY: `self` proves AVX2.
        unsafe {
            match size_of::<T>() {
                16 => cast(pin_half(cast(lanes))),
                32 => cast(pin(cast(lanes))),
                64 => {
                    let [low, high] = cast(lanes);
                    cast([pin(low), pin(high)])
                }
                _ => lanes,
            }
        }
    }

    #[inline(always)]
    fn mul_add(self, a: f32, b: f32, c: f32) -> f32 {
        // SAFETY: `self` proves FMA.
        unsafe { _mm_cvtss_f32(_mm_fmadd_ss(_mm_set_ss(a), _mm_set_ss(b), _mm_set_ss(c))) }
    }

    #[inline(always)]
    fn equal(self, width: usize, a: Self::Integers, b: Self::Integers) -> Self::Integers {
        // SAFETY: `self` proves AVX2.
        unsafe {
            match width {
                1 => _mm256_cmpeq_epi8(a, b),
                2 => _mm256_cmpeq_epi16(a, b),
                4 => _mm256_cmpeq_epi32(a, b),
                _ => _mm256_cmpeq_epi64(a, b),
            }
        }
    }

    #[inline(always)]
    fn greater(self, width: usize, a: Self::Integers, b: Self::Integers) -> Self::Integers {
        // SAFETY: `self` proves AVX2.
        unsafe {
            match width {
                1 => _mm256_cmpgt_epi8(a, b),
                2 => _mm256_cmpgt_epi16(a, b),
                4 => _mm256_cmpgt_epi32(a, b),
                _ => _mm256_cmpgt_epi64(a, b),
            }
        }
    }

    #[inline(always)]
    fn subtract(self, width: usize, a: Self::Integers, b: Self::Integers) -> Self::Integers {
        // SAFETY: `self` proves AVX2.
        unsafe {
            match width {
                1 => _mm256_sub_epi8(a, b),
                2 => _mm256_sub_epi16(a, b),
                4 => _mm256_sub_epi32(a, b),
                _ => _mm256_sub_epi64(a, b),
            }
        }
    }

    #[inline(always)]
    fn select(self, mask: Self::Integers, a: Self::Integers, b: Self::Integers) -> Self::Integers {
        // SAFETY: `self` proves AVX2.
        unsafe { _mm256_blendv_epi8(b, a, mask) }
    }

    #[inline(always)]
    fn nonzero_bits(self, bytes: &[u8; 64]) -> u64 {
        let [low, high]: [__m256i; 2] = cast(*bytes);
        // SAFETY: `self` proves AVX2.
        let zeros = unsafe {
            let zero = _mm256_setzero_si256();
            [_mm256_movemask_epi8(_mm256_cmpeq_epi8(low, zero)), _mm256_movemask_epi8(_mm256_cmpeq_epi8(high, zero))]
        };
        !cast::<[i32; 2], u64>(zeros)
    }

    #[inline(always)]
    fn shuffle(self, table: &[u8; 16], picks: &[u8; 32]) -> [u8; 32] {
        // SAFETY: `self` proves AVX2.
        cast(unsafe { _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(cast(*table)), cast(*picks)) })
    }

    #[inline(always)]
    fn transpose(self, tile: [[u32; 8]; 8]) -> [[u32; 8]; 8] {
        let [a, b, c, d, e, f, g, h]: [__m256i; 8] = cast(tile);
        // SAFETY: `self` proves AVX2.
        unsafe {
            let ([a, b, c, d], [e, f, g, h]) = (transpose_halves([a, b, c, d]), transpose_halves([e, f, g, h]));
            let (low, high) = (_mm256_permute2x128_si256::<0x20>, _mm256_permute2x128_si256::<0x31>);
            cast([low(a, e), low(b, f), low(c, g), low(d, h), high(a, e), high(b, f), high(c, g), high(d, h)])
        }
    }

    #[inline(always)]
    fn widen_f16(self, bits: [u16; 8]) -> [f32; 8] {
        // SAFETY: `self` proves F16C.
        cast(unsafe { _mm256_cvtph_ps(cast(bits)) })
    }

    #[inline(always)]
    fn narrow_f16(self, values: [f32; 8]) -> [u16; 8] {
        // SAFETY: `self` proves F16C.
        cast(unsafe { _mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(cast(values)) })
    }
}

#[inline]
#[target_feature(enable = "avx2")]
fn pin(mut vector: __m256i) -> __m256i {
    // SAFETY: there is no instruction.
    unsafe { asm!("/* {} */", inout(ymm_reg) vector, options(pure, nomem, nostack, preserves_flags)) };
    vector
}

#[inline]
#[target_feature(enable = "avx2")]
fn pin_half(mut vector: __m128i) -> __m128i {
    // SAFETY: there is no instruction.
    unsafe { asm!("/* {} */", inout(xmm_reg) vector, options(pure, nomem, nostack, preserves_flags)) };
    vector
}

/// Transposes the four by four words in the low halves, and those in the high halves.
#[inline]
#[target_feature(enable = "avx2")]
fn transpose_halves([a, b, c, d]: [__m256i; 4]) -> [__m256i; 4] {
    let (ab_low, ab_high) = (_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b));
    let (cd_low, cd_high) = (_mm256_unpacklo_epi32(c, d), _mm256_unpackhi_epi32(c, d));
    [
        _mm256_unpacklo_epi64(ab_low, cd_low),
        _mm256_unpackhi_epi64(ab_low, cd_low),
        _mm256_unpacklo_epi64(ab_high, cd_high),
        _mm256_unpackhi_epi64(ab_high, cd_high),
    ]
}
