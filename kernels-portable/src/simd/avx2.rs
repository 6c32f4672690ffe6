//! x86-64 processors from Haswell and Zen on.

use core::arch::x86_64::*;

use bytemuck::cast;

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
    #[inline(always)]
    fn has_vectors(self) -> bool {
        true
    }

    #[inline(always)]
    fn mul_add(self, a: f32, b: f32, c: f32) -> f32 {
        // SAFETY: `self` proves FMA.
        unsafe { _mm_cvtss_f32(_mm_fmadd_ss(_mm_set_ss(a), _mm_set_ss(b), _mm_set_ss(c))) }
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
