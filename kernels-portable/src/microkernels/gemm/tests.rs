//! Every micro-kernel against a plain loop, at each size of tile and tail.

use std::vec;
use std::vec::Vec;

use half::{bf16, f16};

use super::*;
use crate::cast::Cast;
use crate::testing::Random;

/// Small integers, whose sums are exact in any order and whose values every weight type holds.
fn integers(random: &mut Random, len: usize) -> Vec<f32> {
    (0..len).map(|_| random.below(15) as f32 - 7.0).collect()
}

/// One block of `m` by `n`, with its other features drawn at random.
fn check_block<W: Widen + Cast>(config: &FloatConfig<W>, random: &mut Random, m: usize, n: usize) {
    const A_COLUMNS: usize = 24;
    const GAP: usize = 3;
    let runs = [2..2 + random.below(10), 13..13 + random.below(11)];
    let columns: Vec<usize> = runs.iter().cloned().flatten().collect();
    let k = columns.len();

    let column_stride = if random.below(4) == 0 { 2 } else { 1 };
    let a_data = integers(random, m * A_COLUMNS * column_stride);
    let reversed: Vec<usize> = (0..m).rev().map(|row| row * A_COLUMNS * column_stride).collect();
    let starts = [RowStarts::Strided(A_COLUMNS * column_stride), RowStarts::Indirect(&reversed)][random.below(2)];
    let a = Rows { data: &a_data, starts, column_stride };

    let b_values = integers(random, k * n);
    let b_data: Vec<W> = b_values.iter().map(|&value| W::of(value)).collect();
    let (b_row_stride, b_column_stride) = [(n, 1), (1, k)][random.below(2)];
    let mut packed = vec![W::of(f32::NAN); n.next_multiple_of(PACKED_NR) * k];
    let b = View { data: &b_data, row_stride: b_row_stride, column_stride: b_column_stride };
    (config.pack)(b, k, n, &mut packed, k * PACKED_NR);

    let addends = integers(random, m * n);
    let view = |row_stride, column_stride| Some(View { data: &addends, row_stride, column_stride });
    let init = [None, view(0, 1), view(1, 0), view(n, 1)][random.below(4)];
    let residual = [None, view(n, 1)][random.below(2)];
    let clamp = [None, Some([-20.0, 30.0])][random.below(2)];
    let prefetch = Prefetch::of(Panels::packed(&packed, k), k / 2, n).filter(|_| random.below(2) == 0);

    let mut c = integers(random, (m + 1) * (n + GAP));
    let mut want = c.clone();
    for (row, column) in (0..m).flat_map(|row| (0..n).map(move |column| (row, column))) {
        let sum = &mut want[row * (n + GAP) + column];
        *sum = init.map_or(*sum, |init| init.get(row, column));
        for (step, a_column) in columns.iter().enumerate() {
            let weight = b_values[step * b_row_stride + column * b_column_stride];
            *sum += a_data[a.start(row) + a_column * column_stride] * weight;
        }
        *sum += residual.map_or(0.0, |residual| residual.get(row, column));
        *sum = clamp.map_or(*sum, |[low, high]| sum.clamp(low, high));
    }
    let block = Block { a, runs: &runs, b: Panels::packed(&packed, k), init, residual, clamp, prefetch };
    (config.kernel)(&block, Grid::new(&mut c, n + GAP).part(0..m, 0..n));
    assert_eq!(c, want, "{m} x {n} x {k}");
}

fn check_every_tail<W: Widen + Cast>(config: Option<FloatConfig<W>>) {
    let config = config.expect("this processor lacks the instruction set");
    let random = &mut Random::new(1);
    for m in 1..=config.mr + 3 {
        // The tiles for a few rows are up to four times as wide.
        let widest = if m <= 3 { (4 * config.nr).min(128) } else { config.nr };
        for n in 1..=widest + PACKED_NR + 1 {
            check_block(&config, random, m, n);
        }
    }
    check_block(&config, random, 4 * config.mr + 3, 3 * config.nr + 5);
}

macro_rules! check_configs {
    ($($(#[$attribute:meta])* $name:ident: $config:expr;)*) => {$(
        #[test]
        $(#[$attribute])*
        fn $name() {
            check_every_tail::<f32>($config);
            check_every_tail::<f16>($config);
            check_every_tail::<bf16>($config);
        }
    )*};
}

check_configs! {
    plain_gemm_matches_a_plain_loop: Some(plain::float_config());
    #[cfg(x86_simd)]
    #[cfg_attr(not(host_avx2), ignore = "needs AVX2")]
    avx2_gemm_matches_a_plain_loop: crate::microkernels::x86::avx2_gemm::config();
    #[cfg(x86_simd)]
    #[cfg_attr(not(host_avx512), ignore = "needs AVX-512")]
    avx512_gemm_matches_a_plain_loop: crate::microkernels::x86::avx512_gemm::config();
    #[cfg(neon)]
    neon_gemm_matches_a_plain_loop: Some(crate::microkernels::arm::neon_gemm::config());
}
