//! What the float micro-kernels share: tiles of sums in vector registers, of every size up to MR x NR.

use super::{Block, PANEL, Prefetch, RowStarts, View};
use crate::microkernels::Grid;
use crate::simd::{LINE, Simd, Widen, prefetch_at, prefetch_l2};

const MR: usize = 6;

/// The rows in a tile of one vector, where [`MR`] sums are too few to hide the latency of an FMA.
const NARROW_MR: usize = 8;

/// The K from which a tile lasts long enough to fetch part of C from far away.
const DEEP: usize = 64;

type FloatBlock<'a, W> = Block<'a, f32, W, f32>;

/// How an instruction set multiplies.
pub(in crate::microkernels) trait InnerLoop: Simd {
    /// Adds the products of columns `k..k + 4` of A and the next four rows of B.
    ///
    /// # Safety
    /// Those must be readable.
    #[inline(always)]
    unsafe fn add_four_steps<W: Widen, const ROWS: usize, const VECTORS: usize>(
        self,
        sums: &mut [[Self::Vector; VECTORS]; ROWS],
        a_rows: &[*const f32; ROWS],
        k: usize,
        b: &mut BRow<W>,
    ) {
        for step in 0..4 {
            // SAFETY: the caller vouches for all four steps.
            unsafe { add_step(self, sums, a_rows, k + step, b) };
        }
    }
}

/// Computes `block` into `c`, in tiles that are at most `VECTORS` wide.
pub(in crate::microkernels) fn multiply_tiles<S: InnerLoop, W: Widen, const VECTORS: usize>(
    simd: S,
    block: &FloatBlock<'_, W>,
    mut c: Grid<'_, f32>,
) {
    let (m, n) = (c.rows(), c.columns());
    if m == 0 || n == 0 {
        return;
    }
    let k = block.assert_covers(m, n);
    let tiles = m.div_ceil(MR) * n.div_ceil(VECTORS * S::LANES);
    let mut sweep = Sweep { block, k, prefetcher: block.prefetch.map(|hint| Prefetcher::new(hint, tiles, k)) };

    let mut row = 0;
    while row < m {
        let height = match m - row {
            NARROW_MR.. if n <= S::LANES => NARROW_MR,
            // Strips of four or five rows keep the multipliers busier than one of six and one of a few.
            7 | 8 | 13 => 4,
            9 | 10 | 14 | 15 => 5,
            rest => rest.min(MR),
        };
        let strip = match height {
            1 => strip::<S, W, 1, VECTORS>,
            2 => strip::<S, W, 2, VECTORS>,
            3 => strip::<S, W, 3, VECTORS>,
            4 => strip::<S, W, 4, VECTORS>,
            5 => strip::<S, W, 5, VECTORS>,
            MR => strip::<S, W, MR, VECTORS>,
            _ => strip::<S, W, NARROW_MR, 1>,
        };
        // SAFETY: the block covers these rows and columns, and the part has `height` rows.
        unsafe { strip(simd, &mut sweep, row, c.part(row..row + height, 0..n)) };
        row += height;
    }
}

/// What the strips of a block share.
struct Sweep<'a, W> {
    block: &'a FloatBlock<'a, W>,
    k: usize,
    prefetcher: Option<Prefetcher>,
}

/// Addresses to prefetch: a tile moves on by `step` bytes for every four of K.
#[derive(Clone, Copy)]
struct Stream {
    address: *const u8,
    step: usize,
}

/// Shares a [`Prefetch`] among the tiles of a block, so that memory is read at an even rate.
struct Prefetcher {
    hint: Prefetch,
    /// The bytes for each tile.
    share: usize,
    step: usize,
    run: usize,
    offset: usize,
}

impl Prefetcher {
    fn new(hint: Prefetch, tiles: usize, k: usize) -> Self {
        let share = hint.run_bytes.div_ceil((tiles / hint.runs).max(1));
        Self { hint, share, step: share.div_ceil((k / 4).max(1)), run: 0, offset: 0 }
    }

