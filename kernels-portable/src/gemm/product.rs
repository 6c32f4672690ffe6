//! Cutting one product into blocks that fit the caches and the workspace.

use core::ops::Range;

use super::{Block, Factor, Finish, PANEL, STRIP, View};
use crate::simd::Grid;

/// The elements of packed factors that share the second-level cache with what streams past them.
pub(super) const PACKED: usize = 52 * 1024;

/// The left factor: a matrix, or something that can be read as one.
pub(crate) trait Left<T> {
    /// Its rows by its depth, if it lies in memory as `T`s.
    fn view(&self) -> Option<View<'_, T>> {
        None
    }

    /// Fills `values` with a row, from term `first` on.
    fn read(&self, row: usize, first: usize, values: &mut [T]);

    /// Writes these `terms` of `rows`, end to end, at the start of `buffer`. It may spoil the rest.
    fn read_rows(&self, rows: Range<usize>, terms: Range<usize>, buffer: &mut [T]) {
        rows.zip(buffer.chunks_exact_mut(terms.len())).for_each(|(row, values)| self.read(row, terms.start, values));
    }
}

/// The right factor.
pub(crate) trait Right<T> {
    /// Its columns by its depth, if it lies in memory as `T`s.
    fn view(&self) -> Option<View<'_, T>> {
        None
    }

    /// Its panels, if it is [`Packed`](super::Packed) already and so is never asked to pack.
    fn packed(&self) -> Option<&[T]> {
        None
    }

    /// Writes a panel of `terms.len()` rows for each [`PANEL`] of `columns`, with zeros past the last column.
    fn pack(&self, columns: Range<usize>, terms: Range<usize>, panels: &mut [[T; PANEL]]);
}

/// `start + left * right`, finished.
pub(crate) struct Product<'a, T> {
    pub left: &'a dyn Left<T>,
    pub right: &'a dyn Right<T>,
    /// Its columns are adjacent or all the same.
    pub start: Option<View<'a, T>>,
    pub finish: Finish<'a, T>,
}

/// The part of a product that one thread computes in one go.
pub(super) struct Part<'a, T> {
    pub product: &'a Product<'a, T>,
    /// The rows, columns and depth of the whole product.
    pub shape: [usize; 3],
    /// The first row and column of the part.
    pub origin: [usize; 2],
    /// The product's, or zeros.
    pub start: View<'a, T>,
}

