//! GEMM for any type and processor: one row of a panel at a time, which a microcontroller's registers hold.

use super::{Block, GemmConfig, Microkernel, PACKED_NR, pack_panels};
use crate::microkernels::Grid;
use crate::number::Number;

/// For a GEMM with no epilogue, whose operands all have one type.
#[inline]
pub(crate) fn plain_config<T: Number>() -> GemmConfig<T, T, T, T> {
    config(|block, c| gemm_1x16(block, c, |weight| weight))
}

#[cfg(any(test, not(neon)))]
pub(super) fn float_config<W: crate::simd::Widen>() -> super::FloatConfig<W> {
    config(|block, mut c| {
        gemm_1x16(block, c.reborrow(), W::widen_scalar);
        apply_epilogue(block, c);
    })
}

#[inline]
fn config<T, W: bytemuck::Pod>(kernel: Microkernel<T, W, T, T>) -> GemmConfig<T, W, T, T> {
    // More rows than a tile has, so that a panel is used a few times while it is in the cache.
    GemmConfig { mr: 6, nr: PACKED_NR, kr: 1, kc: 512, l2_len: 52 << 10, pack: pack_panels, kernel }
}

fn gemm_1x16<T: Number, W: Copy>(block: &Block<'_, T, W, T>, mut c: Grid<'_, T>, widen: impl Fn(W) -> T + Copy) {
    for row in 0..c.rows() {
        for (panel, targets) in c.row(row).chunks_mut(PACKED_NR).enumerate() {
            let mut sums = [T::ZERO; PACKED_NR];
            for (i, (sum, &target)) in sums.iter_mut().zip(&*targets).enumerate() {
                *sum = block.init.map_or(target, |init| init.get(row, panel * PACKED_NR + i));
            }
            let sums = accumulate(block, row, panel, sums, widen);
            targets.iter_mut().zip(sums).for_each(|(target, sum)| *target = sum);
        }
    }
}

/// Out of line, so that the sums are not indexed by a variable and can stay in registers.
#[inline(never)]
fn accumulate<T: Number, W: Copy>(
    block: &Block<'_, T, W, T>,
    row: usize,
    panel: usize,
    init: [T; PACKED_NR],
    widen: impl Fn(W) -> T,
) -> [T; PACKED_NR] {
    let mut sums = init;
    let a_start = block.a.start(row);
    let mut b_start = panel * block.b.panel_stride;
    for run in block.runs {
        for k in run.clone() {
            let a = block.a.data[a_start + k * block.a.column_stride];
            let b = &block.b.data[b_start..][..PACKED_NR];
            for i in 0..PACKED_NR {
                sums[i] = sums[i].plus(a.times(widen(b[i])));
            }
            b_start += block.b.row_stride;
        }
    }
    sums
}

#[cfg(any(test, not(neon)))]
fn apply_epilogue<W>(block: &Block<'_, f32, W, f32>, mut c: Grid<'_, f32>) {
    use crate::number::Real;

    for row in 0..c.rows() {
        let sums = c.row(row);
        if let Some(residual) = block.residual {
            sums.iter_mut().zip(residual.from(row, 0).data).for_each(|(sum, term)| *sum += term);
        }
        if let Some([low, high]) = block.clamp {
            sums.iter_mut().for_each(|sum| *sum = sum.greater(low).lesser(high));
        }
    }
}
