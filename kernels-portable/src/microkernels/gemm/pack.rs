//! Packing B into panels.

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::{PACKED_NR, View};
use crate::simd::{Isa, prefetch, with_isa};

/// See [`Pack`](super::Pack).
pub(in crate::microkernels) fn pack_panels<T: Pod>(
    b: View<'_, T>,
    k: usize,
    n: usize,
    packed: &mut [T],
    panel_stride: usize,
) {
    let mut done = 0;
    if const { size_of::<T>() == 4 && align_of::<T>() == 4 } && (b.row_stride == 1 || b.column_stride == 1) {
        done = n / PACKED_NR;
        let words = View { data: cast_slice(b.data), row_stride: b.row_stride, column_stride: b.column_stride };
        pack_words(words, k, done, cast_slice_mut(packed), panel_stride);
    }
    for panel in done..n.div_ceil(PACKED_NR) {
        let width = PACKED_NR.min(n - panel * PACKED_NR);
        let source = b.from(0, panel * PACKED_NR);
        for (row, target) in panel_rows(packed, panel * panel_stride, k).iter_mut().enumerate() {
            *target = [T::zeroed(); PACKED_NR];
            for (column, element) in target[..width].iter_mut().enumerate() {
                *element = source.get(row, column);
            }
        }
    }
}

#[inline(always)]
fn panel_rows<T>(packed: &mut [T], start: usize, k: usize) -> &mut [[T; PACKED_NR]] {
    packed[start..][..k * PACKED_NR].as_chunks_mut().0
}

/// Packs whole panels with vectors. One of the strides of `b` is 1.
fn pack_words(b: View<'_, u32>, k: usize, panels: usize, packed: &mut [u32], panel_stride: usize) {
    // A few panels at a time, so that the pages being written stay in the TLB.
    const PANELS: usize = 32;
    with_isa!(isa => {
        if b.column_stride == 1 {
            for first in (0..panels).step_by(PANELS) {
                let source = b.from(0, first * PACKED_NR);
                let target = &mut packed[first * panel_stride..];
                copy_panels(source, k, PANELS.min(panels - first), target, panel_stride);
            }
        } else {
            for panel in 0..panels {
                transpose_panel(isa, b.from(0, panel * PACKED_NR), panel_rows(packed, panel * panel_stride, k));
            }
        }
    });
}

/// Takes a few rows across all the panels at a time, so that memory is read in a few long runs.
#[inline(always)]
fn copy_panels(b: View<'_, u32>, k: usize, panels: usize, packed: &mut [u32], panel_stride: usize) {
    const ROWS: usize = 8;
    for first in (0..k).step_by(ROWS) {
        for panel in 0..panels {
            let targets = panel_rows(packed, panel * panel_stride + first * PACKED_NR, ROWS.min(k - first));
            for (row, target) in (first..).zip(targets) {
                let source = &b.data[row * b.row_stride + panel * PACKED_NR..][..PACKED_NR];
                prefetch(source, b.row_stride.wrapping_mul(ROWS * 4));
                target.copy_from_slice(source);
            }
        }
    }
}

#[inline(always)]
fn transpose_panel(isa: impl Isa, b: View<'_, u32>, panel: &mut [[u32; PACKED_NR]]) {
    let (groups, rest) = panel.as_chunks_mut::<8>();
    for half in [0, 8] {
        for (group, rows) in groups.iter_mut().enumerate() {
            let mut tile = [[0; 8]; 8];
            for (column, line) in tile.iter_mut().enumerate() {
                let source = &b.data[(half + column) * b.column_stride + group * 8..][..8];
                prefetch(source, b.column_stride.wrapping_mul(8 * 4));
                line.copy_from_slice(source);
            }
            for (row, line) in rows.iter_mut().zip(&isa.transpose(tile)) {
                row[half..half + 8].copy_from_slice(line);
            }
        }
    }
    for (row, target) in (groups.len() * 8..).zip(rest) {
        for (column, element) in target.iter_mut().enumerate() {
            *element = b.get(row, column);
        }
    }
}
