//! What the float micro-kernels share: tiles of sums in vector registers, of every size up to MR x NR.

use core::ops::Range;

use super::{Block, PACKED_NR, Prefetch, RowStarts, Rows, View};
use crate::microkernels::Grid;
use crate::simd::{LINE, Simd, Widen, prefetch_at, prefetch_l2};

const MR: usize = 6;

/// The rows in a tile of one vector, where [`MR`] sums are too few to hide the latency of an FMA.
const NARROW_MR: usize = 8;

/// The K from which a tile lasts long enough to fetch anything from far away.
const DEEP: usize = 48;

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
    let m = c.rows();
    let n = c.columns();
    if m == 0 || n == 0 {
        return;
    }
    let k = block.assert_covers(m, n);
    let tiles = m.div_ceil(MR) * n.div_ceil(VECTORS * S::LANES);
    let prefetcher = block.prefetch.filter(|_| k >= DEEP).map(|hint| Prefetcher::new(hint, tiles, k));
    let (start, row_stride) = c.raw();
    let mut sweep = Sweep { block, k, prefetcher, c: Corner { start, row_stride } };

    let mut column = 0;
    while column < n {
        let (vectors, tiles) = tile_width::<S, VECTORS>(m, n - column);
        let width = (vectors * S::LANES).min(n - column);
        let mut row = 0;
        while row < m {
            let (height, strips) = tile_height(m - row, vectors);
            let fill = match height {
                1 => fill_fn::<S, W, 1, VECTORS>(vectors),
                2 => fill_fn::<S, W, 2, VECTORS>(vectors),
                3 => fill_fn::<S, W, 3, VECTORS>(vectors),
                4 => fill_fn::<S, W, 4, VECTORS>(vectors),
                5 => fill_fn::<S, W, 5, VECTORS>(vectors),
                MR => fill_fn::<S, W, MR, VECTORS>(vectors),
                _ => fill::<S, W, NARROW_MR, 1>,
            };
            let region = Region { row, column, strips, tiles, last_lanes: width - (vectors - 1) * S::LANES };
            // SAFETY: the region is inside `c`, which the block covers, and `fill` is for tiles of its size.
            unsafe { fill(simd, &mut sweep, &region) };
            row += height * strips;
        }
        column += width * tiles;
    }
}

/// The vectors in the next tiles of a strip that has `columns` left, and how many of those tiles there are.
///
/// Only a last tile ends in the middle of a panel.
#[inline(always)]
fn tile_width<S: Simd, const VECTORS: usize>(m: usize, columns: usize) -> (usize, usize) {
    let whole = columns / S::LANES;
    let all = columns.div_ceil(S::LANES);
    match m {
        // A few rows take more columns at once, or they would wait for each sum before adding to it.
        1 if whole >= 8 => (8, whole / 8),
        ..=3 if whole >= 4 => (4, whole / 4),
        // Three vectors and two beat four and one.
        _ if S::LANES == PACKED_NR && all == 5 => (3, 1),
        _ if S::LANES == PACKED_NR && all > 5 && all % 4 == 1 => (4, all / 4 - 1),
        _ if whole >= VECTORS => (VECTORS, whole / VECTORS),
        _ => (all, 1),
    }
}

/// The rows in the next strips when there are `rows` left, and how many of those strips there are.
#[inline(always)]
fn tile_height(rows: usize, vectors: usize) -> (usize, usize) {
    if vectors == 1 && rows >= NARROW_MR {
        return (NARROW_MR, rows / NARROW_MR);
    }
    // The strips differ by a row at most, since a very short one would keep the multipliers waiting.
    let strips = rows.div_ceil(MR);
    let height = rows.div_ceil(strips);
    (height, rows - (height - 1) * strips)
}

type Fill<S, W> = unsafe fn(S, &mut Sweep<'_, W>, &Region);

/// [`fill`] for tiles of `vectors`. Only the sizes that [`tile_width`] gives are compiled.
#[inline(always)]
fn fill_fn<S: InnerLoop, W: Widen, const ROWS: usize, const VECTORS: usize>(vectors: usize) -> Fill<S, W> {
    match vectors {
        8 if const { ROWS == 1 } => fill::<S, W, ROWS, 8>,
        4 if const { ROWS <= 3 || VECTORS >= 4 } => fill::<S, W, ROWS, 4>,
        3 if const { VECTORS >= 3 } => fill::<S, W, ROWS, 3>,
        2 => fill::<S, W, ROWS, 2>,
        1 => fill::<S, W, ROWS, 1>,
        _ => unreachable!("no tile is this wide"),
    }
}

/// What the tiles of a block share.
struct Sweep<'a, W> {
    block: &'a FloatBlock<'a, W>,
    k: usize,
    prefetcher: Option<Prefetcher>,
    c: Corner,
}

