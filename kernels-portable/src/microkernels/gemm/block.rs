//! What a GEMM micro-kernel is given.

use core::ops::Range;

use super::PACKED_NR;

/// A matrix in memory: element `(i, j)` is `data[i * row_stride + j * column_stride]`.
#[derive(Clone, Copy)]
pub(crate) struct View<'a, T> {
    pub data: &'a [T],
    pub row_stride: usize,
    pub column_stride: usize,
}

impl<'a, T: Copy> View<'a, T> {
    /// Rows of adjacent elements.
    pub(crate) fn row_major(data: &'a [T], row_stride: usize) -> Self {
        Self { data, row_stride, column_stride: 1 }
    }

    /// The matrix from this row and column on.
    #[inline]
    pub(crate) fn from(self, row: usize, column: usize) -> Self {
        let start = row * self.row_stride + column * self.column_stride;
        Self { data: self.data.get(start..).unwrap_or_default(), ..self }
    }

    #[inline]
    pub(crate) fn get(&self, row: usize, column: usize) -> T {
        self.data[row * self.row_stride + column * self.column_stride]
    }

    pub(crate) fn transposed(self) -> Self {
        Self { data: self.data, row_stride: self.column_stride, column_stride: self.row_stride }
    }

    #[cfg(any(x86_simd, neon))]
    fn covers(&self, rows: usize, columns: usize) -> bool {
        let last = |count: usize, stride: usize| (count - 1).saturating_mul(stride);
        rows == 0
            || columns == 0
            || last(rows, self.row_stride).saturating_add(last(columns, self.column_stride)) < self.data.len()
    }
}

/// Where the rows of A start.
#[derive(Clone, Copy)]
pub(crate) enum RowStarts<'a> {
    /// At multiples of this.
    Strided(usize),
    /// At these offsets: an indirect GEMM, which reads a convolution's windows in place, with no im2col.
    Indirect(&'a [usize]),
}

/// The matrix A.
#[derive(Clone, Copy)]
pub(crate) struct Rows<'a, T> {
    pub data: &'a [T],
    pub starts: RowStarts<'a>,
    pub column_stride: usize,
}

impl<'a, T> Rows<'a, T> {
    #[inline]
    pub(crate) fn of(view: View<'a, T>) -> Self {
        Self { data: view.data, starts: RowStarts::Strided(view.row_stride), column_stride: view.column_stride }
    }

    #[inline(always)]
    pub(crate) fn start(&self, row: usize) -> usize {
        match self.starts {
            RowStarts::Strided(stride) => row * stride,
            RowStarts::Indirect(starts) => starts[row],
        }
    }

    /// The rows from this one on.
    pub(crate) fn skip(self, rows: usize) -> Self {
        match self.starts {
            RowStarts::Strided(stride) => Self { data: self.data.get(rows * stride..).unwrap_or_default(), ..self },
            RowStarts::Indirect(starts) => Self { starts: RowStarts::Indirect(&starts[rows..]), ..self },
        }
    }
}

/// The matrix B. Row `k` of panel `p` is the [`PACKED_NR`] elements from `p * panel_stride + k * row_stride` on.
#[derive(Clone, Copy)]
pub(crate) struct Panels<'a, T> {
    pub data: &'a [T],
    pub row_stride: usize,
    pub panel_stride: usize,
}

impl<'a, T> Panels<'a, T> {
    /// Packed panels of `k` rows, end to end.
    pub(crate) fn packed(data: &'a [T], k: usize) -> Self {
        Self { data, row_stride: PACKED_NR, panel_stride: k * PACKED_NR }
    }

    /// The matrix from this row and column on. The column starts a panel.
    #[inline]
    pub(crate) fn from(self, row: usize, column: usize) -> Self {
        let start = column / PACKED_NR * self.panel_stride + row * self.row_stride;
        Self { data: self.data.get(start..).unwrap_or_default(), ..self }
    }
}

/// What a later block will read from slow memory. It is only a hint, so it may name any address.
#[derive(Clone, Copy)]
#[cfg_attr(not(any(x86_simd, neon)), expect(dead_code, reason = "the plain micro-kernel does not prefetch"))]
pub(crate) struct Prefetch {
    pub(super) start: *const u8,
    pub(super) runs: usize,
    pub(super) run_bytes: usize,
    pub(super) stride_bytes: usize,
}

impl Prefetch {
    /// The first `k` rows and `n` columns of packed panels, unless there are none.
    pub(crate) fn of<T>(panels: Panels<'_, T>, k: usize, n: usize) -> Option<Self> {
        let count = n.div_ceil(PACKED_NR);
        let run_bytes = k * PACKED_NR * size_of::<T>();
        let stride_bytes = panels.panel_stride * size_of::<T>();
        let (runs, run_bytes) = if run_bytes == stride_bytes { (1, count * run_bytes) } else { (count, run_bytes) };
        let is_empty = panels.data.is_empty() || count == 0;
        (!is_empty).then_some(Self { start: panels.data.as_ptr().cast(), runs, run_bytes, stride_bytes })
    }
}

/// `C = clamp(init + A * B + residual)`
pub(crate) struct Block<'a, A, B, Accumulator> {
    pub a: Rows<'a, A>,
    /// The columns of A, in the order of the rows of B that they multiply.
    pub runs: &'a [Range<usize>],
    pub b: Panels<'a, B>,
    /// Its columns are adjacent or all the same. With none, the sums go on from what C holds.
    pub init: Option<View<'a, Accumulator>>,
    /// Its columns are adjacent.
    pub residual: Option<View<'a, Accumulator>>,
    /// The least and the greatest result. A NaN stays.
    pub clamp: Option<[Accumulator; 2]>,
    pub prefetch: Option<Prefetch>,
}

impl<'a, A: Copy, B: Copy, Accumulator: Copy> Block<'a, A, B, Accumulator> {
    /// `C = init + A * B`
    #[inline]
    pub(crate) fn new(
        a: Rows<'a, A>,
        runs: &'a [Range<usize>],
        b: Panels<'a, B>,
        init: Option<View<'a, Accumulator>>,
    ) -> Self {
        Self { a, runs, b, init, residual: None, clamp: None, prefetch: None }
    }

    /// The one bounds check for all the tiles of a block, which has `m` rows and `n` columns. Returns K.
    #[cfg(any(x86_simd, neon))]
    pub(crate) fn assert_covers(&self, m: usize, n: usize) -> usize {
        let k = self.runs.iter().fold(0, |k: usize, run| k.saturating_add(run.len()));
        let a_columns = self.runs.iter().filter(|run| !run.is_empty()).map(|run| run.end).max().unwrap_or(0);
        let last_row_start = match self.a.starts {
            RowStarts::Strided(stride) => m.saturating_sub(1).saturating_mul(stride),
            RowStarts::Indirect(starts) => starts[..m].iter().copied().max().unwrap_or(0),
        };
        let last_row = self.a.data.get(last_row_start..).unwrap_or_default();
        let a = View { data: last_row, row_stride: 0, column_stride: self.a.column_stride };
        let last_columns = self.b.data.get(PACKED_NR - 1..).unwrap_or_default();
        let b = View { data: last_columns, row_stride: self.b.row_stride, column_stride: self.b.panel_stride };
        assert!(
            a.covers(m, a_columns)
                && b.covers(k, n.div_ceil(PACKED_NR))
                && self.init.is_none_or(|init| init.column_stride <= 1 && init.covers(m, n))
                && self.residual.is_none_or(|residual| residual.column_stride == 1 && residual.covers(m, n))
        );
        k
    }
}
