//! A GEMM whose B was packed whole beforehand, with an epilogue.

use core::ops::Range;

use rushlight_runtime::internal::Threads;

use super::{PACKED_NR, Partition, View, even_len, threads_for};
use crate::activation::Activation;
use crate::microkernels::Grid;
use crate::microkernels::gemm::{Block, FloatConfig, Panels, Prefetch, Rows};
use crate::simd::Widen;

/// The most runs of A in one block.
const MAX_RUNS: usize = 32;

/// The elements of B that the first-level cache keeps while rows of A and C pass through it.
const L1_LEN: usize = 4 << 10;

/// The elements in the panels of a K x N matrix.
pub(crate) fn packed_len(k: usize, n: usize) -> usize {
    n.div_ceil(PACKED_NR).saturating_mul(PACKED_NR).saturating_mul(k)
}

/// `activation(sum + bias + residual)`
#[derive(Clone, Copy)]
pub(crate) struct Epilogue<'a> {
    /// One for each column.
    pub bias: Option<&'a [f32]>,
    pub residual: Option<View<'a, f32>>,
    pub activation: Activation<'a>,
}

impl Epilogue<'_> {
    pub(crate) const NONE: Self = Self { bias: None, residual: None, activation: Activation::NONE };

    /// That of the C from this row and column on.
    pub(crate) fn from(self, row: usize, column: usize) -> Self {
        let bias = self.bias.map(|bias| &bias[column..]);
        Self { bias, residual: self.residual.map(|view| view.from(row, column)), ..self }
    }

    fn init(&self) -> View<'_, f32> {
        match self.bias {
            Some(bias) => View::row_major(bias, 0),
            None => View { data: &[0.0], row_stride: 0, column_stride: 0 },
        }
    }
}

/// The columns of A that make up K: `count` runs of `len`, as the channels under each tap of a convolution are.
#[derive(Clone, Copy)]
pub(crate) struct Taps<'a> {
    pub count: usize,
    pub len: usize,
    pub start: &'a (dyn Fn(usize) -> usize + Sync),
}

impl Taps<'_> {
    /// The first `k` columns.
    pub(crate) fn dense(k: usize) -> Self {
        Self { count: 1, len: k, start: &|_| 0 }
    }

    /// Lists the columns for `ks` in `runs`, or as many as fit. Returns how many runs that took, and how far it got.
    fn list(&self, ks: Range<usize>, runs: &mut [Range<usize>; MAX_RUNS]) -> (usize, usize) {
        let (mut tap, mut skipped) = crate::parts::div_rem(ks.start, self.len);
        let (mut count, mut k) = (0, ks.start);
        while k < ks.end && count < MAX_RUNS {
            let start = (self.start)(tap) + skipped;
            let len = (self.len - skipped).min(ks.end - k);
            match runs[..count].last_mut() {
                Some(last) if last.end == start => last.end += len,
                _ => (runs[count], count) = (start..start + len, count + 1),
            }
            (tap, skipped, k) = (tap + 1, 0, k + len);
        }
        (count, k)
    }
}

/// `C = epilogue(A * B)`
#[derive(Clone, Copy)]
pub(crate) struct Prepacked<'a, W> {
    pub config: &'a FloatConfig<W>,
    pub a: Rows<'a, f32>,
    pub taps: Taps<'a>,
    /// Panels of all of K. What follows them is prefetched, so it should be what is used next.
    pub b: &'a [W],
    pub epilogue: Epilogue<'a>,
}