/// A rectangle of tiles of one size.
struct Region {
    row: usize,
    /// It starts a panel.
    column: usize,
    strips: usize,
    /// In each strip.
    tiles: usize,
    /// The columns in a tile's last vector.
    last_lanes: usize,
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
        unsafe { W::load_widened(simd, self.start.add(column / PACKED_NR * self.panel_stride + column % PACKED_NR)) }
    }

    /// Moves on by `count` rows. Returns where the first of them starts, and their stride.
    #[cfg(neon)]
    #[inline(always)]
    pub(in crate::microkernels) fn take_rows(&mut self, count: usize) -> (*const W, usize) {
        let first = self.start;
        self.start = first.wrapping_add(count * self.row_stride);
        (first, self.row_stride)
    }

    #[inline(always)]
    pub(in crate::microkernels) fn advance(&mut self) {
        self.start = self.start.wrapping_add(self.row_stride);
    }
}

/// A corner of C, or of a matrix that is added to it.
#[derive(Clone, Copy)]
struct Corner {
    start: *const f32,
    row_stride: usize,
}

impl Corner {
    #[inline(always)]
    fn of(view: View<'_, f32>) -> Self {
        Self { start: view.data.as_ptr(), row_stride: view.row_stride }
    }

    #[inline(always)]
    fn at(self, row: usize, column: usize) -> *const f32 {
        self.start.wrapping_add(row * self.row_stride + column)
    }

    #[inline(always)]
    fn moved(self, rows: usize, columns: usize) -> Self {
        Self { start: self.at(rows, columns), ..self }
    }
}

/// Computes a region in tiles of `ROWS` by `VECTORS`, strip by strip.
///
/// # Safety
/// The region must be inside C, and the block must cover it.
unsafe fn fill<S: InnerLoop, W: Widen, const ROWS: usize, const VECTORS: usize>(
    simd: S,
    sweep: &mut Sweep<'_, W>,
    region: &Region,
) {
    simd.enable(
        #[inline(always)]
        || {
            // Copies, which the stores to C can't change, so that the compiler need not read them again for each tile.
            let Block { a, runs, b, init, residual, clamp, .. } = *sweep.block;
            let Region { row: first_row, column: first_column, strips, tiles, last_lanes } = *region;
            let c = sweep.c;
            let is_deep = sweep.k >= DEEP;
            let width = VECTORS * S::LANES;
            let is_init_by_row = init.is_some_and(|view| view.column_stride == 0);
            let init = init.map_or(c, Corner::of);
            let residual = residual.map(Corner::of);
            let first_panel = b.data.as_ptr().wrapping_add(first_column / PACKED_NR * b.panel_stride);

            for strip in 0..strips {
                let row = first_row + strip * ROWS;
                let a_rows = row_pointers::<ROWS>(&a, row);
                let mut b_row = BRow { start: first_panel, row_stride: b.row_stride, panel_stride: b.panel_stride };
                for tile in 0..tiles {
                    let column = first_column + tile * width;
                    let mut stream = Stream { address: b_row.start.cast(), step: 0 };
                    if is_deep {
                        let next = if tile + 1 < tiles {
                            c.moved(row, column + width)
                        } else {
                            c.moved(row + ROWS, first_column)
                        };
                        prefetch_tile::<S, ROWS, VECTORS>(next);
                        if let Some(residual) = residual {
                            prefetch_tile::<S, ROWS, VECTORS>(residual.moved(row, column));
                        }
                        let share = sweep.prefetcher.as_mut().and_then(Prefetcher::next);
                        stream = share.unwrap_or(row_of_a(&a, row + ROWS + tile.min(ROWS - 1), runs));
                    }

                    // SAFETY: the caller vouches for every element that is read and written.
                    unsafe {
                        let mut sums = if is_init_by_row {
                            splat_rows::<S, ROWS, VECTORS>(simd, init.moved(row, 0))
                        } else {
                            load_tile(simd, init.moved(row, column), last_lanes)
                        };
                        accumulate(simd, &mut sums, &a_rows, a.column_stride, runs, b_row, stream);
                        if let Some(residual) = residual {
                            add_tile(simd, &mut sums, residual.moved(row, column), last_lanes);
                        }
                        if let Some(bounds) = clamp {
                            for sum in sums.as_flattened_mut() {
                                *sum = simd.clamp(*sum, bounds);
                            }
                        }
                        store_tile(simd, &sums, c.moved(row, column), last_lanes);
                    }
                    b_row.start = b_row.start.wrapping_add(width / PACKED_NR * b.panel_stride);
                }
            }
        },
    );
}

#[inline(always)]
fn row_pointers<const ROWS: usize>(a: &Rows<'_, f32>, first: usize) -> [*const f32; ROWS] {
    let mut rows = [a.data.as_ptr(); ROWS];
    for (index, row) in rows.iter_mut().enumerate() {
        *row = row.wrapping_add(a.start(first + index));
    }
    // Hidden, or the compiler finds each row from the one before, in a chain as long as the multiplications.
    core::hint::black_box(rows)
}

/// Where nothing else is to be fetched, the first tiles of a strip each fetch a row of the next.
#[inline(always)]
fn row_of_a(a: &Rows<'_, f32>, row: usize, runs: &[Range<usize>]) -> Stream {
    let start = match a.starts {
        RowStarts::Strided(stride) => stride.wrapping_mul(row),
        RowStarts::Indirect(_) => 0,
    };
    let first_column = runs.first().map_or(0, |run| run.start);
    Stream {
        address: a.data.as_ptr().wrapping_add(start).wrapping_add(first_column).cast(),
        step: 4 * size_of::<f32>(),
    }
}

