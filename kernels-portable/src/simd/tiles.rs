//! The float32 micro-kernel of matrix products: a tile of up to 6 x 16 sums, held in registers.

use super::{Floats, Grid, LINE, Vector, Wide, prefetch_at};
use crate::gemm::{Block, PANEL, STRIP, View};

/// The terms from which a tile lasts long enough to fetch the next one's sums from far away.
const DEEP: usize = 128;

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
            let corner = Cursor::new(&block.left, row, 0);
            let mut tile = Tile {
                // Hidden, or the compiler finds each row from the one before, in a chain as long as the multiplications.
                left: core::hint::black_box([
                    corner.0,
                    corner.at(1, 0),
                    corner.at(2, 0),
                    corner.at(3, 0),
                    corner.at(4, 0),
                    corner.at(5, 0),
                ]),
                below: corner.at(ROWS, 0),
                right: block.right.as_ptr(),
                start: block.start.as_ref().map_or(Cursor(first, stride, 1), |view| Cursor::new(view, row, 0)),
                residual: block.finish.residual.as_ref().map(|view| Cursor::new(view, row, 0)),
                to: (first, stride),
            };
            let mut rest = columns;
            // SAFETY: panels are whole, and the other cursors cover `rest` more columns, which no tile passes.
            unsafe {
                // A few rows take several panels at once, or they would wait for each sum before adding to it.
                while ROWS == 1 && rest >= 4 * PANEL {
                    tile.run::<ROWS, 8>(isa, block, ahead);
                    (tile, rest) = (tile.moved(4 * PANEL, 4 * block.panel_step), rest - 4 * PANEL);
                }
                while (ROWS == 2 || ROWS == 3) && rest >= 2 * PANEL {
                    tile.run::<ROWS, 4>(isa, block, ahead);
                    (tile, rest) = (tile.moved(2 * PANEL, 2 * block.panel_step), rest - 2 * PANEL);
                }
                while rest >= PANEL {
                    tile.run::<ROWS, 2>(isa, block, ahead);
                    (tile, rest) = (tile.moved(PANEL, block.panel_step), rest - PANEL);
                    tile.below = corner.at(ROWS + ((columns - rest) / PANEL).min(ROWS - 1), 0);
                }
                while rest > 0 {
                    tile.run_edge::<ROWS>(isa, block, ahead, rest.min(8));
                    (tile, rest) = (tile.moved(8, 8), rest.saturating_sub(8));
                }
            }
        },
    );
}

#[derive(Clone, Copy)]
struct Tile {
    /// Where each row starts.
    left: [*const f32; STRIP],
    /// A row of the next strip. The first tiles of this one each prefetch one, when nothing else is `ahead`.
    below: *const f32,
    right: *const f32,
    start: Cursor,
    residual: Option<Cursor>,
    to: (*mut f32, usize),
}

impl Tile {
    /// The tile `columns` further on, whose terms are `distance` further on.
    #[inline(always)]
    fn moved(self, columns: usize, distance: usize) -> Self {
        let moved = |cursor: Cursor| Cursor(cursor.at(0, columns), cursor.1, cursor.2);
        Self {
            left: self.left,
            below: self.below,
            right: self.right.wrapping_add(distance),
            start: moved(self.start),
            residual: self.residual.map(moved),
            to: (self.to.0.wrapping_add(columns), self.to.1),
        }
    }

