//! A right factor that is packed whole, once, for many products.

use core::ops::Range;

use super::product::Part;
use super::{Factor, Finish, Left, PANEL, Product, Right, View};
use crate::simd::Grid;

/// Panels of the whole depth. What follows them is prefetched, so it should be what is used next.
pub(crate) struct Packed<'a, T>(pub &'a [T]);

impl<T: Factor> Packed<'_, T> {
    pub(crate) fn len(columns: usize, depth: usize) -> usize {
        columns.next_multiple_of(PANEL).saturating_mul(depth)
    }

    pub(crate) fn fill(matrix: &dyn Right<T>, columns: usize, depth: usize, panels: &mut [T]) {
        // A few panels at a time, so that the pages being written stay in the TLB.
        const COLUMNS: usize = 16 * PANEL;
        for (first, panels) in (0..columns).step_by(COLUMNS).zip(panels.chunks_mut((COLUMNS * depth).max(1))) {
            matrix.pack(first..columns.min(first + COLUMNS), 0..depth, panels.as_chunks_mut().0);
        }
    }
}

impl<T: Factor> Right<T> for Packed<'_, T> {
    fn packed(&self) -> Option<&[T]> {
        Some(self.0)
    }

    fn pack(&self, _: Range<usize>, _: Range<usize>, _: &mut [[T; PANEL]]) {}
}

impl<T: Factor> Left<T> for View<'_, T> {
    fn view(&self) -> Option<View<'_, T>> {
        Some(*self)
    }

    fn read(&self, row: usize, first: usize, values: &mut [T]) {
        values.iter_mut().zip(first..).for_each(|(value, term)| *value = self.get(row, term));
    }
}

/// One product on the caller's thread. It needs a workspace, of a panel's width or more, unless `right` is packed.
pub(crate) fn multiply_here(
    left: View<'_, f32>,
    right: &dyn Right<f32>,
    depth: usize,
    finish: Finish<'_, f32>,
    out: Grid<'_, f32>,
    workspace: &mut [f32],
) {
    let product = &Product { left: &left, right, start: None, finish };
    let start = View { data: &[0.0], down: 0, across: 0 };
    Part { product, shape: [out.rows(), out.columns(), depth], origin: [0, 0], start }.compute(out, workspace);
}
