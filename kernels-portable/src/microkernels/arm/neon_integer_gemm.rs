//! Integer GEMM with NEON alone, by widening multiplications.

use core::arch::aarch64::*;

use bytemuck::cast;

use crate::cast::elements_mut;
use crate::microkernels::integer_gemm::tiles::{BlockDot, Dot, Int4, Int8, multiply};
use crate::microkernels::integer_gemm::{IntegerConfig, KR, Operands};
use crate::simd::Baseline;

pub(in crate::microkernels) fn int8() -> Option<IntegerConfig> {
    Some(IntegerConfig { a_bytes: 2 * KR, a_offset: 0, prepare: widen, kernel: gemm_i8_4x16 })
}

pub(in crate::microkernels) fn int4() -> Option<IntegerConfig> {
    Some(IntegerConfig::int4(gemm_i4_6x16))
}

fn gemm_i8_4x16(operands: &Operands<'_>, sums: &mut [i32]) {
    multiply::<_, 2>(Int8(Words), operands, sums, 0);
}

fn gemm_i4_6x16(operands: &Operands<'_>, sums: &mut [i32]) {
    multiply::<_, 4>(Int4(Nibbles), operands, sums, 0);
}

fn widen(activations: &[i8], prepared: &mut [u8]) {
    for (target, &value) in elements_mut::<i16>(prepared).iter_mut().zip(activations) {
        *target = value.into();
    }
}

#[derive(Clone, Copy)]
struct Words;

impl Dot for Words {
    const LANES: usize = 8;
    const MR: usize = 4;
    const STEPS: usize = 4;

    type Element = i16;
    type Weights = int16x8_t;
    type Sums = [int32x4_t; 2];

    #[inline(always)]
    fn enable(self, body: impl FnOnce()) {
        body();
    }

    #[inline(always)]
    unsafe fn load_weights(self, from: *const u8, step: usize) -> int16x8_t {
        // SAFETY: NEON is part of this target, and the caller vouches for the 32 bytes.
        unsafe {
            let int8x8x4_t(first, second, third, fourth) = vld4_s8(from.cast());
            vmovl_s8([first, second, third, fourth][step])
        }
    }

    #[inline(always)]
    unsafe fn dot(self, [low, high]: Self::Sums, quad: *const i16, step: usize, b: int16x8_t) -> Self::Sums {
        // SAFETY: NEON is part of this target, and the caller vouches for the four activations.
        unsafe {
            let a = vld1_s16(quad);
            let a = match step {
                0 => vdupq_lane_s16::<0>(a),
                1 => vdupq_lane_s16::<1>(a),
                2 => vdupq_lane_s16::<2>(a),
                _ => vdupq_lane_s16::<3>(a),
            };
            [vmlal_s16(low, vget_low_s16(b), vget_low_s16(a)), vmlal_high_s16(high, b, a)]
        }
    }
}

/// The low or the high halves of 16 bytes.
///
/// # Safety
/// The bytes must be readable.
#[inline(always)]
pub(super) unsafe fn load_nibbles(from: *const u8, half: usize) -> int8x16_t {
    // SAFETY: NEON is part of this target, and the caller vouches for the bytes.
    unsafe {
        let bytes = vld1q_u8(from);
        cast(if half == 0 { vandq_u8(bytes, vdupq_n_u8(15)) } else { vshrq_n_u8::<4>(bytes) })
    }
}

#[derive(Clone, Copy)]
struct Nibbles;

impl Dot for Nibbles {
    const LANES: usize = 4;
    const MR: usize = 6;
    const STEPS: usize = 2;

    type Element = i8;
    type Weights = int8x16_t;
    /// Two for each column, each of 16 terms of at most 15 x 128.
    type Sums = int16x8_t;

    #[inline(always)]
    fn enable(self, body: impl FnOnce()) {
        body();
    }

    /// Every column's first two weights, and then every column's other two.
    #[inline(always)]
    unsafe fn load_weights(self, from: *const u8, half: usize) -> int8x16_t {
        const ORDER: [u8; 16] = [0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15];
        // SAFETY: NEON is part of this target, and the caller vouches for the 16 bytes.
        unsafe { vqtbl1q_s8(load_nibbles(from, half), cast(ORDER)) }
    }

    #[inline(always)]
    unsafe fn dot(self, sums: int16x8_t, quad: *const i8, _: usize, b: int8x16_t) -> int16x8_t {
        // SAFETY: NEON is part of this target, and both pairs are within the caller's four activations.
        unsafe {
            let first = vdup_n_s16(quad.cast::<i16>().read_unaligned());
            let second = vdupq_n_s16(quad.add(2).cast::<i16>().read_unaligned());
            vmlal_high_s8(vmlal_s8(sums, vget_low_s8(b), cast(first)), b, cast(second))
        }
    }
}

impl BlockDot for Nibbles {
    type Floats = Baseline;

    #[inline(always)]
    fn floats(self) -> Baseline {
        Baseline
    }

    #[inline(always)]
    fn widen(self, sums: int16x8_t, correction: i32) -> float32x4_t {
        // SAFETY: NEON is part of this target.
        unsafe { cast(vpadalq_s16(vdupq_n_s32(correction), sums)) }
    }
}
