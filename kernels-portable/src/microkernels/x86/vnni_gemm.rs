//! Integer GEMM with `vpdpbusd`, in its AVX and AVX-512 forms. It multiplies unsigned bytes by signed ones, exactly.
//!
//! Beside 8-bit weights the activations are made unsigned. 4-bit weights are unsigned already.

use core::arch::x86_64::*;

use bytemuck::cast;

use super::avx2_integer_gemm::load_nibbles;
use crate::microkernels::integer_gemm::tiles::{BlockDot, Dot, Int4, Int8, TileKernel, enable_by_token, multiply};
use crate::microkernels::integer_gemm::{IntegerConfig, KR, Operands};
use crate::simd::{Avx2, Avx512, Avx512Vnni, AvxVnni, vectorize};

const UNDETECTED: &str = "a config is made only where its instruction set is";

pub(in crate::microkernels) fn avx_int8() -> Option<IntegerConfig> {
    AvxVnni::detect()?;
    Some(unsigned_config(|operands, sums| {
        multiply::<_, 2>(Int8(Narrow::<8>(AvxVnni::detect().expect(UNDETECTED))), operands, sums, 0);
    }))
}

pub(in crate::microkernels) fn avx_int4() -> Option<IntegerConfig> {
    AvxVnni::detect()?;
    Some(IntegerConfig::int4(|operands, sums| {
        multiply::<_, 2>(Int4(Narrow::<4>(AvxVnni::detect().expect(UNDETECTED))), operands, sums, 0);
    }))
}

pub(in crate::microkernels) fn avx512_int8() -> Option<IntegerConfig> {
    Avx512Vnni::detect()?;
    Some(unsigned_config(|operands, sums| {
        gemm_6x64(Int8(Wide::<8>(Avx512Vnni::detect().expect(UNDETECTED))), operands, sums)
    }))
}

pub(in crate::microkernels) fn avx512_int4() -> Option<IntegerConfig> {
    Avx512Vnni::detect()?;
    Some(IntegerConfig::int4(|operands, sums| {
        gemm_6x64(Int4(Wide::<4>(Avx512Vnni::detect().expect(UNDETECTED))), operands, sums);
    }))
}

/// For a kernel of 8-bit weights that reads activations as unsigned bytes.
pub(super) fn unsigned_config(kernel: fn(&Operands<'_>, &mut [i32])) -> IntegerConfig {
    IntegerConfig { a_bytes: KR, a_offset: 128, prepare: make_unsigned, kernel }
}

fn gemm_6x64(kernel: impl TileKernel, operands: &Operands<'_>, sums: &mut [i32]) {
    let done = multiply::<_, 4>(kernel, operands, sums, 0);
    let done = multiply::<_, 2>(kernel, operands, sums, done);
    multiply::<_, 1>(kernel, operands, sums, done);
}

fn make_unsigned(activations: &[i8], prepared: &mut [u8]) {
    vectorize(
        #[inline(always)]
        || {
            for (target, &value) in prepared.iter_mut().zip(activations) {
                *target = value.cast_unsigned() ^ 0x80;
            }
        },
    );
}

/// AVX-VNNI, for weights of `BITS` bits.
#[derive(Clone, Copy)]
struct Narrow<const BITS: usize>(AvxVnni);

impl<const BITS: usize> Dot for Narrow<BITS> {
    const LANES: usize = 8;
    const MR: usize = 6;
    const STEPS: usize = 8 / BITS;

    type Element = i8;
    type Weights = __m256i;
    type Sums = __m256i;

    enable_by_token!();

    #[inline(always)]
    unsafe fn load_weights(self, from: *const u8, half: usize) -> __m256i {
        // SAFETY: the token proves AVX2, and the caller vouches for the 32 bytes.
        unsafe { if BITS == 8 { _mm256_loadu_si256(from.cast()) } else { load_nibbles(self.0.into(), from, half) } }
    }

    #[inline(always)]
    unsafe fn dot(self, sums: __m256i, quad: *const i8, _: usize, b: __m256i) -> __m256i {
        // SAFETY: the token proves AVX-VNNI, and the caller vouches for the four activations.
        unsafe {
            let a = _mm256_set1_epi32(quad.cast::<i32>().read_unaligned());
            if BITS == 8 { _mm256_dpbusd_avx_epi32(sums, a, b) } else { _mm256_dpbusd_avx_epi32(sums, b, a) }
        }
    }
}

impl BlockDot for Narrow<4> {
    type Floats = Avx2;

    #[inline(always)]
    fn floats(self) -> Avx2 {
        self.0.into()
    }

    #[inline(always)]
    fn widen(self, sums: __m256i, correction: i32) -> __m256 {
        // SAFETY: the token proves AVX2.
        unsafe { cast(_mm256_add_epi32(sums, _mm256_set1_epi32(correction))) }
    }
}

/// AVX-512 VNNI, for weights of `BITS` bits.
#[derive(Clone, Copy)]
struct Wide<const BITS: usize>(Avx512Vnni);

impl<const BITS: usize> Dot for Wide<BITS> {
    const LANES: usize = 16;
    const MR: usize = 6;
    const STEPS: usize = 8 / BITS;

    type Element = i8;
    type Weights = __m512i;
    type Sums = __m512i;

    enable_by_token!();

    #[inline(always)]
    unsafe fn load_weights(self, from: *const u8, half: usize) -> __m512i {
        // SAFETY: the token proves AVX-512, and the caller vouches for the 64 bytes.
        unsafe {
            let bytes = _mm512_loadu_si512(from.cast());
            if BITS == 8 {
                return bytes;
            }
            _mm512_and_si512(if half == 0 { bytes } else { _mm512_srli_epi16::<4>(bytes) }, _mm512_set1_epi8(15))
        }
    }

    #[inline(always)]
    unsafe fn dot(self, sums: __m512i, quad: *const i8, _: usize, b: __m512i) -> __m512i {
        // SAFETY: the token proves AVX-512 VNNI, and the caller vouches for the four activations.
        unsafe {
            let a = _mm512_set1_epi32(quad.cast::<i32>().read_unaligned());
            if BITS == 8 { _mm512_dpbusd_epi32(sums, a, b) } else { _mm512_dpbusd_epi32(sums, b, a) }
        }
    }
}

impl BlockDot for Wide<4> {
    type Floats = Avx512;

    #[inline(always)]
    fn floats(self) -> Avx512 {
        self.0.into()
    }

    #[inline(always)]
    fn widen(self, sums: __m512i, correction: i32) -> __m512 {
        // SAFETY: the token proves AVX-512.
        unsafe { cast(_mm512_add_epi32(sums, _mm512_set1_epi32(correction))) }
    }
}
