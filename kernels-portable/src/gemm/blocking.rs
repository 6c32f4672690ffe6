//! Cutting a GEMM whose B is not packed yet into blocks that fit the caches and the workspace.

use core::ops::Range;

use super::{GemmElement, PACKED_NR, View, even_len};
use crate::microkernels::Grid;
use crate::microkernels::gemm::{Block, Panels, Rows};

/// A matrix, or something that can be read as one, such as the im2col of an image.
pub(crate) trait MatrixA<T> {
    /// M x K, if it lies in memory as `T`s.
    fn view(&self) -> Option<View<'_, T>> {
        None
    }

    /// Fills `values` with a row, from column `first` on.
    fn read(&self, row: usize, first: usize, values: &mut [T]);
}

impl<T: Copy> MatrixA<T> for View<'_, T> {
    fn view(&self) -> Option<View<'_, T>> {
        Some(*self)
    }

    fn read(&self, row: usize, first: usize, values: &mut [T]) {
        values.iter_mut().zip(first..).for_each(|(value, column)| *value = self.get(row, column));
    }
}

pub(crate) trait MatrixB<T> {
    /// K x N, if it lies in memory as `T`s.
    fn view(&self) -> Option<View<'_, T>> {
        None
    }

    /// Writes a panel of these `rows` for each [`PACKED_NR`] of `columns`, with zeros past the last column.
    fn pack(&self, columns: Range<usize>, rows: Range<usize>, panels: &mut [[T; PACKED_NR]]);
}

/// `init + a * b`
pub(crate) struct Gemm<'a, T> {
    pub a: &'a dyn MatrixA<T>,
    pub b: &'a dyn MatrixB<T>,
    /// Its columns are adjacent or all the same.
    pub init: Option<View<'a, T>>,
}

/// `c = a * b` on the caller's thread. `workspace` must hold a row of a panel and a column of a tile.
pub(crate) fn gemm_serial(
    a: &dyn MatrixA<f32>,
    b: &dyn MatrixB<f32>,
    k: usize,
    c: Grid<'_, f32>,
    workspace: &mut [f32],
) {
    let init = View { data: &[0.0], row_stride: 0, column_stride: 0 };
    Part { a, b, init, shape: [c.rows(), c.columns(), k], origin: [0, 0] }.compute(c, workspace);
}

/// The part of a GEMM that one thread computes in one go.
pub(super) struct Part<'a, T> {
    pub a: &'a dyn MatrixA<T>,
    pub b: &'a dyn MatrixB<T>,
    pub init: View<'a, T>,
    /// M, N and K of the whole GEMM.
    pub shape: [usize; 3],
    /// The first row and column of the part.
    pub origin: [usize; 2],
}

