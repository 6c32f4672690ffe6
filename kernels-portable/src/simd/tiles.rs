//! The float32 micro-kernel of matrix products: a tile of up to 6 x 16 sums, held in registers.

use super::{Floats, Grid, LINE, Vector, Wide, prefetch};
use crate::gemm::{Block, PANEL, STRIP, View};

/// Computes `block` into `out`.
pub(crate) fn multiply_tiles(isa: Wide, block: &Block<'_, f32>, mut out: Grid<'_, f32>) {
    let (rows, columns) = (out.rows(), out.columns());
    if rows == 0 || columns == 0 {
        return;
    }
    block.assert_covers(rows, columns);
    let (mut ahead, mut row) = (block.ahead, 0);
    while row < rows {
        // Two strips of four rows keep the multipliers busier than one of six and one of two.
        let height = if (STRIP + 1..STRIP + 4).contains(&(rows - row)) { 4 } else { STRIP.min(rows - row) };
        let strip = match height {
            1 => strip::<1>,
            2 => strip::<2>,
            3 => strip::<3>,
            4 => strip::<4>,
            5 => strip::<5>,
            _ => strip::<STRIP>,
        };
        // SAFETY: the block covers these rows, and the part has `height` of them.
        unsafe { strip(isa, block, row, out.part(row..row + height, 0..columns), &mut ahead) };
        row += height;
    }
}

/// Where a tile reads a matrix: its first element, and the distances to the next row and the next column.
#[derive(Clone, Copy)]
struct Cursor(*const f32, usize, usize);

impl Cursor {
    #[inline(always)]
    fn new(view: &View<'_, f32>, row: usize, column: usize) -> Self {
        Self(view.data.as_ptr().wrapping_add(row * view.down + column * view.across), view.down, view.across)
    }

    #[inline(always)]
    fn at(self, row: usize, column: usize) -> *const f32 {
        self.0.wrapping_add(row * self.1 + column * self.2)
    }

    /// Eight columns of a matrix whose columns are adjacent or all the same.
    ///
    /// # Safety
    /// They must be readable.
    #[inline(always)]
    unsafe fn load(self, isa: Wide, row: usize, column: usize) -> Vector {
        let first = self.at(row, column);
        // SAFETY: the caller vouches for the elements.
        unsafe { if self.2 == 0 { isa.splat(*first) } else { first.cast::<Vector>().read_unaligned() } }
    }
}

/// # Safety
/// `out` must have `ROWS` rows, and `block` must cover them from `row` on, and its columns.
unsafe fn strip<const ROWS: usize>(
    isa: Wide,
    block: &Block<'_, f32>,
    row: usize,
    mut out: Grid<'_, f32>,
    ahead: &mut &[f32],
) {
    isa.run(
        #[inline(always)]
        |isa| {
            let (columns, (first, stride)) = (out.columns(), out.raw());
            let (corner, left_step) = (Cursor::new(&block.left, row, 0), block.left.across);
            // Hidden, or the compiler finds each row from the one before, in a chain as long as the multiplications.
            let left = core::hint::black_box([
                corner.0,
                corner.at(1, 0),
                corner.at(2, 0),
                corner.at(3, 0),
                corner.at(4, 0),
                corner.at(5, 0),
            ]);
            // A last panel that ends inside a vector goes through these.
            let mut edges = [const { core::mem::MaybeUninit::<[[f32; PANEL]; ROWS]>::uninit() }; 2];
            for panel in 0..columns.div_ceil(PANEL) {
                let column = panel * PANEL;
                let width = PANEL.min(columns - column);
                let right = Cursor(block.right.as_ptr().wrapping_add(panel * block.panel_step), block.right_step, 1);
                let target = first.wrapping_add(column);
                let mut to = (target, stride);
                let mut start =
                    block.start.as_ref().map_or(Cursor(target, stride, 1), |view| Cursor::new(view, row, column));
                let mut residual = block.finish.residual.as_ref().map(|view| Cursor::new(view, row, column));
                let is_ragged = !width.is_multiple_of(8);
                if is_ragged {
                    let [sums, residuals] =
                        edges.each_mut().map(|edge| edge.write([[0.0; PANEL]; ROWS]).as_mut_ptr().cast());
                    // SAFETY: the block and `out` cover `width` columns of these rows, and so do the edges.
                    unsafe {
                        start = widen(start, ROWS, width, sums);
                        residual = residual.map(|residual| widen(residual, ROWS, width, residuals));
                    }
                    to = (sums, PANEL);
                }
                let fetched = if ahead.is_empty() { block.right } else { *ahead };
                *ahead = ahead.get(block.depth / 4 * (LINE / 4)..).unwrap_or_default();
                let step = if core::ptr::eq(fetched, block.right) { 0 } else { LINE };
                let tile = Tile { left, left_step, right, start, residual, to, fetched, step };
                // SAFETY: the panel is whole, and the rest has `width` columns or has been widened.
                unsafe {
                    if width > 8 {
                        tile.run::<ROWS, 2>(isa, block)
                    } else {
                        tile.run::<ROWS, 1>(isa, block)
                    }
                    if is_ragged {
                        for row in 0..ROWS {
                            target.add(row * stride).copy_from_nonoverlapping(to.0.add(row * PANEL), width);
                        }
                    }
                }
            }
        },
    );
}

