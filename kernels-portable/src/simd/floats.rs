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

    /// `a * b + c`, rounded once.
    fn fused(self, a: Self::Vector, b: Self::Vector, c: Self::Vector) -> Self::Vector;

    /// Keeps a NaN in `x`.
    fn clamp(self, x: Self::Vector, bounds: [f32; 2]) -> Self::Vector;
}

pub(crate) type Vector = <Wide as Floats>::Vector;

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
            fn fused(self, a: __m256, b: __m256, c: __m256) -> __m256 {
                // SAFETY: `self` proves FMA.
                unsafe { _mm256_fmadd_ps(a, b, c) }
            }

            #[inline(always)]
            fn clamp(self, x: __m256, [low, high]: [f32; 2]) -> __m256 {
                // SAFETY: `self` proves AVX2.
                unsafe { _mm256_min_ps(self.splat(high), _mm256_max_ps(self.splat(low), x)) }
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
            fn fused(self, a: Self::Vector, b: Self::Vector, c: Self::Vector) -> Self::Vector {
                // SAFETY: this is compiled only for targets with NEON.
                unsafe { [vfmaq_f32(c[0], a[0], b[0]), vfmaq_f32(c[1], a[1], b[1])] }
            }

            #[inline(always)]
            fn clamp(self, x: Self::Vector, [low, high]: [f32; 2]) -> Self::Vector {
                let ([low, _], [high, _]) = (self.splat(low), self.splat(high));
                // SAFETY: this is compiled only for targets with NEON.
                unsafe { [vminq_f32(vmaxq_f32(x[0], low), high), vminq_f32(vmaxq_f32(x[1], low), high)] }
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

            fn fused(self, a: [f32; 8], b: [f32; 8], c: [f32; 8]) -> [f32; 8] {
                core::array::from_fn(|i| self.mul_add(a[i], b[i], c[i]))
            }

            fn clamp(self, x: [f32; 8], [low, high]: [f32; 2]) -> [f32; 8] {
                x.map(|x| x.clamp(low, high))
            }
        }
    }
}