impl<T: GemmElement> Part<'_, T> {
    /// `workspace` must hold a row of a panel and a column of a tile.
    pub(super) fn compute(&self, mut c: Grid<'_, T>, workspace: &mut [T]) {
        let [m, n, k] = self.shape;
        let mut done = 0;
        if let (Some(a), Some(b)) = (self.a.view(), self.b.view()) {
            if m.min(n) <= 3 && k >= 32 && a.column_stride == 1 && b.row_stride == 1 {
                return self.by_dots(a, b, c);
            }
            if m <= T::config().mr && b.column_stride == 1 && k > 0 {
                done = c.columns() / PACKED_NR * PACKED_NR;
                self.in_place(a, b, c.part(0..m, 0..done));
            }
        }
        self.by_packing(done, c, workspace);
    }

    /// Computes the block for the range `ks` of K, at this row and column of the part.
    fn multiply(&self, [row, column]: [usize; 2], ks: &Range<usize>, a: View<'_, T>, b: Panels<'_, T>, c: Grid<'_, T>) {
        let init = (ks.start == 0).then(|| self.init.from(self.origin[0] + row, self.origin[1] + column));
        let run = 0..ks.len();
        (T::config().kernel)(&Block::new(Rows::of(a), core::slice::from_ref(&run), b, init), c);
    }

    /// For a few vectors against a matrix whose K is adjacent, which is read once, in order.
    fn by_dots(&self, a: View<'_, T>, b: View<'_, T>, mut c: Grid<'_, T>) {
        let ([m, n, k], [top, left]) = (self.shape, self.origin);
        let (outer, inner) = if m < n { (c.columns(), c.rows()) } else { (c.rows(), c.columns()) };
        for i in 0..outer {
            for j in 0..inner {
                let (row, column) = if m < n { (j, i) } else { (i, j) };
                let sum = T::dot(&a.from(top + row, 0).data[..k], &b.from(0, left + column).data[..k]);
                c.row(row)[column] = self.init.get(top + row, left + column).plus(sum);
            }
        }
    }

    /// For a few rows, which use each element of B too little to repay packing it.
    fn in_place(&self, a: View<'_, T>, b: View<'_, T>, mut c: Grid<'_, T>) {
        // Each row of a wide B is a stream of its own through memory, and the processor follows only so many.
        let kc = if self.shape[1] <= 8 * PACKED_NR { 256 } else { 8 };
        for ks in cut(self.shape[2], kc) {
            let data = b.from(ks.start, self.origin[1]).data;
            let panels = Panels { data, row_stride: b.row_stride, panel_stride: PACKED_NR };
            self.multiply([0, 0], &ks, a.from(self.origin[0], ks.start), panels, c.reborrow());
        }
    }

    /// Packs as much of B as fits, and runs each strip of A across it.
    fn by_packing(&self, first_column: usize, mut c: Grid<'_, T>, workspace: &mut [T]) {
        let config = T::config();
        let [top, left] = self.origin;
        let m = c.rows();
        let n = c.columns();
        let k = self.shape[2];
        let a_view = self.a.view();
        let room = workspace.len().min(config.l2_len);
        let strip_rows = if a_view.is_some() { 0 } else { config.mr };

        // A narrow GEMM takes more of K at once, and so reads A in longer runs.
        let kc = (config.l2_len / (n.next_multiple_of(PACKED_NR) + config.mr)).clamp(config.kc, config.kc * 3 / 2);
        let kc = even_len(k, kc.min(room / (PACKED_NR + strip_rows))).max(1);
        let (packed, strip) = workspace[..room].split_at_mut(room - strip_rows * kc);
        let most_columns = (packed.len() / kc).min(32 * PACKED_NR);
        let unit = if most_columns >= config.nr { config.nr } else { PACKED_NR };
        let nc = even_len((n - first_column).div_ceil(unit), most_columns / unit).max(1) * unit;
        let mc = if a_view.is_some() { m.max(1) } else { config.mr };

        for column in (first_column..n).step_by(nc) {
            let end = n.min(column + nc);
            for ks in cut(k, kc) {
                let packed = &mut packed[..(end - column).next_multiple_of(PACKED_NR) * ks.len()];
                if !ks.is_empty() {
                    self.b.pack(left + column..left + end, ks.clone(), packed.as_chunks_mut().0);
                }
                for row in (0..m).step_by(mc) {
                    let a = match a_view {
                        Some(view) => view.from(top, ks.start),
                        None => self.read_a(row..m.min(row + mc), &ks, strip),
                    };
                    self.multiply(
                        [row, column],
                        &ks,
                        a,
                        Panels::packed(packed, ks.len()),
                        c.part(row..row + mc, column..end),
                    );
                }
            }
        }
    }

    fn read_a<'b>(&self, rows: Range<usize>, ks: &Range<usize>, buffer: &'b mut [T]) -> View<'b, T> {
        if !ks.is_empty() {
            for (row, values) in rows.zip(buffer.chunks_exact_mut(ks.len())) {
                self.a.read(self.origin[0] + row, ks.start, values);
            }
        }
        View::row_major(buffer, ks.len())
    }
}

/// `0..len` in pieces of `most`. There is always one, so that an empty sum still gets its initial value.
fn cut(len: usize, most: usize) -> impl Iterator<Item = Range<usize>> {
    (0..len.max(1)).step_by(most).map(move |first| first..len.min(first + most))
}