    #[inline(always)]
    fn next(&mut self) -> Option<Stream> {
        if self.offset >= self.hint.run_bytes {
            return None;
        }
        let address = self.hint.start.wrapping_add(self.run * self.hint.stride_bytes + self.offset);
        self.run += 1;
        if self.run == self.hint.runs {
            (self.run, self.offset) = (0, self.offset + self.share);
        }
        Some(Stream { address, step: self.step })
    }
}

/// A row of B, from a tile's first column on.
#[derive(Clone, Copy)]
pub(in crate::microkernels) struct BRow<W> {
    start: *const W,
    row_stride: usize,
    panel_stride: usize,
}

impl<W: Widen> BRow<W> {
    /// # Safety
    /// The panel that holds this vector must be readable.
    #[inline(always)]
    pub(in crate::microkernels) unsafe fn load<S: Simd>(&self, simd: S, vector: usize) -> S::Vector {
        let column = vector * S::LANES;
        // SAFETY: the caller vouches for the panel, and no vector straddles two.
        unsafe { W::load_widened(simd, self.start.add(column / PANEL * self.panel_stride + column % PANEL)) }
    }

    #[inline(always)]
    pub(in crate::microkernels) fn advance(&mut self) {
        self.start = self.start.wrapping_add(self.row_stride);
    }
}

/// A tile's corner in C or in a matrix that is added to it.
#[derive(Clone, Copy)]
struct Corner {
    start: *const f32,
    row_stride: usize,
}

impl Corner {
    #[inline(always)]
    fn of(view: &View<'_, f32>, row: usize, column: usize) -> Self {
        let start = view.data.as_ptr().wrapping_add(row * view.row_stride + column * view.column_stride);
        Self { start, row_stride: view.row_stride }
    }

    #[inline(always)]
    fn at(self, row: usize, column: usize) -> *const f32 {
        self.start.wrapping_add(row * self.row_stride + column)
    }
}

/// # Safety
/// `c` must have `ROWS` rows, and the block must cover them from `row` on, and its columns.
unsafe fn strip<S: InnerLoop, W: Widen, const ROWS: usize, const VECTORS: usize>(
    simd: S,
    sweep: &mut Sweep<'_, W>,
    row: usize,
    mut c: Grid<'_, f32>,
) {
    simd.enable(
        #[inline(always)]
        || {
            let (a, n) = (&sweep.block.a, c.columns());
            let mut a_rows = [a.data.as_ptr(); ROWS];
            for (index, start) in a_rows.iter_mut().enumerate() {
                *start = start.wrapping_add(a.start(row + index));
            }
            // Hidden, or the compiler finds each row from the one before, in a chain as long as the multiplications.
            let a_rows = core::hint::black_box(a_rows);
            let (c_start, row_stride) = c.raw();
            let mut tile = Tile { a_rows, row, column: 0, index: 0, n, c: Corner { start: c_start, row_stride } };
            // SAFETY: no tile has more vectors than it takes to cover the columns that are left.
            unsafe {
                // A few rows take more columns at once, or they would wait for each sum before adding to it.
                if const { ROWS == 1 } {
                    while n - tile.column >= 8 * S::LANES {
                        tile.run::<S, W, 8>(simd, sweep);
                    }
                }
                if const { ROWS <= 3 && VECTORS < 4 } {
                    while n - tile.column >= 4 * S::LANES {
                        tile.run::<S, W, 4>(simd, sweep);
                    }
                }
                while tile.column < n {
                    let vectors = (n - tile.column).div_ceil(S::LANES);
                    // Three and two beat four and one, but a tile must start a panel.
                    let vectors = if vectors == 5 && S::LANES == PANEL { 3 } else { vectors };
                    if const { VECTORS >= 4 } && vectors >= 4 {
                        tile.run::<S, W, 4>(simd, sweep);
                    } else if const { VECTORS >= 4 } && vectors == 3 {
                        tile.run::<S, W, 3>(simd, sweep);
                    } else if const { VECTORS >= 2 } && vectors >= 2 {
                        tile.run::<S, W, 2>(simd, sweep);
                    } else {
                        tile.run::<S, W, 1>(simd, sweep);
                    }
                }
            }
        },
    );
}

