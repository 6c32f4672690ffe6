//! x86-64 processors from Haswell and Zen on.

use core::arch::asm;
use core::arch::x86_64::*;

use bytemuck::{Pod, cast};
use half::{bf16, f16};

use super::vector::intrinsics;
use super::{Avx2, Isa, MAX_LANES, Simd};

impl Simd for Avx2 {
    const LANES: usize = 8;

    type Vector = __m256;

    #[inline(always)]
    fn enable<R>(self, body: impl FnOnce() -> R) -> R {
        self.run(
            #[inline(always)]
            |_| body(),
        )
    }

    intrinsics! {
        fn splat(value: f32) -> __m256 = _mm256_set1_ps(value);
        fn add(a: __m256, b: __m256) -> __m256 = _mm256_add_ps(a, b);
        fn sub(a: __m256, b: __m256) -> __m256 = _mm256_sub_ps(a, b);
        fn mul(a: __m256, b: __m256) -> __m256 = _mm256_mul_ps(a, b);
        fn div(a: __m256, b: __m256) -> __m256 = _mm256_div_ps(a, b);
        fn fma(a: __m256, b: __m256, c: __m256) -> __m256 = _mm256_fmadd_ps(a, b, c);
        fn sqrt(x: __m256) -> __m256 = _mm256_sqrt_ps(x);
        // These give their second operand if either is NaN.
        fn max(a: __m256, b: __m256) -> __m256 = _mm256_max_ps(b, a);
        fn min(a: __m256, b: __m256) -> __m256 = _mm256_min_ps(b, a);
        fn abs(x: __m256) -> __m256 = _mm256_andnot_ps(_mm256_set1_ps(-0.0), x);
        fn copysign(x: __m256, sign: __m256) -> __m256 =
            _mm256_or_ps(_mm256_andnot_ps(_mm256_set1_ps(-0.0), x), _mm256_and_ps(_mm256_set1_ps(-0.0), sign));
        fn select_less(a: __m256, b: __m256, then: __m256, otherwise: __m256) -> __m256 =
            _mm256_blendv_ps(otherwise, then, _mm256_cmp_ps::<_CMP_LT_OQ>(a, b));
        fn nan_or(x: __m256, otherwise: __m256) -> __m256 =
            _mm256_blendv_ps(otherwise, x, _mm256_cmp_ps::<_CMP_UNORD_Q>(x, x));
        fn low_bits_as_exponent(x: __m256) -> __m256 =
            _mm256_castsi256_ps(_mm256_slli_epi32::<23>(_mm256_castps_si256(x)));
        fn reduce_add(x: __m256) -> f32 = {
            let four = _mm_add_ps(_mm256_castps256_ps128(x), _mm256_extractf128_ps::<1>(x));
            let two = _mm_add_ps(four, _mm_movehl_ps(four, four));
            _mm_cvtss_f32(_mm_add_ss(two, _mm_movehdup_ps(two)))
        };
        fn reduce_max(x: __m256) -> f32 = {
            let four = _mm_max_ps(_mm256_castps256_ps128(x), _mm256_extractf128_ps::<1>(x));
            let two = _mm_max_ps(four, _mm_movehl_ps(four, four));
            _mm_cvtss_f32(_mm_max_ss(two, _mm_movehdup_ps(two)))
        };
    }

    #[inline(always)]
    unsafe fn load_f16(self, from: *const f16) -> __m256 {
        // SAFETY: `self` proves F16C, and the caller vouches for 8 values.
        unsafe { _mm256_cvtph_ps(_mm_loadu_si128(from.cast())) }
    }

    #[inline(always)]
    unsafe fn load_bf16(self, from: *const bf16) -> __m256 {
        // SAFETY: `self` proves AVX2, and the caller vouches for 8 values.
        unsafe { _mm256_castsi256_ps(_mm256_slli_epi32::<16>(_mm256_cvtepu16_epi32(_mm_loadu_si128(from.cast())))) }
    }

    #[inline(always)]
    unsafe fn load_partial(self, from: *const f32, len: usize) -> __m256 {
        static MASKS: [i32; MAX_LANES] = [-1, -1, -1, -1, -1, -1, -1, -1, 0, 0, 0, 0, 0, 0, 0, 0];
        // SAFETY: `self` proves AVX2. `len` is at most 8, so the mask is in the table, and it keeps the load to the
        // floats that the caller vouches for.
        unsafe { _mm256_maskload_ps(from, _mm256_loadu_si256(MASKS.as_ptr().add(8 - len).cast())) }
    }

    /// In pieces, since a masked store takes AMD's processors dozens of micro-operations.
    #[inline(always)]
    unsafe fn store_partial(self, mut to: *mut f32, len: usize, vector: __m256) {
        // SAFETY: `self` proves AVX2, and the pieces add up to the `len` floats that the caller vouches for.
        unsafe {
            if len == 8 {
                return _mm256_storeu_ps(to, vector);
            }
            let mut rest = _mm256_castps256_ps128(vector);
            if len & 4 != 0 {
                _mm_storeu_ps(to, rest);
                (to, rest) = (to.add(4), _mm256_extractf128_ps::<1>(vector));
            }
            if len & 2 != 0 {
                _mm_storeu_si64(to.cast(), _mm_castps_si128(rest));
                (to, rest) = (to.add(2), _mm_movehl_ps(rest, rest));
            }
            if len & 1 != 0 {
                _mm_store_ss(to, rest);
            }
        }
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
    fn unzip(self, pairs: [[u32; 8]; 2]) -> [[u32; 8]; 2] {
        let [a, b]: [__m256; 2] = cast(pairs);
        // SAFETY: `self` proves AVX2.
        unsafe {
            let (low, high) = (_mm256_permute2f128_ps::<0x20>(a, b), _mm256_permute2f128_ps::<0x31>(a, b));
            cast([_mm256_shuffle_ps::<0x88>(low, high), _mm256_shuffle_ps::<0xdd>(low, high)])
        }
    }

    #[inline(always)]
    fn zip(self, parts: [[u32; 8]; 2]) -> [[u32; 8]; 2] {
        let [a, b]: [__m256; 2] = cast(parts);
        // SAFETY: `self` proves AVX2.
        unsafe {
            let low = _mm256_unpacklo_ps(a, b);
            let high = _mm256_unpackhi_ps(a, b);
            cast([_mm256_permute2f128_ps::<0x20>(low, high), _mm256_permute2f128_ps::<0x31>(low, high)])
        }
    }

    #[inline(always)]
    fn reverse(self, items: [u32; 8]) -> [u32; 8] {
        // SAFETY: `self` proves AVX2.
        cast(unsafe { _mm256_permutevar8x32_ps(cast(items), _mm256_setr_epi32(7, 6, 5, 4, 3, 2, 1, 0)) })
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
    let ab_low = _mm256_unpacklo_epi32(a, b);
    let ab_high = _mm256_unpackhi_epi32(a, b);
    let cd_low = _mm256_unpacklo_epi32(c, d);
    let cd_high = _mm256_unpackhi_epi32(c, d);
    [
        _mm256_unpacklo_epi64(ab_low, cd_low),
        _mm256_unpackhi_epi64(ab_low, cd_low),
        _mm256_unpacklo_epi64(ab_high, cd_high),
        _mm256_unpackhi_epi64(ab_high, cd_high),
    ]
}
