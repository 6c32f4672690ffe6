//! The register tiles of integer GEMM, over an instruction set's dot product.

use bytemuck::{Pod, Zeroable};

use super::{ActivationBlock, BLOCK, BLOCK_CODES, Format, Operands, PACKED_NR};
use crate::simd::{Integers, LINE, Simd, prefetch_at, prefetch_l2};

/// The bytes of a panel that hold four steps along K, or eight at 4 bits.
pub(in crate::microkernels) const QUAD_BYTES: usize = 4 * PACKED_NR;

/// Adds to each of several columns' sums its products with four activations.
pub(in crate::microkernels) trait Dot: Copy {
    /// The columns in `Sums`. It divides [`PACKED_NR`].
    const LANES: usize;
    /// The most rows in a tile: 4 or 6.
    const MR: usize;
    /// In how many steps a column's four bytes are multiplied. For 4-bit weights, the low halves and then the high.
    const STEPS: usize;

    /// An activation, as the config prepares it.
    type Element: Pod;
    type Weights: Pod;
    type Sums: Pod;

    /// Calls `body`, which is compiled for this instruction set as far as it is inlined.
    fn enable(self, body: impl FnOnce());

    /// # Safety
    /// Four bytes for each lane must be readable.
    unsafe fn load_weights(self, from: *const u8, step: usize) -> Self::Weights;

    /// # Safety
    /// Four activations must be readable at `quad`.
    unsafe fn dot(self, sums: Self::Sums, quad: *const Self::Element, step: usize, b: Self::Weights) -> Self::Sums;
}

/// A [`Dot`] of 4-bit weights, whose `Sums` need hold only one block.
pub(in crate::microkernels) trait BlockDot: Dot<Element = i8> {
    /// Has as many lanes.
    type Floats: Integers;

    fn floats(self) -> Self::Floats;

    /// `sums + correction`, as int32.
    fn widen(self, sums: Self::Sums, correction: i32) -> <Self::Floats as Simd>::Vector;
}

/// Where a tile reads and writes.
#[derive(Clone, Copy)]
pub(in crate::microkernels) struct Tile {
    pub a: *const u8,
    pub a_stride: usize,
    pub b: *const u8,
    pub panel_bytes: usize,
    pub c: *mut i32,
    pub c_stride: usize,
    pub k: usize,
    format: Format,
    /// The tile's share of the next panels, and how far to go on in it at each four steps along K.
    pub ahead: *const u8,
    pub ahead_step: usize,
}

impl Tile {
    /// # Safety
    /// C must have these rows, each with room for a `Row`.
    #[inline(always)]
    pub unsafe fn store<Row: Pod, const MR: usize>(&self, rows: &[Row; MR]) {
        for (index, row) in rows.iter().enumerate() {
            // SAFETY: the caller vouches for the row.
            unsafe { self.c.add(index * self.c_stride).cast::<Row>().write_unaligned(*row) };
        }
    }

    /// Where the weights of the columns from `column` on start, in the first run of their panel.
    #[inline(always)]
    fn weights(&self, column: usize) -> *const u8 {
        self.b.wrapping_add(column / PACKED_NR * self.panel_bytes + column % PACKED_NR * 4)
    }
}

/// One instruction set's tile for one format of weights.
pub(in crate::microkernels) trait TileKernel: Copy {
    const LANES: usize;
    const MR: usize;

    fn enable(self, body: impl FnOnce());

    /// The bytes of a prepared row.
    fn a_stride(k: usize) -> usize;

    fn takes(format: Format) -> bool;

    /// # Safety
    /// `tile` must lie in operands that have `MR` rows, and `NV * LANES` columns in whole panels.
    unsafe fn run<const MR: usize, const NV: usize>(self, tile: Tile);
}

