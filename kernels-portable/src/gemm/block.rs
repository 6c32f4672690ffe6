//! The innermost step of a product, on factors that are ready to read.

use rushlight_runtime::Complex;

use super::PANEL;
use crate::number::{Number, Real};
use crate::simd::{Floats, Grid, multiply_tiles, wide};

/// A matrix in memory: element `(i, j)` is `data[i * down + j * across]`.
#[derive(Clone, Copy)]
pub(crate) struct View<'a, T> {
    pub data: &'a [T],
    pub down: usize,
    pub across: usize,
}

impl<T: Copy> View<'_, T> {
    /// The matrix from this row and column on.
    #[inline]
    pub(crate) fn from(self, row: usize, column: usize) -> Self {
        Self { data: self.data.get(row * self.down + column * self.across..).unwrap_or_default(), ..self }
    }

    #[inline]
    pub(crate) fn get(&self, row: usize, column: usize) -> T {
        self.data[row * self.down + column * self.across]
    }

    fn covers(&self, rows: usize, columns: usize) -> bool {
        let last = |count: usize, step: usize| (count - 1).saturating_mul(step);
        rows == 0 || columns == 0 || last(rows, self.down).saturating_add(last(columns, self.across)) < self.data.len()
    }
}

/// What happens to a sum once it has all its terms.
#[derive(Clone, Copy)]
pub(crate) struct Finish<'a, T> {
    /// Added first. Its columns are adjacent.
    pub residual: Option<View<'a, T>>,
    /// The least and the greatest result, for float32.
    pub bounds: Option<[f32; 2]>,
    /// Changes runs of results, last of all. Only a product with a packed right factor calls it.
    pub then: Option<Then<'a, T>>,
}

pub(crate) type Then<'a, T> = &'a (dyn Fn(&mut [T]) + Sync);

impl<T: Factor> Finish<'_, T> {
    pub(crate) const NONE: Self = Self { residual: None, bounds: None, then: None };

    pub(crate) fn from(self, row: usize, column: usize) -> Self {
        Self { residual: self.residual.map(|view| view.from(row, column)), ..self }
    }

    #[inline]
    pub(crate) fn apply(&self, sum: T, row: usize, column: usize) -> T {
        let sum = self.residual.map_or(sum, |view| sum.plus(view.get(row, column)));
        self.bounds.map_or(sum, |bounds| sum.clamped(bounds))
    }
}

/// `start + left * right`, over `depth` terms.
pub(crate) struct Block<'a, T> {
    pub left: View<'a, T>,
    /// Row `k` of panel `p` is the [`PANEL`] elements from `p * panel_step + k * right_step`.
    pub right: &'a [T],
    pub right_step: usize,
    pub panel_step: usize,
    pub depth: usize,
    /// Its columns are adjacent or all the same. With none, the sums go on from what the output holds.
    pub start: Option<View<'a, T>>,
    pub finish: Finish<'a, T>,
    /// What the next block will read from slow memory.
    pub ahead: &'a [T],
}

impl<T: Factor> Block<'_, T> {
    /// The one bounds check for all the tiles of a block.
    pub(crate) fn assert_covers(&self, rows: usize, columns: usize) {
        let last_column = self.right.get(PANEL - 1..).unwrap_or_default();
        let panels = View { data: last_column, down: self.right_step, across: self.panel_step };
        assert!(
            self.left.covers(rows, self.depth)
                && panels.covers(self.depth, columns.div_ceil(PANEL))
                && self.start.is_none_or(|view| view.across <= 1 && view.covers(rows, columns))
                && self.finish.residual.is_none_or(|view| view.across == 1 && view.covers(rows, columns))
        );
    }
}

/// A type that products are computed in.
pub(crate) trait Factor: Number {
    fn multiply(block: &Block<'_, Self>, out: Grid<'_, Self>) {
        multiply_plainly(block, out);
    }

    fn dot(a: &[Self], b: &[Self]) -> Self {
        dot_plainly(a, b)
    }

    fn clamped(self, _bounds: [f32; 2]) -> Self {
        self
    }
}

impl Factor for i64 {}
impl Factor for f64 {}
impl Factor for Complex<f32> {}
impl Factor for Complex<f64> {}

impl Factor for f32 {
    fn multiply(block: &Block<'_, f32>, out: Grid<'_, f32>) {
        match wide() {
            Some(isa) => multiply_tiles(isa, block, out),
            None => multiply_plainly(block, out),
        }
    }

    fn dot(a: &[f32], b: &[f32]) -> f32 {
        let Some(isa) = wide() else { return dot_plainly(a, b) };
        isa.run(
            #[inline(always)]
            |isa| {
                let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<32>(), b.as_chunks::<32>());
                let mut sums = [isa.splat(0.0); 4];
                for (&a, &b) in a.iter().zip(b) {
                    let (a, b): ([_; 4], [_; 4]) = (bytemuck::cast(a), bytemuck::cast(b));
                    for i in 0..4 {
                        sums[i] = isa.fused(a[i], b[i], sums[i]);
                    }
                }
                let lanes: [f32; 8] = bytemuck::cast(isa.add(isa.add(sums[0], sums[1]), isa.add(sums[2], sums[3])));
                lanes.iter().sum::<f32>() + dot_plainly(a_rest, b_rest)
            },
        )
    }

    #[inline(always)]
    fn clamped(self, [low, high]: [f32; 2]) -> f32 {
        self.greater(low).lesser(high)
    }
}

fn dot_plainly<T: Number>(a: &[T], b: &[T]) -> T {
    a.iter().zip(b).fold(T::ZERO, |sum, (&a, &b)| sum.plus(a.times(b)))
}

/// One row of a panel at a time, which a microcontroller's registers hold.
fn multiply_plainly<T: Factor>(block: &Block<'_, T>, mut out: Grid<'_, T>) {
    for row in 0..out.rows() {
        for (panel, targets) in out.row(row).chunks_mut(PANEL).enumerate() {
            let mut starts = [T::ZERO; PANEL];
            for (i, (start, &target)) in starts.iter_mut().zip(&*targets).enumerate() {
                *start = block.start.map_or(target, |view| view.get(row, panel * PANEL + i));
            }
            let sums = add_terms(block, row, panel, starts);
            for (i, (target, &sum)) in targets.iter_mut().zip(&sums).enumerate() {
                *target = block.finish.apply(sum, row, panel * PANEL + i);
            }
        }
    }
}

/// Out of line, so that the sums are not indexed by a variable and can stay in registers.
#[inline(never)]
fn add_terms<T: Factor>(block: &Block<'_, T>, row: usize, panel: usize, starts: [T; PANEL]) -> [T; PANEL] {
    let mut sums = starts;
    for k in 0..block.depth {
        let factor = block.left.get(row, k);
        let terms = &block.right[panel * block.panel_step + k * block.right_step..][..PANEL];
        for i in 0..PANEL {
            sums[i] = sums[i].plus(factor.times(terms[i]));
        }
    }
    sums
}