/// # Safety
/// The `runs` of `a_rows` must be readable, and as many rows of B.
#[inline(always)]
unsafe fn accumulate<S: InnerLoop, W: Widen, const ROWS: usize, const VECTORS: usize>(
    simd: S,
    sums: &mut [[S::Vector; VECTORS]; ROWS],
    a_rows: &[*const f32; ROWS],
    a_column_stride: usize,
    runs: &[Range<usize>],
    mut b: BRow<W>,
    mut stream: Stream,
) {
    // Enough to fetch a whole block of B, the size of this one, in the time of a few strips.
    let lines = if VECTORS * S::LANES > 2 * PACKED_NR { 4 } else { 2 };
    stream.step = stream.step.min(lines * LINE);
    for run in runs {
        let mut k = run.start;
        if a_column_stride == 1 {
            let end = k + run.len() / 4 * 4;
            while k != end {
                if ROWS > 1 {
                    for line in 0..lines {
                        prefetch_l2(stream.address.wrapping_add(line * LINE));
                    }
                    stream.address = stream.address.wrapping_add(stream.step);
                }
                // SAFETY: these columns are in the run.
                unsafe { simd.add_four_steps(sums, a_rows, k, &mut b) };
                k += 4;
            }
        }
        for k in k..run.end {
            // SAFETY: this column is in the run.
            unsafe { add_step(simd, sums, a_rows, k * a_column_stride, &mut b) };
        }
    }
}

#[inline(always)]
fn prefetch_tile<S: Simd, const ROWS: usize, const VECTORS: usize>(corner: Corner) {
    for row in 0..ROWS {
        for panel in 0..(VECTORS * S::LANES).div_ceil(PACKED_NR) {
            prefetch_at(corner.at(row, panel * PACKED_NR));
        }
    }
}

/// The first element of each row, in all its lanes.
///
/// # Safety
/// Those elements must be readable.
#[inline(always)]
unsafe fn splat_rows<S: Simd, const ROWS: usize, const VECTORS: usize>(
    simd: S,
    corner: Corner,
) -> [[S::Vector; VECTORS]; ROWS] {
    let mut tile = [[simd.splat(0.0); VECTORS]; ROWS];
    for (row, vectors) in tile.iter_mut().enumerate() {
        // SAFETY: the caller vouches for the element.
        *vectors = [simd.splat(unsafe { *corner.at(row, 0) }); VECTORS];
    }
    tile
}

/// The columns in a vector of a tile.
#[inline(always)]
fn lanes<S: Simd, const VECTORS: usize>(vector: usize, last_lanes: usize) -> usize {
    if vector + 1 == VECTORS { last_lanes } else { S::LANES }
}

/// # Safety
/// The tile must be readable, but for the lanes past `last_lanes` in the last vector of each row.
#[inline(always)]
unsafe fn load_tile<S: Simd, const ROWS: usize, const VECTORS: usize>(
    simd: S,
    corner: Corner,
    last_lanes: usize,
) -> [[S::Vector; VECTORS]; ROWS] {
    let mut tile = [[simd.splat(0.0); VECTORS]; ROWS];
    for (row, vectors) in tile.iter_mut().enumerate() {
        for (index, vector) in vectors.iter_mut().enumerate() {
            // SAFETY: the caller vouches for these lanes.
            *vector =
                unsafe { simd.load_up_to(corner.at(row, index * S::LANES), lanes::<S, VECTORS>(index, last_lanes)) };
        }
    }
    tile
}

/// # Safety
/// As for [`load_tile`].
#[inline(always)]
unsafe fn add_tile<S: Simd, const ROWS: usize, const VECTORS: usize>(
    simd: S,
    sums: &mut [[S::Vector; VECTORS]; ROWS],
    corner: Corner,
    last_lanes: usize,
) {
    for (row, sums) in sums.iter_mut().enumerate() {
        for (index, sum) in sums.iter_mut().enumerate() {
            // SAFETY: the caller vouches for these lanes.
            let addend =
                unsafe { simd.load_up_to(corner.at(row, index * S::LANES), lanes::<S, VECTORS>(index, last_lanes)) };
            *sum = simd.add(*sum, addend);
        }
    }
}

/// # Safety
/// What [`load_tile`] would read must be writable.
#[inline(always)]
unsafe fn store_tile<S: Simd, const ROWS: usize, const VECTORS: usize>(
    simd: S,
    sums: &[[S::Vector; VECTORS]; ROWS],
    corner: Corner,
    last_lanes: usize,
) {
    for (row, sums) in sums.iter().enumerate() {
        for (index, &sum) in sums.iter().enumerate() {
            let target = corner.at(row, index * S::LANES).cast_mut();
            // SAFETY: the caller vouches for these lanes.
            unsafe { simd.store_up_to(target, lanes::<S, VECTORS>(index, last_lanes), sum) };
        }
    }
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