impl<W: Widen> Prepacked<'_, W> {
    fn k(&self) -> usize {
        self.taps.count * self.taps.len
    }

    pub(crate) fn compute(&self, threads: Threads<'_>, c: Grid<'_, f32>) {
        let m = c.rows();
        let n = c.columns();
        let threads = threads_for(threads, 1, [m, n, self.k()]);
        if threads.count() == 1 {
            return self.compute_serial(c);
        }
        let (a_cost, b_cost) = (Partition::FETCH, Partition::FETCH);
        let partition = Partition { m, n, k: self.k(), row_unit: 1, column_unit: PACKED_NR, a_cost, b_cost };
        let [rows, columns] = partition.part_size(threads.count());
        threads.for_each(c.blocks(rows, columns), |([row, column], c)| {
            let b = &self.b[column * self.k()..];
            Self { a: self.a.skip(row), b, epilogue: self.epilogue.from(row, column), ..*self }.compute_serial(c);
        });
    }

    /// Keeps a block of A in the cache and streams the panels of B past it, each fetching the next.
    pub(crate) fn compute_serial(&self, mut c: Grid<'_, f32>) {
        let m = c.rows();
        let n = c.columns();
        let k = self.k();
        let FloatConfig { mr, nr, kc, l2_len, .. } = *self.config;
        // One strip uses a weight only once, and leaves the panels to the processor's own prefetching.
        if m <= mr {
            return self.compute_rows(0, k, n, c);
        }
        let kc = even_len(k, if m * kc < l2_len { kc * 3 / 2 } else { kc }).next_multiple_of(4).max(4);
        let mut mc = l2_len / kc;
        if k * n <= l2_len / 2 {
            // B stays in the cache too, so fewer rows cost nothing, and C is still there for its activation.
            mc = mc.min((l2_len / 4 / n).max(8 * mr));
        }
        let mc = even_len(m.div_ceil(mr), mc / mr) * mr;
        let nc = (L1_LEN / kc / nr).max(1) * nr;
        for row in (0..m).step_by(mc) {
            self.compute_rows(row, kc, nc, c.part(row..row + mc, 0..n));
        }
    }

    /// Fills `c`, which is the rows from `row` on, in blocks of `kc` by `nc`.
    fn compute_rows(&self, row: usize, kc: usize, nc: usize, mut c: Grid<'_, f32>) {
        /// The fewest columns that repay a pass of the activation.
        const ACTIVATION_COLUMNS: usize = 256;
        let m = c.rows();
        let n = c.columns();
        let k = self.k();
        let a = self.a.skip(row);
        let b = Panels::packed(self.b, k);
        let epilogue = self.epilogue.from(row, 0);
        let mut runs = [const { 0..0 }; MAX_RUNS];
        let mut k_start = 0;
        loop {
            let (run_count, k_end) = self.taps.list(k_start..k.min(k_start + kc), &mut runs);
            let (mut column, mut activated) = (0, 0);
            while column < n {
                // A last panel on its own would make a narrow tile.
                let end =
                    if n - column <= nc + PACKED_NR && self.config.nr > PACKED_NR { n } else { n.min(column + nc) };
                let init = (k_start == 0).then(|| epilogue.init().from(0, column));
                let mut block = Block::new(a, &runs[..run_count], b.from(k_start, column), init);
                if k_end == k {
                    block.residual = epilogue.residual.map(|view| view.from(0, column));
                    block.clamp = epilogue.activation.clamp;
                }
                if m > self.config.mr {
                    block.prefetch = if end < n {
                        Prefetch::of(b.from(k_start, end), k_end - k_start, nc.min(n - end))
                    } else if k_end < k {
                        Prefetch::of(b.from(k_end, 0), kc.min(k - k_end), nc.min(n))
                    } else {
                        Prefetch::of(b.from(0, n.next_multiple_of(PACKED_NR)), kc.min(k), nc.min(n))
                    };
                }
                (self.config.kernel)(&block, c.part(0..m, column..end));
                column = end;
                if k_end == k && (column == n || column - activated >= ACTIVATION_COLUMNS) {
                    epilogue.activation.apply_rest(c.part(0..m, activated..column));
                    activated = column;
                }
            }
            if k_end == k {
                return;
            }
            k_start = k_end;
        }
    }
}
