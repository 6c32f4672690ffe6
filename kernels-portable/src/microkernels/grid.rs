//! A mutable matrix that can be cut by columns as well as by rows, which a slice cannot.

use core::marker::PhantomData;
use core::ops::Range;

/// Exclusive access to `rows` runs of `columns` elements, which start `stride >= columns` apart.
pub(crate) struct Grid<'a, T> {
    first: *mut T,
    rows: usize,
    columns: usize,
    stride: usize,
    borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: a grid is a set of `&mut [T]`.
unsafe impl<T: Send> Send for Grid<'_, T> {}

impl<'a, T> Grid<'a, T> {
    /// The whole rows of `columns` elements in `data`.
    pub(crate) fn new(data: &'a mut [T], columns: usize) -> Self {
        let rows = data.len().checked_div(columns).unwrap_or(0);
        Self { first: data.as_mut_ptr(), rows, columns, stride: columns, borrow: PhantomData }
    }

    #[inline(always)]
    pub(crate) fn rows(&self) -> usize {
        self.rows
    }

    #[inline(always)]
    pub(crate) fn columns(&self) -> usize {
        self.columns
    }

    #[inline(always)]
    pub(crate) fn row(&mut self, row: usize) -> &mut [T] {
        assert!(row < self.rows);
        // SAFETY: this is one of the grid's runs, and the grid stays borrowed.
        unsafe { core::slice::from_raw_parts_mut(self.first.wrapping_add(row * self.stride), self.columns) }
    }

    /// The same elements, as one row if the rows adjoin.
    pub(crate) fn flattened(self) -> Self {
        if self.stride != self.columns || self.rows == 0 {
            return self;
        }
        let len = self.rows * self.columns;
        Self { rows: 1, columns: len, stride: len, ..self }
    }

    #[inline(always)]
    pub(crate) fn reborrow(&mut self) -> Grid<'_, T> {
        Grid { ..*self }
    }

    /// Lends as much of these rows and columns as there is.
    #[inline(always)]
    pub(crate) fn part(&mut self, rows: Range<usize>, columns: Range<usize>) -> Grid<'_, T> {
        // SAFETY: the grid stays borrowed while the part lives.
        unsafe { self.alias(rows, columns) }
    }

    /// Cuts the grid into blocks, in row-major order, each with its first row and column.
    pub(crate) fn blocks(self, height: usize, width: usize) -> impl Iterator<Item = ([usize; 2], Self)> {
        let (height, width) = (height.max(1), width.max(1));
        let blocks_per_row = self.columns.div_ceil(width);
        (0..self.rows.div_ceil(height) * blocks_per_row).map(move |index| {
            let (row, column) = (index / blocks_per_row * height, index % blocks_per_row * width);
            // SAFETY: the grid is consumed, each index comes once, and no two blocks overlap.
            let block = unsafe { self.alias(row..row.saturating_add(height), column..column.saturating_add(width)) };
            ([row, column], block)
        })
    }

    /// The first element, and the distance between rows.
    #[inline(always)]
    pub(super) fn raw(&mut self) -> (*mut T, usize) {
        (self.first, self.stride)
    }

    /// # Safety
    /// Nothing else may reach these elements while the result is in use.
    #[inline(always)]
    unsafe fn alias(&self, rows: Range<usize>, columns: Range<usize>) -> Self {
        Self {
            first: self.first.wrapping_add(rows.start.wrapping_mul(self.stride)).wrapping_add(columns.start),
            rows: if columns.start < self.columns { rows.end.min(self.rows).saturating_sub(rows.start) } else { 0 },
            columns: columns.end.min(self.columns).saturating_sub(columns.start),
            ..*self
        }
    }
}
