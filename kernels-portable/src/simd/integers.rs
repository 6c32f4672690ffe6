//! Between integers and [`Simd`]'s float32 vectors.

use super::{MAX_LANES, Simd};

/// What quantized kernels need besides floats. A vector of int32 travels as the bits of a float vector.
pub(crate) trait Integers: Simd {
    /// `a - b`, wrapping.
    fn sub_i32(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;

    /// `a * b`, wrapping.
    fn mul_i32(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;

    fn i32_to_float(self, x: Self::Vector) -> Self::Vector;

    /// # Safety
    /// `LANES` values must be readable.
    unsafe fn load_i8(self, from: *const i8) -> Self::Vector;

    /// Rounds to the nearest, with ties to even. What comes of a float past the range of int8 is unspecified.
    ///
    /// # Safety
    /// `LANES` values must be writable.
    unsafe fn store_i8(self, to: *mut i8, x: Self::Vector);

    /// Fills twice as many `values` as there are lanes, as [`store_i8`](Self::store_i8) does.
    #[inline(always)]
    fn write_two_i8(self, values: &mut [i8], [x, y]: [Self::Vector; 2]) {
        self.write_i8(&mut values[..Self::LANES], x);
        self.write_i8(&mut values[Self::LANES..][..Self::LANES], y);
    }

    #[inline(always)]
    fn splat_i32(self, value: i32) -> Self::Vector {
        self.read_i32(&[value; MAX_LANES])
    }

    /// As many of the first `values` as there are lanes, and then zeros.
    #[inline(always)]
    fn read_i32(self, values: &[i32]) -> Self::Vector {
        self.read(bytemuck::cast_slice(values))
    }

    /// As many of the first `values` as there are lanes, as floats, and then zeros.
    #[inline(always)]
    fn read_i8(self, values: &[i8]) -> Self::Vector {
        if values.len() >= Self::LANES {
            // SAFETY: the slice has this many values.
            return unsafe { self.load_i8(values.as_ptr()) };
        }
        let mut padded = [0; MAX_LANES];
        padded[..values.len()].copy_from_slice(values);
        // SAFETY: no vector has more lanes than this array has values.
        unsafe { self.load_i8(padded.as_ptr()) }
    }

    /// Fills as many of the first `values` as there are lanes, as [`store_i8`](Self::store_i8) does.
    #[inline(always)]
    fn write_i8(self, values: &mut [i8], x: Self::Vector) {
        if values.len() >= Self::LANES {
            // SAFETY: the slice has this many values.
            return unsafe { self.store_i8(values.as_mut_ptr(), x) };
        }
        let mut padded = [0; MAX_LANES];
        // SAFETY: no vector has more lanes than this array has values.
        unsafe { self.store_i8(padded.as_mut_ptr(), x) };
        values.copy_from_slice(&padded[..values.len()]);
    }
}

#[cfg(x86_simd)]
mod x86 {
    use core::arch::x86_64::*;

    use bytemuck::cast;

    use super::super::vector::intrinsics;
    use super::super::{Avx2, Avx512};

    impl super::Integers for Avx2 {
        intrinsics! {
            fn sub_i32(a: __m256, b: __m256) -> __m256 = cast(_mm256_sub_epi32(cast(a), cast(b)));
            fn mul_i32(a: __m256, b: __m256) -> __m256 = cast(_mm256_mullo_epi32(cast(a), cast(b)));
            fn i32_to_float(x: __m256) -> __m256 = _mm256_cvtepi32_ps(cast(x));
        }

        #[inline(always)]
        unsafe fn load_i8(self, from: *const i8) -> __m256 {
            // SAFETY: `self` proves AVX2, and the caller vouches for the 8 bytes.
            unsafe { _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(_mm_loadl_epi64(from.cast()))) }
        }

        #[inline(always)]
        unsafe fn store_i8(self, to: *mut i8, x: __m256) {
            // SAFETY: `self` proves AVX2, and the caller vouches for the 8 bytes.
            unsafe {
                let words = _mm256_cvtps_epi32(x);
                let halves = _mm_packs_epi32(_mm256_castsi256_si128(words), _mm256_extracti128_si256::<1>(words));
                _mm_storel_epi64(to.cast(), _mm_packs_epi16(halves, halves));
            }
        }

        #[inline(always)]
        fn write_two_i8(self, values: &mut [i8], [x, y]: [__m256; 2]) {
            // SAFETY: `self` proves AVX2.
            let bytes = unsafe {
                let halves = _mm256_packs_epi32(_mm256_cvtps_epi32(x), _mm256_cvtps_epi32(y));
                let bytes = _mm_packs_epi16(_mm256_castsi256_si128(halves), _mm256_extracti128_si256::<1>(halves));
                _mm_shuffle_epi32::<0b11_01_10_00>(bytes)
            };
            values[..16].copy_from_slice(&cast::<_, [i8; 16]>(bytes));
        }
    }

    impl super::Integers for Avx512 {
        intrinsics! {
            fn sub_i32(a: __m512, b: __m512) -> __m512 = cast(_mm512_sub_epi32(cast(a), cast(b)));
            fn mul_i32(a: __m512, b: __m512) -> __m512 = cast(_mm512_mullo_epi32(cast(a), cast(b)));
            fn i32_to_float(x: __m512) -> __m512 = _mm512_cvtepi32_ps(cast(x));
        }

        #[inline(always)]
        unsafe fn load_i8(self, from: *const i8) -> __m512 {
            // SAFETY: `self` proves AVX-512, and the caller vouches for the 16 bytes.
            unsafe { _mm512_cvtepi32_ps(_mm512_cvtepi8_epi32(_mm_loadu_si128(from.cast()))) }
        }

        #[inline(always)]
        unsafe fn store_i8(self, to: *mut i8, x: __m512) {
            // SAFETY: `self` proves AVX-512, and the caller vouches for the 16 bytes.
            unsafe { _mm_storeu_si128(to.cast(), _mm512_cvtsepi32_epi8(_mm512_cvtps_epi32(x))) }
        }
    }
}

#[cfg(neon)]
mod neon {
    use core::arch::aarch64::*;

