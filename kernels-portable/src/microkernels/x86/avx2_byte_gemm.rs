//! 8-bit GEMM with AVX2 through `vpmaddubsw`, for weights that can't saturate it.
//!
//! It adds two products in 16 bits, which hold them for any activations if the two weights sum to at most 128 in size.
//! [`avx2_excess`](super::avx2_excess) makes them so.

use core::arch::x86_64::*;

use super::avx2_integer_gemm::{add_products, broadcast, token};
use super::vnni_gemm::unsigned_config;
use crate::microkernels::integer_gemm::tiles::{Dot, Int8, enable_by_token, multiply};
use crate::microkernels::integer_gemm::{IntegerConfig, Operands};
use crate::simd::Avx2;

pub(crate) fn int8() -> IntegerConfig {
    unsigned_config(gemm_i8_4x16)
}

fn gemm_i8_4x16(operands: &Operands<'_>, sums: &mut [i32]) {
    multiply::<_, 2>(Int8(Bytes(token())), operands, sums, 0);
}

#[derive(Clone, Copy)]
struct Bytes(Avx2);

impl Dot for Bytes {
    const LANES: usize = 8;
    const MR: usize = 4;
    const STEPS: usize = 1;

    type Element = u8;
    type Weights = __m256i;
    type Sums = __m256i;

    enable_by_token!();

    #[inline(always)]
    unsafe fn load_weights(self, from: *const u8, _: usize) -> __m256i {
        // SAFETY: the token proves AVX2, and the caller vouches for the 32 bytes.
        unsafe { _mm256_loadu_si256(from.cast()) }
    }

    #[inline(always)]
    unsafe fn dot(self, sums: __m256i, quad: *const u8, _: usize, b: __m256i) -> __m256i {
        // SAFETY: the token proves AVX2, and the caller vouches for the four activations.
        unsafe {
            let pairs = _mm256_maddubs_epi16(broadcast(self.0, quad), b);
            add_products(self.0, sums, pairs, _mm256_set1_epi16(1))
        }
    }
}
