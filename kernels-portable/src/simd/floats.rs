//! Eight floats in vector registers, for kernels whose registers are too tightly packed to leave to the compiler.

use bytemuck::Pod;

use super::Isa;

/// An instruction set with a fused multiply-add on vectors.
pub(crate) trait Floats: Isa {
    /// Converts to and from `[f32; 8]`.
    type Vector: Pod;

    fn splat(self, value: f32) -> Self::Vector;

    fn add(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;

    fn difference(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;

    fn product(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;

    fn quotient(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;

    /// `a * b + c`, rounded once.
    fn fused(self, a: Self::Vector, b: Self::Vector, c: Self::Vector) -> Self::Vector;

    /// Keeps a NaN in `x`.
    fn at_least(self, x: Self::Vector, least: Self::Vector) -> Self::Vector;

    /// Keeps a NaN in `x`.
    fn at_most(self, x: Self::Vector, most: Self::Vector) -> Self::Vector;

    /// The size of `x` with the sign of `sign`.
    fn with_sign(self, x: Self::Vector, sign: Self::Vector) -> Self::Vector;

    /// Moves the low nine bits to the top, where they are a sign and an exponent, and clears the rest.
    fn low_bits_as_exponent(self, x: Self::Vector) -> Self::Vector;

    /// Keeps a NaN in `x`.
    #[inline(always)]
    fn clamp(self, x: Self::Vector, [low, high]: [f32; 2]) -> Self::Vector {
        self.at_most(self.at_least(x, self.splat(low)), self.splat(high))
    }
}

pub(crate) type Vector = <Wide as Floats>::Vector;

/// The eight `values` from `first` on, if they are all there. It takes one comparison, where a slice would take two.
#[inline(always)]
pub(crate) fn load_or_zeros(isa: Wide, values: &[f32], first: usize) -> Vector {
    if first < values.len().saturating_sub(7) {
        // SAFETY: `first + 7` is an index of `values`.
        unsafe { values.as_ptr().add(first).cast::<Vector>().read_unaligned() }
    } else {
        isa.splat(0.0)
    }
}

/// Writes eight `values` from `first` on, if they are all there.
#[inline(always)]
pub(crate) fn store_or_skip(vector: Vector, values: &mut [f32], first: usize) {
    if first < values.len().saturating_sub(7) {
        // SAFETY: `first + 7` is an index of `values`.
        unsafe { values.as_mut_ptr().add(first).cast::<Vector>().write_unaligned(vector) }
    }
}

cfg_select! {
    all(target_arch = "x86_64", target_feature = "sse2") => {
        use core::arch::x86_64::*;

        pub(crate) type Wide = super::Avx2;

        /// The [`Floats`] of this processor, if it has them.
        #[inline]
        pub(crate) fn wide() -> Option<Wide> {
            Wide::detect()
        }

        impl Floats for Wide {
            type Vector = __m256;

            #[inline(always)]
            fn splat(self, value: f32) -> __m256 {
                // SAFETY: `self` proves AVX2.
                unsafe { _mm256_set1_ps(value) }
            }

            #[inline(always)]
            fn add(self, a: __m256, b: __m256) -> __m256 {
                // SAFETY: `self` proves AVX2.
                unsafe { _mm256_add_ps(a, b) }
            }

            #[inline(always)]
            fn difference(self, a: __m256, b: __m256) -> __m256 {
                // SAFETY: `self` proves AVX2.
                unsafe { _mm256_sub_ps(a, b) }
            }

            #[inline(always)]
            fn product(self, a: __m256, b: __m256) -> __m256 {
                // SAFETY: `self` proves AVX2.
                unsafe { _mm256_mul_ps(a, b) }
            }

            #[inline(always)]
            fn quotient(self, a: __m256, b: __m256) -> __m256 {
                // SAFETY: `self` proves AVX2.
                unsafe { _mm256_div_ps(a, b) }
            }

            #[inline(always)]
            fn fused(self, a: __m256, b: __m256, c: __m256) -> __m256 {
                // SAFETY: `self` proves FMA.
                unsafe { _mm256_fmadd_ps(a, b, c) }
            }

            #[inline(always)]
            fn at_least(self, x: __m256, least: __m256) -> __m256 {
                // SAFETY: `self` proves AVX2.
                unsafe { _mm256_max_ps(least, x) }
            }

            #[inline(always)]
            fn at_most(self, x: __m256, most: __m256) -> __m256 {
                // SAFETY: `self` proves AVX2.
                unsafe { _mm256_min_ps(most, x) }
            }

            #[inline(always)]
            fn with_sign(self, x: __m256, sign: __m256) -> __m256 {
                // SAFETY: `self` proves AVX2.
                unsafe { _mm256_or_ps(_mm256_andnot_ps(self.splat(-0.0), x), _mm256_and_ps(self.splat(-0.0), sign)) }
            }

            #[inline(always)]
            fn low_bits_as_exponent(self, x: __m256) -> __m256 {
                // SAFETY: `self` proves AVX2.
                unsafe { _mm256_castsi256_ps(_mm256_slli_epi32::<23>(_mm256_castps_si256(x))) }
            }
        }
    }
    all(target_arch = "aarch64", target_feature = "neon", target_endian = "little") => {
        use core::arch::aarch64::*;

        pub(crate) type Wide = super::Baseline;

        /// The [`Floats`] of this processor, if it has them.
        #[inline]
        pub(crate) fn wide() -> Option<Wide> {
            Some(super::Baseline)
        }

        impl Floats for Wide {
            type Vector = [float32x4_t; 2];

            #[inline(always)]
            fn splat(self, value: f32) -> Self::Vector {
                // SAFETY: this is compiled only for targets with NEON.
                unsafe { [vdupq_n_f32(value); 2] }
            }

            #[inline(always)]
            fn add(self, a: Self::Vector, b: Self::Vector) -> Self::Vector {
                // SAFETY: this is compiled only for targets with NEON.
                unsafe { [vaddq_f32(a[0], b[0]), vaddq_f32(a[1], b[1])] }
            }

            #[inline(always)]
            fn difference(self, a: Self::Vector, b: Self::Vector) -> Self::Vector {
                // SAFETY: this is compiled only for targets with NEON.
                unsafe { [vsubq_f32(a[0], b[0]), vsubq_f32(a[1], b[1])] }
            }

            #[inline(always)]
            fn product(self, a: Self::Vector, b: Self::Vector) -> Self::Vector {
                // SAFETY: this is compiled only for targets with NEON.
                unsafe { [vmulq_f32(a[0], b[0]), vmulq_f32(a[1], b[1])] }
            }

            #[inline(always)]
            fn quotient(self, a: Self::Vector, b: Self::Vector) -> Self::Vector {
                // SAFETY: this is compiled only for targets with NEON.
                unsafe { [vdivq_f32(a[0], b[0]), vdivq_f32(a[1], b[1])] }
            }

            #[inline(always)]
            fn fused(self, a: Self::Vector, b: Self::Vector, c: Self::Vector) -> Self::Vector {
                // SAFETY: this is compiled only for targets with NEON.
                unsafe { [vfmaq_f32(c[0], a[0], b[0]), vfmaq_f32(c[1], a[1], b[1])] }
            }

            #[inline(always)]
            fn at_least(self, x: Self::Vector, least: Self::Vector) -> Self::Vector {
                // SAFETY: this is compiled only for targets with NEON.
                unsafe { [vmaxq_f32(x[0], least[0]), vmaxq_f32(x[1], least[1])] }
            }

            #[inline(always)]
            fn at_most(self, x: Self::Vector, most: Self::Vector) -> Self::Vector {
                // SAFETY: this is compiled only for targets with NEON.
                unsafe { [vminq_f32(x[0], most[0]), vminq_f32(x[1], most[1])] }
            }

            #[inline(always)]
            fn with_sign(self, x: Self::Vector, sign: Self::Vector) -> Self::Vector {
                // SAFETY: this is compiled only for targets with NEON.
                unsafe { [vbslq_f32(vdupq_n_u32(1 << 31), sign[0], x[0]), vbslq_f32(vdupq_n_u32(1 << 31), sign[1], x[1])] }
            }

            #[inline(always)]
            fn low_bits_as_exponent(self, x: Self::Vector) -> Self::Vector {
                // SAFETY: this is compiled only for targets with NEON.
                unsafe { x.map(|half| vreinterpretq_f32_u32(vshlq_n_u32::<23>(vreinterpretq_u32_f32(half)))) }
            }
        }
    }
    _ => {
        pub(crate) type Wide = super::Baseline;

        /// The [`Floats`] of this processor, if it has them.
        #[inline]
        pub(crate) fn wide() -> Option<Wide> {
            None
        }

        /// Lets callers compile on every target. It is never run.
        impl Floats for Wide {
            type Vector = [f32; 8];

            fn splat(self, value: f32) -> [f32; 8] {
                [value; 8]
            }

            fn add(self, a: [f32; 8], b: [f32; 8]) -> [f32; 8] {
                core::array::from_fn(|i| a[i] + b[i])
            }

            fn difference(self, a: [f32; 8], b: [f32; 8]) -> [f32; 8] {
                core::array::from_fn(|i| a[i] - b[i])
            }

            fn product(self, a: [f32; 8], b: [f32; 8]) -> [f32; 8] {
                core::array::from_fn(|i| a[i] * b[i])
            }

            fn quotient(self, a: [f32; 8], b: [f32; 8]) -> [f32; 8] {
                core::array::from_fn(|i| a[i] / b[i])
            }

            fn fused(self, a: [f32; 8], b: [f32; 8], c: [f32; 8]) -> [f32; 8] {
                core::array::from_fn(|i| self.mul_add(a[i], b[i], c[i]))
            }

            fn at_least(self, x: [f32; 8], least: [f32; 8]) -> [f32; 8] {
                core::array::from_fn(|i| crate::math::at_least(x[i], least[i]))
            }

            fn at_most(self, x: [f32; 8], most: [f32; 8]) -> [f32; 8] {
                core::array::from_fn(|i| crate::math::at_most(x[i], most[i]))
            }

            fn with_sign(self, x: [f32; 8], sign: [f32; 8]) -> [f32; 8] {
                core::array::from_fn(|i| x[i].copysign(sign[i]))
            }

            fn low_bits_as_exponent(self, x: [f32; 8]) -> [f32; 8] {
                x.map(|x| f32::from_bits(x.to_bits() << 23))
            }
        }
    }
}