    use bytemuck::cast;

    use super::super::vector::intrinsics;

    impl super::Integers for super::super::Baseline {
        intrinsics! {
            fn sub_i32(a: float32x4_t, b: float32x4_t) -> float32x4_t = cast(vsubq_s32(cast(a), cast(b)));
            fn mul_i32(a: float32x4_t, b: float32x4_t) -> float32x4_t = cast(vmulq_s32(cast(a), cast(b)));
            fn i32_to_float(x: float32x4_t) -> float32x4_t = vcvtq_f32_s32(cast(x));
        }

        #[inline(always)]
        unsafe fn load_i8(self, from: *const i8) -> float32x4_t {
            // SAFETY: NEON is part of this target, and the caller vouches for the 4 bytes.
            unsafe {
                let bytes = vreinterpret_s8_s32(vdup_n_s32(from.cast::<i32>().read_unaligned()));
                vcvtq_f32_s32(vmovl_s16(vget_low_s16(vmovl_s8(bytes))))
            }
        }

        #[inline(always)]
        unsafe fn store_i8(self, to: *mut i8, x: float32x4_t) {
            // SAFETY: NEON is part of this target, and the caller vouches for the 4 bytes.
            unsafe {
                let halves = vmovn_s32(vcvtnq_s32_f32(x));
                let bytes = vmovn_s16(vcombine_s16(halves, halves));
                to.cast::<i32>().write_unaligned(vget_lane_s32::<0>(vreinterpret_s32_s8(bytes)));
            }
        }
    }
}

#[cfg(any(test, not(neon)))]
mod plain {
    use core::array::from_fn;

    use bytemuck::cast;

    impl super::Integers for super::super::plain::Plain {
        #[inline(always)]
        fn sub_i32(self, a: [f32; 4], b: [f32; 4]) -> [f32; 4] {
            let [a, b]: [[i32; 4]; 2] = cast([a, b]);
            cast::<[i32; 4], _>(from_fn(|lane| a[lane].wrapping_sub(b[lane])))
        }

        #[inline(always)]
        fn mul_i32(self, a: [f32; 4], b: [f32; 4]) -> [f32; 4] {
            let [a, b]: [[i32; 4]; 2] = cast([a, b]);
            cast::<[i32; 4], _>(from_fn(|lane| a[lane].wrapping_mul(b[lane])))
        }

        #[inline(always)]
        fn i32_to_float(self, x: [f32; 4]) -> [f32; 4] {
            cast::<_, [i32; 4]>(x).map(|lane| lane as f32)
        }

        #[inline(always)]
        unsafe fn load_i8(self, from: *const i8) -> [f32; 4] {
            // SAFETY: the caller vouches for the 4 bytes.
            unsafe { from.cast::<[i8; 4]>().read() }.map(f32::from)
        }

        #[inline(always)]
        unsafe fn store_i8(self, to: *mut i8, x: [f32; 4]) {
            // Adding this leaves the nearest integer in the low bits.
            const ROUNDER: f32 = (3 << 22) as f32;
            // SAFETY: the caller vouches for the 4 bytes.
            unsafe { to.cast::<[i8; 4]>().write(x.map(|lane| (lane + ROUNDER).to_bits() as i8)) }
        }
    }
}
