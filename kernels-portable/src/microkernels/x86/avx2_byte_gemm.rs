//! 8-bit GEMM with AVX2 through `vpmaddubsw`, wherever the weights prove that it can't saturate.
//!
//! It adds two products in 16 bits, which hold them for any activations if the two weights sum to at most 128 in size.
//! In a long filter nearly all do. Each panel is scanned first, and a quad (four steps along K) with a larger pair is widened.

use core::arch::x86_64::*;
use core::cell::Cell;

use bytemuck::{Zeroable, cast};
use rushlight_runtime::internal::ops::fused::MAX_TERMS;

use super::avx2_integer_gemm::{add_products, broadcast, load_words, token};
use super::vnni_gemm::unsigned_config;
use crate::microkernels::integer_gemm::tiles::{
    Dot, QUAD_BYTES, Tile, TileKernel, accumulate, enable_by_token, multiply,
};
use crate::microkernels::integer_gemm::{Format, IntegerConfig, Operands};
use crate::simd::{Avx2, prefetch_l2};

/// With fewer rows, scanning the weights costs more than it saves.
const MIN_ROWS: usize = 16;

/// How many quads are scanned to judge a whole weight.
const SAMPLE: usize = 256;

pub(in crate::microkernels) fn int8() -> Option<IntegerConfig> {
    Avx2::detect().map(|_| unsigned_config(gemm_i8_4x16))
}

/// Whether this is faster than widening everything, for `m` rows and these panels. It is while under 2 quads in 5 are large.
pub(in crate::microkernels) fn pays(m: usize, panels: &[u8]) -> bool {
    let quads = panels.as_chunks().0;
    let sample = quads.iter().step_by((quads.len() / SAMPLE) | 1);
    m >= MIN_ROWS
        && token().run(
            #[inline(always)]
            |avx2| 5 * sample.clone().filter(|quad| is_large(avx2, quad)).count() < 2 * sample.len(),
        )
}

/// Whether any pair of weights could saturate.
#[inline(always)]
fn is_large(_: Avx2, quad: &[u8; QUAD_BYTES]) -> bool {
    let [low, high]: [__m256i; 2] = cast(*quad);
    // SAFETY: the token proves AVX2.
    unsafe {
        let ones = _mm256_set1_epi8(1);
        let (low, high) = (_mm256_maddubs_epi16(ones, low), _mm256_maddubs_epi16(ones, high));
        let largest = _mm256_max_epi16(_mm256_abs_epi16(low), _mm256_abs_epi16(high));
        _mm256_movemask_epi8(_mm256_cmpgt_epi16(largest, _mm256_set1_epi16(128))) != 0
    }
}

fn gemm_i8_4x16(operands: &Operands<'_>, sums: &mut [i32]) {
    let mut large = [0; MAX_TERMS / 4 / 64];
    let large = Cell::from_mut(&mut large[..(operands.k / 4).div_ceil(64)]).as_slice_of_cells();
    multiply::<_, 2>(Scanned { avx2: token(), large }, operands, sums, 0);
}

#[derive(Clone, Copy)]
struct Scanned<'a> {
    avx2: Avx2,
    /// A bit for each quad of the current panel.
    large: &'a [Cell<u64>],
}

impl TileKernel for Scanned<'_> {
    const LANES: usize = 8;
    const MR: usize = 4;

    #[inline(always)]
    fn enable(self, body: impl FnOnce()) {
        Bytes(self.avx2).enable(body);
    }

    fn a_stride(k: usize) -> usize {
        k
    }

    fn takes(format: Format) -> bool {
        format == Format::Int8
    }

    #[inline(always)]
    fn scan(self, panel: &[u8]) {
        for (word, quads) in self.large.iter().zip(panel.as_chunks().0.chunks(64)) {
            let mut bits = 0;
            for quad in quads.iter().rev() {
                bits = bits << 1 | u64::from(is_large(self.avx2, quad));
            }
            word.set(bits);
        }
    }

    #[inline(always)]
    unsafe fn run<const MR: usize, const NV: usize>(self, tile: Tile) {
        let mut sums = [[__m256i::zeroed(); NV]; MR];
        for (first, word) in (0..tile.k / 4).step_by(64).zip(self.large) {
            let all = u64::MAX >> 64usize.saturating_sub(tile.k / 4 - first);
            let (mut small, mut large) = (all & !word.get(), all & word.get());
            while small != 0 {
                let quad = first + small.trailing_zeros() as usize;
                small &= small - 1;
                prefetch_l2(tile.ahead.wrapping_add(quad * tile.ahead_step));
                // SAFETY: `all` has only the quads within K.
                unsafe { accumulate(Bytes(self.avx2), &mut sums, &tile, quad * 4, quad * QUAD_BYTES, 0) };
            }
            while large != 0 {
                let quad = first + large.trailing_zeros() as usize;
                large &= large - 1;
                for step in 0..Widened::STEPS {
                    // SAFETY: `all` has only the quads within K.
                    unsafe { accumulate(Widened(self.avx2), &mut sums, &tile, quad * 4, quad * QUAD_BYTES, step) };
                }
            }
        }
        // SAFETY: the caller vouches for these rows and columns, and a vector has `LANES` int32.
        unsafe { tile.store(&sums) };
    }
}

/// For a quad of small pairs.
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

/// For any quad: the even bytes as int16, and then the odd ones.
#[derive(Clone, Copy)]
struct Widened(Avx2);

impl Dot for Widened {
    const LANES: usize = 8;
    const MR: usize = 4;
    const STEPS: usize = 2;

    type Element = u8;
    type Weights = __m256i;
    type Sums = __m256i;

    enable_by_token!();

    #[inline(always)]
    unsafe fn load_weights(self, from: *const u8, step: usize) -> __m256i {
        // SAFETY: the caller vouches for the 32 bytes.
        unsafe { load_words(self.0, from, step) }
    }

    #[inline(always)]
    unsafe fn dot(self, sums: __m256i, quad: *const u8, step: usize, b: __m256i) -> __m256i {
        // SAFETY: the token proves AVX2, and the caller vouches for the four activations.
        unsafe {
            let bytes = broadcast(self.0, quad);
            let pair = if step == 0 {
                _mm256_and_si256(bytes, _mm256_set1_epi16(0xff))
            } else {
                _mm256_srli_epi16::<8>(bytes)
            };
            add_products(self.0, sums, pair, b)
        }
    }
}
