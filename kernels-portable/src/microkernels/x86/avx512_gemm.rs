//! Float32 GEMM with AVX-512: 24 of the 32 registers are accumulators.
//!
//! A tile of 6 x 64 loads 10 times for 24 FMAs. One of 12 x 32 would load 14 times, and a convolution's 12 row pointers
//! would not fit in the general registers.

use crate::microkernels::Grid;
use crate::microkernels::gemm::tiles::{InnerLoop, multiply_tiles};
use crate::microkernels::gemm::{Block, FloatConfig, pack_panels};
use crate::simd::{Avx512, Widen};

pub(in crate::microkernels) fn config<W: Widen>() -> Option<FloatConfig<W>> {
    Avx512::detect()?;
    // The second-level cache has 1 or 2 MB.
    Some(FloatConfig { mr: 6, nr: 64, kr: 1, kc: 512, l2_len: 128 << 10, pack: pack_panels, kernel: gemm_f32_6x64 })
}

fn gemm_f32_6x64<W: Widen>(block: &Block<'_, f32, W, f32>, c: Grid<'_, f32>) {
    let avx512 = Avx512::detect().expect("the config is made only where there is AVX-512");
    multiply_tiles::<Avx512, W, 4>(avx512, block, c);
}

impl InnerLoop for Avx512 {}