    /// A tile of one vector. If that is not full, it goes through the stack.
    ///
    /// # Safety
    /// As for [`run`](Self::run), but only `right` need cover more than `width` columns.
    #[inline(always)]
    unsafe fn run_edge<const ROWS: usize>(&self, isa: Wide, block: &Block<'_, f32>, ahead: &mut &[f32], width: usize) {
        let (mut tile, mut edges) = (*self, [[[0.0f32; 8]; ROWS]; 2]);
        let [sums, residuals] = edges.each_mut().map(|edge| edge.as_mut_ptr().cast::<f32>());
        // SAFETY: the caller vouches for `width` columns of the tile, and the edges have eight.
        unsafe {
            if width < 8 {
                if self.start.2 != 0 {
                    copy_rows(self.start, (sums, 8), ROWS, width);
                    tile.start = Cursor(sums, 8, 1);
                }
                if let Some(residual) = self.residual {
                    copy_rows(residual, (residuals, 8), ROWS, width);
                    tile.residual = Some(Cursor(residuals, 8, 1));
                }
                tile.to = (sums, 8);
            }
            tile.run::<ROWS, 1>(isa, block, ahead);
            if width < 8 {
                copy_rows(Cursor(sums, 8, 1), self.to, ROWS, width);
            }
        }
    }

    /// Also prefetches, and takes from `ahead`, a cache line for every four terms.
    ///
    /// # Safety
    /// The cursors must cover `ROWS` rows, `VECTORS` vectors of columns, and the block's depth.
    #[inline(always)]
    unsafe fn run<const ROWS: usize, const VECTORS: usize>(
        &self,
        isa: Wide,
        block: &Block<'_, f32>,
        ahead: &mut &[f32],
    ) {
        let mut sums = [[isa.splat(0.0); VECTORS]; ROWS];
        let mut term = 0;
        // SAFETY: the caller vouches for every element that is read and written.
        unsafe {
            for (row, sums) in sums.iter_mut().enumerate() {
                for (vector, sum) in sums.iter_mut().enumerate() {
                    *sum = self.start.load(isa, row, vector * 8);
                }
            }
            if block.depth >= DEEP {
                for row in 0..ROWS {
                    prefetch_at(self.to.0.wrapping_add(row * self.to.1 + VECTORS * 8 + PANEL - 1));
                }
            }
            if block.left.across == 1 && block.right_step == PANEL {
                let (mut fetched, step) = if ahead.is_empty() { (self.below, 4) } else { (ahead.as_ptr(), LINE / 4) };
                *ahead = ahead.get(block.depth / 4 * (LINE / 4)..).unwrap_or_default();
                // With constant steps, the unrolled loop has no address to compute.
                while term + 4 <= block.depth {
                    prefetch_at(fetched);
                    fetched = fetched.wrapping_add(step);
                    for _ in 0..4 {
                        add_term(isa, &mut sums, &self.left, term, self.right.add(term * PANEL), block.panel_step);
                        term += 1;
                    }
                }
            }
            for term in term..block.depth {
                let right = self.right.add(term * block.right_step);
                add_term(isa, &mut sums, &self.left, term * block.left.across, right, block.panel_step);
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

/// Copies `rows` rows of fewer than eight adjacent elements.
///
/// # Safety
/// `from` must be readable, and `to` writable, that far, and they must not overlap.
#[inline(never)]
unsafe fn copy_rows(from: Cursor, (to, stride): (*mut f32, usize), rows: usize, width: usize) {
    for row in 0..rows {
        for len in [4, 2, 1] {
            if width & len != 0 {
                let done = width & !(2 * len - 1);
                // SAFETY: the caller vouches for both.
                unsafe { to.add(row * stride + done).copy_from_nonoverlapping(from.at(row, 0).add(done), len) };
            }
        }
    }
}

/// Adds the product of the column `offset` into the rows `left`, and the row `right` of panels `panel_step` apart.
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
    panel_step: usize,
) {
    let mut terms = [isa.splat(0.0); VECTORS];
    for (vector, term) in terms.iter_mut().enumerate() {
        let first = right.wrapping_add(vector / 2 * panel_step + vector % 2 * 8);
        // SAFETY: the caller vouches for the row.
        *term = unsafe { first.cast::<Vector>().read_unaligned() };
    }
    for (sums, row) in sums.iter_mut().zip(left) {
        // SAFETY: the caller vouches for the column.
        let factor = isa.splat(unsafe { *row.add(offset) });
        for (sum, &term) in sums.iter_mut().zip(&terms) {
            *sum = isa.fused(factor, term, *sum);
        }
    }
}