/// Copies `rows` by `width` elements to the rows of a panel's width at `edge`, unless the columns are all the same.
///
/// # Safety
/// `source` must be readable, and `edge` writable, that far.
#[inline(never)]
unsafe fn widen(source: Cursor, rows: usize, width: usize, edge: *mut f32) -> Cursor {
    if source.2 == 0 {
        return source;
    }
    for row in 0..rows {
        // SAFETY: the caller vouches for both.
        unsafe { edge.add(row * PANEL).copy_from_nonoverlapping(source.at(row, 0), width) };
    }
    Cursor(edge, PANEL, 1)
}

struct Tile<'a> {
    /// Where each row starts.
    left: [*const f32; STRIP],
    left_step: usize,
    right: Cursor,
    start: Cursor,
    residual: Option<Cursor>,
    to: (*mut f32, usize),
    /// Prefetched while the tile is computed, `step` bytes further for every four terms.
    fetched: &'a [f32],
    step: usize,
}

impl Tile<'_> {
    /// # Safety
    /// The cursors must cover `ROWS` rows, `VECTORS` vectors of columns, and the block's depth.
    #[inline(always)]
    unsafe fn run<const ROWS: usize, const VECTORS: usize>(&self, isa: Wide, block: &Block<'_, f32>) {
        let mut sums = [[isa.splat(0.0); VECTORS]; ROWS];
        let mut term = 0;
        // SAFETY: the caller vouches for every element that is read and written.
        unsafe {
            for (row, sums) in sums.iter_mut().enumerate() {
                for (vector, sum) in sums.iter_mut().enumerate() {
                    *sum = self.start.load(isa, row, vector * 8);
                }
            }
            if self.left_step == 1 && self.right.1 == PANEL {
                // With constant steps, the unrolled loop has no address to compute.
                let mut fetched = 0;
                while term + 4 <= block.depth {
                    prefetch(self.fetched, fetched);
                    fetched += self.step;
                    for _ in 0..4 {
                        add_term(isa, &mut sums, &self.left, term, self.right.0.add(term * PANEL));
                        term += 1;
                    }
                }
            }
            for term in term..block.depth {
                add_term(isa, &mut sums, &self.left, term * self.left_step, self.right.at(term, 0));
            }
            if let Some(residual) = self.residual {
                for (row, sums) in sums.iter_mut().enumerate() {
                    for (vector, sum) in sums.iter_mut().enumerate() {
                        *sum = isa.add(*sum, residual.at(row, 0).cast::<Vector>().add(vector).read_unaligned());
                    }
                }
            }
            if let Some(bounds) = block.finish.bounds {
                for sum in sums.as_flattened_mut() {
                    *sum = isa.clamp(*sum, bounds);
                }
            }
            for (row, sums) in sums.iter().enumerate() {
                for (vector, &sum) in sums.iter().enumerate() {
                    self.to.0.add(row * self.to.1).cast::<Vector>().add(vector).write_unaligned(sum);
                }
            }
        }
    }
}

/// Adds the product of the column `offset` into the rows `left`, and the row `right`.
///
/// # Safety
/// That column and that row must be readable.
#[inline(always)]
unsafe fn add_term<const ROWS: usize, const VECTORS: usize>(
    isa: Wide,
    sums: &mut [[Vector; VECTORS]; ROWS],
    left: &[*const f32; STRIP],
    offset: usize,
    right: *const f32,
) {
    // SAFETY: the caller vouches for the row.
    let terms = unsafe { right.cast::<[Vector; VECTORS]>().read_unaligned() };
    for (sums, row) in sums.iter_mut().zip(left) {
        // SAFETY: the caller vouches for the column.
        let factor = isa.splat(unsafe { *row.add(offset) });
        for (sum, &term) in sums.iter_mut().zip(&terms) {
            *sum = isa.fused(factor, term, *sum);
        }
    }
}
