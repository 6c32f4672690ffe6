//! Slices of one length, so that one bounds check serves a load from each.

use core::marker::PhantomData;

use super::Vector;

/// The most floats in a line.
pub(crate) const LONGEST_LINE: usize = 1024;

static ZEROS: [f32; LONGEST_LINE] = [0.0; LONGEST_LINE];

/// `ROWS` by `COLUMNS` lines of floats. They start as zeros.
pub(crate) struct Lines<'a, const ROWS: usize, const COLUMNS: usize> {
    /// Each points to `len` floats.
    starts: [[*const f32; COLUMNS]; ROWS],
    len: usize,
    borrow: PhantomData<&'a [f32]>,
}

impl<'a, const ROWS: usize, const COLUMNS: usize> Lines<'a, ROWS, COLUMNS> {
    #[inline(always)]
    pub(crate) fn new(len: usize) -> Self {
        Self { starts: [[ZEROS[..len].as_ptr(); COLUMNS]; ROWS], len, borrow: PhantomData }
    }

    /// Takes a row's lines from `values`, `step` apart from `first` on, with wrapping. Any that is not there is zeros.
    #[inline(always)]
    pub(crate) fn set_row(&mut self, row: usize, values: &'a [f32], mut first: usize, step: usize) {
        let end = (values.len() + 1).saturating_sub(self.len);
        for start in &mut self.starts[row] {
            *start = if first < end { values.as_ptr().wrapping_add(first) } else { ZEROS.as_ptr() };
            first = first.wrapping_add(step);
        }
    }

    /// Eight floats of a line, from `first` on.
    #[inline(always)]
    pub(crate) fn load(&self, row: usize, column: usize, first: usize) -> Vector {
        assert!(first < self.len.saturating_sub(7));
        // SAFETY: every line has `len` floats, so it has these.
        unsafe { self.starts[row][column].add(first).cast::<Vector>().read_unaligned() }
    }
}
