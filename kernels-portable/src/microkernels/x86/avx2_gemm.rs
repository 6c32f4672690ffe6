//! Float32 GEMM with AVX2: 12 of the 16 registers are accumulators.

use crate::microkernels::Grid;
use crate::microkernels::gemm::tiles::{InnerLoop, multiply_tiles};
use crate::microkernels::gemm::{Block, FloatConfig, pack_panels};
use crate::simd::{Avx2, Widen};

pub(in crate::microkernels) fn config<W: Widen>() -> Option<FloatConfig<W>> {
    Avx2::detect()?;
    // The second-level cache has 256 or 512 KB.
    Some(FloatConfig { mr: 6, nr: 16, kr: 1, kc: 512, l2_len: 52 << 10, pack: pack_panels, kernel: gemm_f32_6x16 })
}

fn gemm_f32_6x16<W: Widen>(block: &Block<'_, f32, W, f32>, c: Grid<'_, f32>) {
    let avx2 = Avx2::detect().expect("the config is made only where there is AVX2");
    multiply_tiles::<Avx2, W, 2>(avx2, block, c);
}

impl InnerLoop for Avx2 {}
