//! Integer GEMM with `sdot`: 24 of the 32 registers are accumulators.

use core::arch::aarch64::*;
use core::arch::asm;

use bytemuck::cast;

use super::neon_integer_gemm::load_nibbles;
use crate::microkernels::integer_gemm::tiles::{BlockDot, Dot, Int4, Int8, enable_by_token, multiply};
use crate::microkernels::integer_gemm::{IntegerConfig, KR, Operands, copy};
use crate::simd::{Baseline, Dotprod};

pub(in crate::microkernels) fn int8() -> Option<IntegerConfig> {
    Dotprod::detect()?;
    Some(IntegerConfig { a_bytes: KR, a_offset: 0, prepare: copy, kernel: gemm_i8_6x16 })
}

pub(in crate::microkernels) fn int4() -> Option<IntegerConfig> {
    Dotprod::detect().map(|_| IntegerConfig::int4(gemm_i4_6x16))
}

fn token() -> Dotprod {
    Dotprod::detect().expect("the config is made only where there is `sdot`")
}

fn gemm_i8_6x16(operands: &Operands<'_>, sums: &mut [i32]) {
    multiply::<_, 4>(Int8(Sdot::<8>(token())), operands, sums, 0);
}

fn gemm_i4_6x16(operands: &Operands<'_>, sums: &mut [i32]) {
    multiply::<_, 4>(Int4(Sdot::<4>(token())), operands, sums, 0);
}

/// For weights of `BITS` bits.
#[derive(Clone, Copy)]
struct Sdot<const BITS: usize>(Dotprod);

impl<const BITS: usize> Dot for Sdot<BITS> {
    const LANES: usize = 4;
    const MR: usize = 6;
    const STEPS: usize = 8 / BITS;

    type Element = i8;
    type Weights = int8x16_t;
    type Sums = int32x4_t;

    enable_by_token!();

    #[inline(always)]
    unsafe fn load_weights(self, from: *const u8, half: usize) -> int8x16_t {
        // SAFETY: NEON is part of this target, and the caller vouches for the 16 bytes.
        unsafe { if BITS == 8 { vld1q_s8(from.cast()) } else { load_nibbles(from, half) } }
    }

    #[inline(always)]
    unsafe fn dot(self, sums: int32x4_t, quad: *const i8, _: usize, b: int8x16_t) -> int32x4_t {
        // SAFETY: the token proves `sdot`, and the caller vouches for the four activations.
        unsafe { sdot(sums, b, quad.cast::<f32>().read_unaligned()) }
    }
}

impl BlockDot for Sdot<4> {
    type Floats = Baseline;

    #[inline(always)]
    fn floats(self) -> Baseline {
        Baseline
    }

    #[inline(always)]
    fn widen(self, sums: int32x4_t, correction: i32) -> float32x4_t {
        // SAFETY: NEON is part of this target.
        unsafe { cast(vaddq_s32(sums, vdupq_n_s32(correction))) }
    }
}

/// The four activations come as a float, which is loaded straight into a vector register. The intrinsic is unstable.
#[inline]
#[target_feature(enable = "dotprod")]
fn sdot(mut sums: int32x4_t, b: int8x16_t, quad: f32) -> int32x4_t {
    // SAFETY: this function has the feature, and the instruction touches only these registers.
    unsafe {
        asm!(
            "sdot {sums:v}.4s, {b:v}.16b, {quad:v}.4b[0]",
            sums = inout(vreg) sums,
            b = in(vreg) b,
            quad = in(vreg) quad,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    sums
}
