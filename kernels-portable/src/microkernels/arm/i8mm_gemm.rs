//! Integer GEMM with `smmla`, which multiplies two rows by two columns over eight steps along K.

use core::arch::aarch64::*;
use core::arch::asm;

use bytemuck::{Zeroable, cast};

use crate::microkernels::integer_gemm::tiles::{Tile, TileKernel, enable_by_token, multiply};
use crate::microkernels::integer_gemm::{Format, IntegerConfig, KR, Operands, PACKED_NR, copy};
use crate::simd::I8mm;

pub(in crate::microkernels) fn int8() -> Option<IntegerConfig> {
    I8mm::detect()?;
    Some(IntegerConfig { a_bytes: KR, a_offset: 0, prepare: copy, kernel: gemm_i8_6x16 })
}

fn gemm_i8_6x16(operands: &Operands<'_>, sums: &mut [i32]) {
    let token = I8mm::detect().expect("the config is made only where there is `smmla`");
    multiply::<_, 4>(Smmla(token), operands, sums, 0);
}

#[derive(Clone, Copy)]
struct Smmla(I8mm);

impl TileKernel for Smmla {
    const LANES: usize = 4;
    const MR: usize = 6;

    enable_by_token!();

    fn a_stride(k: usize) -> usize {
        k
    }

    fn takes(format: Format) -> bool {
        format == Format::Int8
    }

    #[inline(always)]
    unsafe fn run<const MR: usize, const NV: usize>(self, tile: Tile) {
        const { assert!(NV * Self::LANES == PACKED_NR) };
        // By pair of rows, vector of four columns, and pair of columns. A single row makes a pair with itself.
        let mut sums = [[[int32x4_t::zeroed(); 2]; NV]; 3];
        let pairs = MR.div_ceil(2);
        let rows = |pair: usize| [2 * pair, (2 * pair + 1).min(MR - 1)];
        // SAFETY: the token proves `smmla`. The caller vouches for `MR` rows and one panel, and K is a multiple of 8.
        unsafe {
            for step in (0..tile.k).step_by(KR) {
                let mut a = [int8x16_t::zeroed(); 3];
                for (pair, a) in a.iter_mut().enumerate().take(pairs) {
                    let [upper, lower] = rows(pair);
                    let load = |row: usize| vld1_s8(tile.a.add(row * tile.a_stride + step).cast());
                    *a = vcombine_s8(load(upper), load(lower));
                }
                for vector in 0..NV {
                    let b = tile.b.add(step * PACKED_NR + vector * 16);
                    let (early, late) = (cast(vld1q_u8(b)), cast(vld1q_u8(b.add(4 * PACKED_NR))));
                    let columns = [vzip1q_s32(early, late), vzip2q_s32(early, late)];
                    for (sums, &a) in sums.iter_mut().zip(&a).take(pairs) {
                        for (sum, &b) in sums[vector].iter_mut().zip(&columns) {
                            *sum = smmla(*sum, a, cast(b));
                        }
                    }
                }
            }
            for (pair, sums) in sums.iter().enumerate().take(pairs) {
                for (vector, &[left, right]) in sums.iter().enumerate() {
                    let [upper, lower] = rows(pair).map(|row| tile.c.add(row * tile.c_stride + vector * Self::LANES));
                    vst1q_s32(upper, cast(vzip1q_s64(cast(left), cast(right))));
                    vst1q_s32(lower, cast(vzip2q_s64(cast(left), cast(right))));
                }
            }
        }
    }
}

/// The intrinsic is unstable.
#[inline]
#[target_feature(enable = "i8mm")]
fn smmla(mut sums: int32x4_t, a: int8x16_t, b: int8x16_t) -> int32x4_t {
    // SAFETY: this function has the feature, and the instruction touches only these registers.
    unsafe {
        asm!(
            "smmla {sums:v}.4s, {a:v}.16b, {b:v}.16b",
            sums = inout(vreg) sums,
            a = in(vreg) a,
            b = in(vreg) b,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    sums
}
