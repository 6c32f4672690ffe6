//! Integer GEMM with AVX2, which has no exact dot product of bytes.
//!
//! `vpmaddubsw` can saturate on 8-bit weights, so those are widened and go through `vpmaddwd`. With 4-bit weights a whole
//! block fits in its 16-bit sums: 16 terms of at most 15 x 128.

use core::arch::x86_64::*;

use bytemuck::cast;

use crate::microkernels::integer_gemm::tiles::{BlockDot, Dot, Int4, Int8, enable_by_token, multiply};
use crate::microkernels::integer_gemm::{IntegerConfig, KR, Operands};
use crate::simd::{Avx2, Isa};

pub(in crate::microkernels) fn int8() -> Option<IntegerConfig> {
    Avx2::detect()?;
    Some(IntegerConfig { a_bytes: 2 * KR, a_offset: 0, prepare: widen, kernel: gemm_i8_6x16 })
}

pub(in crate::microkernels) fn int4() -> Option<IntegerConfig> {
    Avx2::detect().map(|_| IntegerConfig::int4(gemm_i4_4x16))
}

pub(super) fn token() -> Avx2 {
    Avx2::detect().expect("the config is made only where there is AVX2")
}

fn gemm_i8_6x16(operands: &Operands<'_>, sums: &mut [i32]) {
    multiply::<_, 2>(Int8(Words(token())), operands, sums, 0);
}

fn gemm_i4_4x16(operands: &Operands<'_>, sums: &mut [i32]) {
    multiply::<_, 2>(Int4(Nibbles(token())), operands, sums, 0);
}

/// To int16, with the even ones of each four first, as shifts take the weights apart.
fn widen(activations: &[i8], prepared: &mut [u8]) {
    const ORDER: [u8; 16] = [0, 2, 1, 3, 4, 6, 5, 7, 8, 10, 9, 11, 12, 14, 13, 15];
    token().run(
        #[inline(always)]
        |_| {
            // SAFETY: the token proves AVX2.
            let widen = |bytes: [i8; 16]| unsafe { _mm256_cvtepi8_epi16(_mm_shuffle_epi8(cast(bytes), cast(ORDER))) };
            let (sources, rest) = activations.as_chunks();
            let (targets, last) = prepared.as_chunks_mut::<32>();
            for (target, &source) in targets.iter_mut().zip(sources) {
                *target = cast(widen(source));
            }
            if let Some(&rest) = rest.first_chunk::<KR>() {
                last.copy_from_slice(&cast::<_, [u8; 32]>(widen(cast([rest; 2])))[..2 * KR]);
            }
        },
    );
}

#[derive(Clone, Copy)]
struct Words(Avx2);

impl Dot for Words {
    const LANES: usize = 8;
    const MR: usize = 6;
    const STEPS: usize = 2;

    type Element = i16;
    type Weights = __m256i;
    type Sums = __m256i;

    enable_by_token!();

    #[inline(always)]
    unsafe fn load_weights(self, from: *const u8, step: usize) -> __m256i {
        // SAFETY: the caller vouches for the 32 bytes.
        unsafe { load_words(self.0, from, step) }
    }

    #[inline(always)]
    unsafe fn dot(self, sums: __m256i, quad: *const i16, step: usize, b: __m256i) -> __m256i {
        // SAFETY: the pair is within the caller's four activations.
        add_products(self.0, sums, unsafe { broadcast(self.0, quad.add(2 * step).cast()) }, b)
    }
}

/// The even or the odd ones of 32 signed bytes, as int16.
///
/// # Safety
/// The bytes must be readable.
#[inline(always)]
pub(super) unsafe fn load_words(avx2: Avx2, from: *const u8, step: usize) -> __m256i {
    // Volatile, so that each step loads them again and no register holds them in between.
    // SAFETY: the caller vouches for the bytes.
    words(avx2, unsafe { from.cast::<Unaligned>().read_volatile().0 }, step)
}

/// The even or the odd bytes, as int16.
#[inline(always)]
pub(super) fn words(_: Avx2, bytes: __m256i, parity: usize) -> __m256i {
    // SAFETY: the token proves AVX2.
    unsafe { _mm256_srai_epi16::<8>(if parity == 0 { _mm256_slli_epi16::<8>(bytes) } else { bytes }) }
}

/// Four bytes, in every lane.
///
/// # Safety
/// The bytes must be readable.
#[inline(always)]
pub(super) unsafe fn broadcast(_: Avx2, from: *const u8) -> __m256i {
    // SAFETY: the token proves AVX2, and the caller vouches for the bytes.
    unsafe { _mm256_set1_epi32(from.cast::<i32>().read_unaligned()) }
}

/// Adds to each int32 the products of two pairs of int16.
#[inline(always)]
pub(super) fn add_products(avx2: Avx2, sums: __m256i, a: __m256i, b: __m256i) -> __m256i {
    // SAFETY: the token proves AVX2.
    avx2.pin(unsafe { _mm256_add_epi32(sums, _mm256_madd_epi16(a, b)) })
}

#[derive(Clone, Copy)]
#[repr(C, packed)]
struct Unaligned(__m256i);

#[derive(Clone, Copy)]
struct Nibbles(Avx2);

/// The low or the high halves of 32 bytes.
///
/// # Safety
/// The bytes must be readable.
#[inline(always)]
pub(super) unsafe fn load_nibbles(_: Avx2, from: *const u8, half: usize) -> __m256i {
    // SAFETY: the token proves AVX2, and the caller vouches for the bytes.
    unsafe {
        let bytes = _mm256_loadu_si256(from.cast());
        _mm256_and_si256(if half == 0 { bytes } else { _mm256_srli_epi16::<4>(bytes) }, _mm256_set1_epi8(15))
    }
}

impl Dot for Nibbles {
    const LANES: usize = 8;
    const MR: usize = 4;
    const STEPS: usize = 2;

    type Element = i8;
    type Weights = __m256i;
    /// Two int16 for each column.
    type Sums = __m256i;

    enable_by_token!();

    #[inline(always)]
    unsafe fn load_weights(self, from: *const u8, half: usize) -> __m256i {
        // SAFETY: the caller vouches for the 32 bytes.
        unsafe { load_nibbles(self.0, from, half) }
    }

    #[inline(always)]
    unsafe fn dot(self, sums: __m256i, quad: *const i8, _: usize, b: __m256i) -> __m256i {
        // SAFETY: the token proves AVX2, and the caller vouches for the four activations.
        unsafe {
            let quad = broadcast(self.0, quad.cast());
            self.0.pin(_mm256_add_epi16(sums, _mm256_maddubs_epi16(b, quad)))
        }
    }
}

impl BlockDot for Nibbles {
    type Floats = Avx2;

    #[inline(always)]
    fn floats(self) -> Avx2 {
        self.0
    }

    #[inline(always)]
    fn widen(self, sums: __m256i, correction: i32) -> __m256 {
        // SAFETY: the token proves AVX2.
        unsafe { cast(_mm256_add_epi32(_mm256_madd_epi16(sums, _mm256_set1_epi16(1)), _mm256_set1_epi32(correction))) }
    }
}