/// The next tile of a strip.
struct Tile<const ROWS: usize> {
    a_rows: [*const f32; ROWS],
    row: usize,
    column: usize,
    /// How many tiles the strip has had.
    index: usize,
    /// The columns in the strip.
    n: usize,
    /// The strip's corner.
    c: Corner,
}

impl<const ROWS: usize> Tile<ROWS> {
    /// Computes the tile, and moves on to the next.
    ///
    /// # Safety
    /// The block must cover the strip, which must have a column in each of the `VECTORS`. The tile must start a panel.
    #[inline(always)]
    unsafe fn run<S: InnerLoop, W: Widen, const VECTORS: usize>(&mut self, simd: S, sweep: &mut Sweep<'_, W>) {
        let block = sweep.block;
        let width = (self.n - self.column).min(VECTORS * S::LANES);
        let last_lanes = width - (VECTORS - 1) * S::LANES;
        let c = Corner { start: self.c.at(0, self.column), ..self.c };
        let residual = block.residual.as_ref().map(|view| Corner::of(view, self.row, self.column));
        if sweep.k >= DEEP {
            let is_last = self.column + width == self.n;
            prefetch_tile::<S, ROWS, VECTORS>(Corner {
                start: if is_last { self.c.at(ROWS, 0) } else { c.at(0, width) },
                ..c
            });
            if let Some(residual) = residual {
                prefetch_tile::<S, ROWS, VECTORS>(residual);
            }
        }
        let stream = sweep.prefetcher.as_mut().and_then(Prefetcher::next).unwrap_or(self.next_strip_of_a(block));

        let mut sums = [[simd.splat(0.0); VECTORS]; ROWS];
        // SAFETY: the caller vouches for every element that is read and written.
        unsafe {
            let init = block.init.as_ref().map_or(c, |view| Corner::of(view, self.row, self.column));
            if block.init.is_some_and(|view| view.column_stride == 0) {
                for (row, sums) in sums.iter_mut().enumerate() {
                    *sums = [simd.splat(*init.at(row, 0)); VECTORS];
                }
            } else {
                for (row, sums) in sums.iter_mut().enumerate() {
                    *sums = load_row(simd, init.at(row, 0), last_lanes);
                }
            }

            self.accumulate(simd, block, stream, &mut sums);

            if let Some(residual) = residual {
                for (row, sums) in sums.iter_mut().enumerate() {
                    let terms: [S::Vector; VECTORS] = load_row(simd, residual.at(row, 0), last_lanes);
                    for vector in 0..VECTORS {
                        sums[vector] = simd.add(sums[vector], terms[vector]);
                    }
                }
            }
            if let Some(bounds) = block.clamp {
                for sum in sums.as_flattened_mut() {
                    *sum = simd.clamp(*sum, bounds);
                }
            }
            for (row, sums) in sums.iter().enumerate() {
                for (vector, &sum) in sums.iter().enumerate() {
                    let lanes = if vector + 1 == VECTORS { last_lanes } else { S::LANES };
                    simd.store_up_to(c.at(row, vector * S::LANES).cast_mut(), lanes, sum);
                }
            }
        }
        self.column += width;
        self.index += 1;
    }

    /// Where nothing else is to be fetched, the first tiles of a strip each fetch a row of the next.
    #[inline(always)]
    fn next_strip_of_a<W>(&self, block: &FloatBlock<'_, W>) -> Stream {
        let distance = match block.a.starts {
            RowStarts::Strided(stride) => stride.wrapping_mul(ROWS + self.index.min(ROWS - 1)),
            RowStarts::Indirect(_) => 0,
        };
        let first_column = block.runs.first().map_or(0, |run| run.start);
        Stream { address: self.a_rows[0].wrapping_add(distance).wrapping_add(first_column).cast(), step: 4 * 4 }
    }