impl<T: Factor> Part<'_, T> {
    /// `workspace` must hold one term of a tile: `PANEL + STRIP` elements.
    pub(super) fn compute(&self, mut out: Grid<'_, T>, workspace: &mut [T]) {
        let [rows, columns, depth] = self.shape;
        if let Some(panels) = self.product.right.packed() {
            return self.by_panels(panels, out, workspace);
        }
        let mut done = 0;
        if let (Some(left), Some(right)) = (self.product.left.view(), self.product.right.view()) {
            if rows.min(columns) <= 3 && depth >= 32 && left.across == 1 && right.across == 1 {
                return self.by_dots(left, right, out);
            }
            if rows <= STRIP && right.down == 1 && depth > 0 {
                done = out.columns() / PANEL * PANEL;
                self.in_place(left, right, out.part(0..rows, 0..done));
            }
        }
        self.by_packing(done, out, workspace);
    }

    fn start(&self) -> View<'_, T> {
        self.start.from(self.origin[0], self.origin[1])
    }

    /// The block of `terms` at this row and column of the part, with `right` packed.
    fn block<'b>(
        &'b self,
        [row, column]: [usize; 2],
        terms: &Range<usize>,
        left: View<'b, T>,
        right: &'b [T],
    ) -> Block<'b, T> {
        let finish = if terms.end == self.shape[2] { self.product.finish } else { Finish::NONE };
        Block {
            left,
            right,
            right_step: PANEL,
            panel_step: terms.len() * PANEL,
            depth: terms.len(),
            start: (terms.start == 0).then(|| self.start().from(row, column)),
            finish: finish.from(self.origin[0] + row, self.origin[1] + column),
            ahead: &[],
        }
    }

    /// For a few vectors against a matrix whose terms are adjacent, which is read once, in order.
    fn by_dots(&self, left: View<'_, T>, right: View<'_, T>, mut out: Grid<'_, T>) {
        let ([rows, columns, depth], [top, side]) = (self.shape, self.origin);
        let (start, finish) = (self.start(), self.product.finish.from(top, side));
        let (outer, inner) = if rows < columns { (out.columns(), out.rows()) } else { (out.rows(), out.columns()) };
        for i in 0..outer {
            for j in 0..inner {
                let (row, column) = if rows < columns { (j, i) } else { (i, j) };
                let sum = T::dot(&left.from(top + row, 0).data[..depth], &right.from(side + column, 0).data[..depth]);
                out.row(row)[column] = finish.apply(start.get(row, column).plus(sum), row, column);
            }
        }
    }

    /// For a few rows, which use each element of the right factor too little to repay packing it.
    fn in_place(&self, left: View<'_, T>, right: View<'_, T>, mut out: Grid<'_, T>) {
        // Each term is a stream of its own through memory, and the processor follows only so many.
        let most = if self.shape[1] <= 4 * PANEL { 256 } else { 8 };
        for terms in cut(self.shape[2], most) {
            let (left, data) = (left.from(self.origin[0], terms.start), right.from(self.origin[1], terms.start).data);
            let block = Block { right_step: right.across, panel_step: PANEL, ..self.block([0, 0], &terms, left, data) };
            T::multiply(&block, out.part(0..usize::MAX, 0..usize::MAX));
        }
    }

    /// Packs as much of the right factor as fits, and runs each strip of the left across it.
    fn by_packing(&self, first_column: usize, mut out: Grid<'_, T>, workspace: &mut [T]) {
        let ([top, side], rows, columns) = (self.origin, out.rows(), out.columns());
        let (left, depth, room) = (self.product.left.view(), self.shape[2], workspace.len().min(PACKED));
        let strip_rows = if left.is_some() { 0 } else { STRIP };
        // A narrow product takes more terms at once, and so reads the left factor in longer runs.
        let most_terms = (PACKED / (columns.next_multiple_of(PANEL) + STRIP)).clamp(512, 768);
        let most_terms = even(depth, most_terms.min(room / (PANEL + strip_rows))).max(1);
        let (packed, strip) = workspace[..room].split_at_mut(room - strip_rows * most_terms);
        let most_panels = (packed.len() / (most_terms * PANEL)).min(32);
        let width = even((columns - first_column).div_ceil(PANEL), most_panels).max(1) * PANEL;
        for column in (first_column..columns).step_by(width) {
            let end = columns.min(column + width);
            for terms in cut(depth, most_terms) {
                let packed = &mut packed[..(end - column).next_multiple_of(PANEL) * terms.len()];
                if !terms.is_empty() {
                    self.product.right.pack(side + column..side + end, terms.clone(), packed.as_chunks_mut().0);
                }
                let height = if left.is_some() { rows } else { STRIP };
                for row in (0..rows).step_by(height.max(1)) {
                    let left = match left {
                        Some(view) => view.from(top, terms.start),
                        None => self.read_left(row..rows.min(row + STRIP), &terms, strip),
                    };
                    T::multiply(
                        &self.block([row, column], &terms, left, packed),
                        out.part(row..row + height, column..end),
                    );
                }
            }
        }
    }

    /// Keeps a block of the left factor in the cache, and streams packed panels past it, each fetching the next.
    fn by_panels(&self, panels: &[T], mut out: Grid<'_, T>, workspace: &mut [T]) {
        let ([top, side], rows, columns) = (self.origin, out.rows(), out.columns());
        let (left, depth) = (self.product.left.view(), self.shape[2]);
        let room = if left.is_some() { PACKED } else { workspace.len().min(PACKED) };
        // One strip uses a term only once, and leaves the panels to the processor's own prefetching.
        let streams = rows <= STRIP;
        let most_terms = if streams {
            usize::MAX
        } else if rows <= 64 {
            768
        } else {
            512
        };
        let most_terms = even(depth, (room / STRIP).min(most_terms)).max(1);
        let height = even(rows.div_ceil(STRIP), (room / most_terms / STRIP).min(32)).max(1) * STRIP;
        // Shallow panels go a few at a time, as many as the first-level cache holds.
        let width = if streams { columns.max(1) } else { (256 / depth.max(1)).max(1) * PANEL };
        for row in (0..rows).step_by(height) {
            for terms in cut(depth, most_terms) {
                let left = match left {
                    Some(view) => view.from(top + row, terms.start),
                    None => self.read_left(row..rows.min(row + height), &terms, workspace),
                };
                let from = |column: usize, term: usize| {
                    panels.get((side + column) * depth + term * PANEL..).unwrap_or_default()
                };
                for column in (0..columns).step_by(width) {
                    let next = match column + width {
                        next if next < columns => from(next, terms.start),
                        _ if terms.end < depth => from(0, terms.end),
                        _ => from(columns.next_multiple_of(PANEL), 0),
                    };
                    let ahead = &next[..next.len().min(if streams { 0 } else { width * terms.len() })];
                    let block = self.block([row, column], &terms, left, from(column, terms.start));
                    let block = Block { ahead, panel_step: depth * PANEL, ..block };
                    T::multiply(&block, out.part(row..row + height, column..column + width));
                }
            }
            if let Some(then) = self.product.finish.then {
                out.part(row..row + height, 0..columns).for_each_run(then);
            }
        }
    }

    fn read_left<'b>(&self, rows: Range<usize>, terms: &Range<usize>, buffer: &'b mut [T]) -> View<'b, T> {
        if !terms.is_empty() {
            self.product.left.read_rows(self.origin[0] + rows.start..self.origin[0] + rows.end, terms.clone(), buffer);
        }
        View { data: buffer, down: terms.len(), across: 1 }
    }
}

/// The length of the fewest equal pieces of `len` that are at most `most` long.
fn even(len: usize, most: usize) -> usize {
    len.div_ceil(len.div_ceil(most.max(1)).max(1))
}

/// `0..len` in pieces of `most`. There is always one, so that a sum of no terms is still started and finished.
fn cut(len: usize, most: usize) -> impl Iterator<Item = Range<usize>> {
    (0..len.max(1)).step_by(most).map(move |first| first..len.min(first + most))
}
