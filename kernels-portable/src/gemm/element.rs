//! The types that a GEMM is computed in.

use rushlight_runtime::Complex;

use crate::math::Group;
use crate::microkernels::gemm::{GemmConfig, float_config, plain_config};
use crate::number::Number;
use crate::simd::{Simd, with_simd};

pub(crate) trait GemmElement: Number {
    #[inline]
    fn config() -> GemmConfig<Self, Self, Self, Self> {
        plain_config()
    }

    fn dot(a: &[Self], b: &[Self]) -> Self {
        a.iter().zip(b).fold(Self::ZERO, |sum, (&a, &b)| sum.plus(a.times(b)))
    }
}

impl GemmElement for i64 {}
impl GemmElement for f64 {}
impl GemmElement for Complex<f32> {}
impl GemmElement for Complex<f64> {}

impl GemmElement for f32 {
    #[inline]
    fn config() -> GemmConfig<f32, f32, f32, f32> {
        if const { HAS_VECTORS } { float_config() } else { plain_config() }
    }

    fn dot(a: &[f32], b: &[f32]) -> f32 {
        if const { HAS_VECTORS } {
            with_simd!(simd => dot_vectors(simd, a, b))
        } else {
            a.iter().zip(b).fold(0.0, |sum, (a, b)| sum + a * b)
        }
    }
}

const HAS_VECTORS: bool = cfg!(any(x86_simd, neon));

#[inline(always)]
fn dot_vectors<S: Simd>(simd: S, a: &[f32], b: &[f32]) -> f32 {
    let (a, b) = (a.chunks_exact(Group::<S>::LEN), b.chunks_exact(Group::<S>::LEN));
    let mut sums = Group::splat(simd, 0.0);
    if !a.remainder().is_empty() {
        sums = Group::read(simd, a.remainder()) * Group::read(simd, b.remainder());
    }
    for (a, b) in a.zip(b) {
        sums = Group::read(simd, a).fma(Group::read(simd, b), sums);
    }
    sums.reduce_add()
}