/// Computes as many tiles of `NV` vectors, which are whole panels, as fit from column `first` on. Returns where they end.
#[inline(always)]
pub(in crate::microkernels) fn multiply<T: TileKernel, const NV: usize>(
    kernel: T,
    operands: &Operands<'_>,
    sums: &mut [i32],
    first: usize,
) -> usize {
    let Operands { a, b, format, m, n, k } = *operands;
    let a_stride = T::a_stride(k);
    let panel_bytes = format.panel_bytes(k);
    let nr = NV * T::LANES;
    assert!(T::takes(format) && k == format.padded_k(k) && a.as_ptr().addr().is_multiple_of(4));
    assert!(nr.is_multiple_of(PACKED_NR) && first.is_multiple_of(PACKED_NR) && first <= n);
    let holds = |len: usize, rows: usize, stride: usize| rows.checked_mul(stride).is_some_and(|needed| needed <= len);
    assert!(holds(a.len(), m, a_stride) && holds(b.len(), n / PACKED_NR, panel_bytes) && holds(sums.len(), m, n));

    let end = n - (n - first) % nr;
    if end == first || m == 0 {
        return end;
    }
    let ahead_step = (nr / PACKED_NR * panel_bytes).div_ceil(m.div_ceil(T::MR) * (k / 4).max(1));
    kernel.enable(
        #[inline(always)]
        || {
            for column in (first..end).step_by(nr) {
                let b = b[column / PACKED_NR * panel_bytes..].as_ptr();
                let a = a.as_ptr();
                let c = sums.as_mut_ptr().wrapping_add(column);
                let ahead = b.wrapping_add(nr / PACKED_NR * panel_bytes);
                let mut tile = Tile { a, a_stride, b, panel_bytes, c, c_stride: n, k, format, ahead, ahead_step };
                let mut left = m;
                while left > 0 {
                    // SAFETY: the assertions cover `m` rows and these columns, and no tile has more rows than are left.
                    let rows = unsafe { tallest_tile::<T, NV>(kernel, tile, left) };
                    tile.a = tile.a.wrapping_add(rows * a_stride);
                    tile.c = tile.c.wrapping_add(rows * n);
                    tile.ahead = tile.ahead.wrapping_add(k / 4 * ahead_step);
                    left -= rows;
                }
            }
        },
    );
    end
}

/// Returns how many rows it took.
///
/// # Safety
/// As for [`TileKernel::run`], with `rows` rows, which is at least 1.
#[inline(always)]
unsafe fn tallest_tile<T: TileKernel, const NV: usize>(kernel: T, tile: Tile, rows: usize) -> usize {
    // SAFETY: each tile has at most `rows` rows.
    unsafe {
        if T::MR >= 6 && rows >= 6 {
            kernel.run::<6, NV>(tile);
            6
        } else if rows >= 4 {
            kernel.run::<4, NV>(tile);
            4
        } else if rows >= 2 {
            kernel.run::<2, NV>(tile);
            2
        } else {
            kernel.run::<1, NV>(tile);
            1
        }
    }
}

/// The tile for 8-bit weights. `Sums` is an int32 for each lane.
#[derive(Clone, Copy)]
pub(in crate::microkernels) struct Int8<D>(pub D);

impl<D: Dot> TileKernel for Int8<D> {
    const LANES: usize = D::LANES;
    const MR: usize = D::MR;

    #[inline(always)]
    fn enable(self, body: impl FnOnce()) {
        self.0.enable(body);
    }

    fn a_stride(k: usize) -> usize {
        k * size_of::<D::Element>()
    }

    fn takes(format: Format) -> bool {
        format == Format::Int8 && size_of::<D::Sums>() == D::LANES * size_of::<i32>()
    }

    #[inline(always)]
    unsafe fn run<const MR: usize, const NV: usize>(self, tile: Tile) {
        let mut sums = [[D::Sums::zeroed(); NV]; MR];
        for quad in 0..tile.k / 4 {
            prefetch_l2(tile.ahead.wrapping_add(quad * tile.ahead_step));
            for step in 0..D::STEPS {
                // SAFETY: these four steps are within K.
                unsafe {
                    accumulate(self.0, &mut sums, &tile, quad * 4 * size_of::<D::Element>(), quad * QUAD_BYTES, step)
                };
            }
        }
        // SAFETY: the caller vouches for the rows, and `takes` saw that `Sums` is as large as its lanes.
        unsafe { tile.store(&sums) };
    }
}

/// The tile for 4-bit weights. Its scaled totals stay in C, to leave the registers to a block's sums.
#[derive(Clone, Copy)]
pub(in crate::microkernels) struct Int4<D>(pub D);

impl<D: BlockDot> TileKernel for Int4<D> {
    const LANES: usize = D::LANES;
    const MR: usize = D::MR;

    #[inline(always)]
    fn enable(self, body: impl FnOnce()) {
        self.0.enable(body);
    }

