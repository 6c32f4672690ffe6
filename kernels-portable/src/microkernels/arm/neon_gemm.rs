//! Float32 GEMM with NEON: 24 of the 32 registers are accumulators, and 6 hold four elements of each row of A.

use core::arch::aarch64::{float32x4_t, vfmaq_laneq_f32};

use crate::microkernels::Grid;
use crate::microkernels::gemm::tiles::{BRow, InnerLoop, multiply_tiles};
use crate::microkernels::gemm::{Block, FloatConfig, pack_panels};
use crate::simd::{Baseline as Neon, Simd, Widen};

pub(in crate::microkernels) fn config<W: Widen>() -> FloatConfig<W> {
    // The second-level cache of a big core has 256 KB or more.
    FloatConfig { mr: 6, nr: 16, kr: 1, kc: 512, l2_len: 48 << 10, pack: pack_panels, kernel: gemm_f32_6x16 }
}

fn gemm_f32_6x16<W: Widen>(block: &Block<'_, f32, W, f32>, c: Grid<'_, f32>) {
    multiply_tiles::<Neon, W, 4>(Neon, block, c);
}

impl InnerLoop for Neon {
    #[inline(always)]
    unsafe fn add_four_steps<W: Widen, const ROWS: usize, const VECTORS: usize>(
        self,
        sums: &mut [[float32x4_t; VECTORS]; ROWS],
        a_rows: &[*const f32; ROWS],
        k: usize,
        b: &mut BRow<W>,
    ) {
        let mut a = [self.splat(0.0); ROWS];
        // SAFETY: the caller vouches for four columns of A and four rows of B.
        unsafe {
            for (lanes, row) in a.iter_mut().zip(a_rows) {
                *lanes = self.load(row.add(k));
            }
            add_lane::<W, ROWS, VECTORS, 0>(sums, &a, b);
            add_lane::<W, ROWS, VECTORS, 1>(sums, &a, b);
            add_lane::<W, ROWS, VECTORS, 2>(sums, &a, b);
            add_lane::<W, ROWS, VECTORS, 3>(sums, &a, b);
        }
    }
}

/// Adds the product of one lane of `a` and a row of B, and moves on to the next row.
///
/// # Safety
/// That row must be readable.
#[inline(always)]
unsafe fn add_lane<W: Widen, const ROWS: usize, const VECTORS: usize, const LANE: i32>(
    sums: &mut [[float32x4_t; VECTORS]; ROWS],
    a: &[float32x4_t; ROWS],
    b: &mut BRow<W>,
) {
    for vector in 0..VECTORS {
        // SAFETY: the caller vouches for the row, and this module is compiled only for targets with NEON.
        unsafe {
            let weights = b.load(Neon, vector);
            for row in 0..ROWS {
                sums[row][vector] = vfmaq_laneq_f32::<LANE>(sums[row][vector], weights, a[row]);
            }
        }
    }
    b.advance();
}