    /// # Safety
    /// As for [`run`](Self::run).
    #[inline(always)]
    unsafe fn accumulate<S: InnerLoop, W: Widen, const VECTORS: usize>(
        &self,
        simd: S,
        block: &FloatBlock<'_, W>,
        mut stream: Stream,
        sums: &mut [[S::Vector; VECTORS]; ROWS],
    ) {
        let (row_stride, panel_stride) = (block.b.row_stride, block.b.panel_stride);
        let start = block.b.data.as_ptr().wrapping_add(self.column / PANEL * panel_stride);
        let mut b = BRow { start, row_stride, panel_stride };
        // Enough to fetch a whole block of B, the size of this one, in the time of a few strips.
        let lines = if VECTORS * S::LANES > 2 * PANEL { 4 } else { 2 };
        stream.step = stream.step.min(lines * LINE);
        for run in block.runs {
            let mut k = run.start;
            if block.a.column_stride == 1 {
                let end = k + run.len() / 4 * 4;
                while k != end {
                    if ROWS > 1 {
                        for line in 0..lines {
                            prefetch_l2(stream.address.wrapping_add(line * LINE));
                        }
                        stream.address = stream.address.wrapping_add(stream.step);
                    }
                    // SAFETY: these columns are in the run, and the caller vouches for the block.
                    unsafe { simd.add_four_steps(sums, &self.a_rows, k, &mut b) };
                    k += 4;
                }
            }
            for k in k..run.end {
                // SAFETY: this column is in the run, and the caller vouches for the block.
                unsafe { add_step(simd, sums, &self.a_rows, k * block.a.column_stride, &mut b) };
            }
        }
    }
}

#[inline(always)]
fn prefetch_tile<S: Simd, const ROWS: usize, const VECTORS: usize>(corner: Corner) {
    for row in 0..ROWS {
        for panel in 0..(VECTORS * S::LANES).div_ceil(PANEL) {
            prefetch_at(corner.at(row, panel * PANEL));
        }
    }
}

/// # Safety
/// All the vectors but the last must be readable, and `last_lanes` of that.
#[inline(always)]
unsafe fn load_row<S: Simd, const VECTORS: usize>(
    simd: S,
    start: *const f32,
    last_lanes: usize,
) -> [S::Vector; VECTORS] {
    let mut row = [simd.splat(0.0); VECTORS];
    for (index, vector) in row.iter_mut().enumerate() {
        let lanes = if index + 1 == VECTORS { last_lanes } else { S::LANES };
        // SAFETY: the caller vouches for these lanes.
        *vector = unsafe { simd.load_up_to(start.add(index * S::LANES), lanes) };
    }
    row
}

/// Adds the product of the column of A at `offset` and a row of B, and moves on to the next row.
///
/// # Safety
/// That column and that row must be readable.
#[inline(always)]
unsafe fn add_step<S: Simd, W: Widen, const ROWS: usize, const VECTORS: usize>(
    simd: S,
    sums: &mut [[S::Vector; VECTORS]; ROWS],
    a_rows: &[*const f32; ROWS],
    offset: usize,
    b: &mut BRow<W>,
) {
    let mut weights = [simd.splat(0.0); VECTORS];
    for (vector, weights) in weights.iter_mut().enumerate() {
        // SAFETY: the caller vouches for the row.
        *weights = unsafe { b.load(simd, vector) };
    }
    for (sums, row) in sums.iter_mut().zip(a_rows) {
        // SAFETY: the caller vouches for the column.
        let a = simd.splat(unsafe { *row.add(offset) });
        for (sum, &weights) in sums.iter_mut().zip(&weights) {
            *sum = simd.fma(a, weights, *sum);
        }
    }
    b.advance();
}
