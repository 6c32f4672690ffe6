//! x86-64 processors from Skylake-SP and Zen 4 on.

use core::arch::x86_64::*;

use half::{bf16, f16};

use super::vector::intrinsics;
use super::{Avx512, Simd};

impl Simd for Avx512 {
    const LANES: usize = 16;

    type Vector = __m512;

    #[inline(always)]
    fn enable<R>(self, body: impl FnOnce() -> R) -> R {
        self.run(
            #[inline(always)]
            |_| body(),
        )
    }

    intrinsics! {
        fn splat(value: f32) -> __m512 = _mm512_set1_ps(value);
        fn add(a: __m512, b: __m512) -> __m512 = _mm512_add_ps(a, b);
        fn sub(a: __m512, b: __m512) -> __m512 = _mm512_sub_ps(a, b);
        fn mul(a: __m512, b: __m512) -> __m512 = _mm512_mul_ps(a, b);
        fn div(a: __m512, b: __m512) -> __m512 = _mm512_div_ps(a, b);
        fn fma(a: __m512, b: __m512, c: __m512) -> __m512 = _mm512_fmadd_ps(a, b, c);
        fn sqrt(x: __m512) -> __m512 = _mm512_sqrt_ps(x);
        // These give their second operand if either is NaN.
        fn max(a: __m512, b: __m512) -> __m512 = _mm512_max_ps(b, a);
        fn min(a: __m512, b: __m512) -> __m512 = _mm512_min_ps(b, a);
        fn abs(x: __m512) -> __m512 = _mm512_abs_ps(x);
        fn copysign(x: __m512, sign: __m512) -> __m512 =
            _mm512_or_ps(_mm512_abs_ps(x), _mm512_and_ps(_mm512_set1_ps(-0.0), sign));
        fn select_less(a: __m512, b: __m512, then: __m512, otherwise: __m512) -> __m512 =
            _mm512_mask_blend_ps(_mm512_cmp_ps_mask::<_CMP_LT_OQ>(a, b), otherwise, then);
        fn nan_or(x: __m512, otherwise: __m512) -> __m512 =
            _mm512_mask_blend_ps(_mm512_cmp_ps_mask::<_CMP_UNORD_Q>(x, x), otherwise, x);
        fn low_bits_as_exponent(x: __m512) -> __m512 =
            _mm512_castsi512_ps(_mm512_slli_epi32::<23>(_mm512_castps_si512(x)));
        fn reduce_add(x: __m512) -> f32 = _mm512_reduce_add_ps(x);
        fn reduce_max(x: __m512) -> f32 = _mm512_reduce_max_ps(x);
    }

    #[inline(always)]
    unsafe fn load_f16(self, from: *const f16) -> __m512 {
        // SAFETY: `self` proves AVX-512, and the caller vouches for 16 values.
        unsafe { _mm512_cvtph_ps(_mm256_loadu_si256(from.cast())) }
    }

    #[inline(always)]
    unsafe fn load_bf16(self, from: *const bf16) -> __m512 {
        // SAFETY: `self` proves AVX-512, and the caller vouches for 16 values.
        unsafe { _mm512_castsi512_ps(_mm512_slli_epi32::<16>(_mm512_cvtepu16_epi32(_mm256_loadu_si256(from.cast())))) }
    }

    #[inline(always)]
    unsafe fn load_partial(self, from: *const f32, len: usize) -> __m512 {
        // SAFETY: `self` proves AVX-512, and the mask keeps the load to the floats that the caller vouches for.
        unsafe { _mm512_maskz_loadu_ps(first_lanes(len), from) }
    }

    #[inline(always)]
    unsafe fn store_partial(self, to: *mut f32, len: usize, vector: __m512) {
        // SAFETY: `self` proves AVX-512, and the mask keeps the store to the floats that the caller vouches for.
        unsafe { _mm512_mask_storeu_ps(to, first_lanes(len), vector) }
    }
}

/// `len` is at most 16.
#[inline(always)]
fn first_lanes(len: usize) -> __mmask16 {
    ((1u32 << len) - 1) as u16
}