    fn a_stride(k: usize) -> usize {
        k / BLOCK * size_of::<ActivationBlock>()
    }

    fn takes(format: Format) -> bool {
        format != Format::Int8 && D::Floats::LANES == D::LANES
    }

    #[inline(always)]
    unsafe fn run<const MR: usize, const NV: usize>(self, tile: Tile) {
        /// A single row reads each weight once, and waits for memory unless it asks this far ahead.
        const GEMV_AHEAD: usize = 32 * LINE;
        let simd = self.0.floats();
        let total = |row: usize, vector: usize| tile.c.wrapping_add(row * tile.c_stride + vector * D::LANES).cast();
        for row in 0..MR {
            for vector in 0..NV {
                // SAFETY: the caller vouches for these rows and columns.
                unsafe { simd.store(total(row, vector), simd.splat(0.0)) };
            }
        }
        for block in 0..tile.k / BLOCK {
            let a = block * size_of::<ActivationBlock>();
            let b = block * tile.format.block_bytes();
            let mut sums = [[D::Sums::zeroed(); NV]; MR];
            for run in 0..BLOCK / 8 {
                if MR == 1 {
                    for panel in 0..NV * D::LANES / PACKED_NR {
                        let distance =
                            GEMV_AHEAD.max(if NV * D::LANES > PACKED_NR { NV * tile.panel_bytes } else { 0 });
                        prefetch_at(tile.weights(panel * PACKED_NR).wrapping_add(b + run * QUAD_BYTES + distance));
                    }
                } else {
                    prefetch_l2(tile.ahead.wrapping_add((block * BLOCK / 4 + 2 * run) * tile.ahead_step));
                }
                for half in 0..2 {
                    // SAFETY: these four steps are within the block.
                    unsafe { accumulate(self.0, &mut sums, &tile, a + run * 8 + half * 4, b + run * QUAD_BYTES, half) };
                }
            }
            for vector in 0..NV {
                let (panel, column) = (vector * D::LANES / PACKED_NR, vector * D::LANES % PACKED_NR);
                // SAFETY: the panel's block ends in a scale for each column, of the type that the format says. The
                // activations' block was written whole, at a multiple of 4 bytes. The totals are those zeroed above.
                unsafe {
                    let scales = tile.weights(panel * PACKED_NR).add(b + BLOCK_CODES);
                    let scales = match tile.format {
                        Format::Int4Bf16 => simd.load_bf16(scales.add(column * 2).cast()),
                        _ => simd.load(scales.add(column * 4).cast()),
                    };
                    for (row, sums) in sums.iter().enumerate() {
                        let correction = (*tile.a.add(row * tile.a_stride + a).cast::<ActivationBlock>()).correction;
                        let sum = simd.i32_to_float(self.0.widen(sums[vector], correction));
                        simd.store(total(row, vector), simd.fma(sum, scales, simd.load(total(row, vector))));
                    }
                }
            }
        }
    }
}

/// One step of a [`Dot`] for a whole tile, from these byte offsets in each row of A and each panel of B.
///
/// # Safety
/// The tile's rows must have four activations there, and its panels a run of weights.
#[inline(always)]
unsafe fn accumulate<D: Dot, const MR: usize, const NV: usize>(
    dot: D,
    sums: &mut [[D::Sums; NV]; MR],
    tile: &Tile,
    a: usize,
    b: usize,
    step: usize,
) {
    let mut weights = [D::Weights::zeroed(); NV];
    for (vector, weights) in weights.iter_mut().enumerate() {
        // SAFETY: the caller vouches for the run.
        *weights = unsafe { dot.load_weights(tile.weights(vector * D::LANES).add(b), step) };
    }
    for (row, sums) in sums.iter_mut().enumerate() {
        for (sum, &weights) in sums.iter_mut().zip(&weights) {
            // SAFETY: the caller vouches for the activations.
            *sum = unsafe { dot.dot(*sum, tile.a.add(row * tile.a_stride + a).cast(), step, weights) };
        }
    }
}

/// The `enable` of a [`Dot`] whose first field is a token.
macro_rules! enable_by_token {
    () => {
        #[inline(always)]
        fn enable(self, body: impl FnOnce()) {
            self.0.run(
                #[inline(always)]
                |_| body(),
            );
        }
    };
}
pub(in crate::microkernels) use enable_by_token;
