//! Turns positions in row-major order into coordinates, with no division per element.

use rushlight_runtime::MAX_RANK;
use rushlight_runtime::internal::prelude::*;

use super::positions::SPAN;
use crate::simd::{Isa, prefetch};

/// The rows of the output that are still to be written.
pub(super) struct Rows<'a> {
    /// A slice for each dim if the output is column-major. Otherwise the first holds it all.
    pieces: [&'a mut [i64]; MAX_RANK],
    shape: &'a [usize],
    column_major: bool,
    len: usize,
}

impl<'a> Rows<'a> {
    /// All the rows of `out`, for an input of `shape`.
    pub(super) fn new(mut out: &'a mut [i64], shape: &'a [usize], column_major: bool) -> Self {
        let len = out.len().checked_div(shape.len()).unwrap_or(0);
        let piece_len = if column_major { len } else { out.len() };
        let mut rows = Self { pieces: Default::default(), shape, column_major, len };
        rows.used().for_each(|piece| *piece = out.split_off_mut(..piece_len).debug_unwrap());
        rows
    }

    fn used(&mut self) -> impl Iterator<Item = &mut &'a mut [i64]> {
        self.pieces.iter_mut().take(if self.column_major { self.shape.len() } else { 1 })
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    /// Splits off the next `len` rows, or all that are left.
    pub(super) fn split_off(&mut self, len: usize) -> Self {
        let len = len.min(self.len);
        let piece_len = if self.column_major { len } else { len * self.shape.len() };
        self.len -= len;
        let mut front = Self { pieces: Default::default(), len, ..*self };
        for (front, piece) in front.used().zip(self.used()) {
            *front = piece.split_off_mut(..piece_len).debug_unwrap();
        }
        front
    }

    pub(super) fn fill(self, value: i64) {
        self.pieces.into_iter().for_each(|piece| piece.fill(value));
    }

    /// Starts loading the `n`-th row from here, so that memory is busy while bits are being listed.
    #[inline(always)]
    pub(super) fn prefetcher(&self) -> impl Fn(usize) {
        let first = &*self.pieces[0];
        let row_len = if self.column_major { 1 } else { self.shape.len() };
        move |n| prefetch(first, n * row_len * size_of::<i64>())
    }

    /// Writes a row for each element at `base + position`, while there is room. `positions` is used up.
    #[inline(always)]
    pub(super) fn push(&mut self, isa: impl Isa, base: usize, positions: &mut [u16]) {
        let len = positions.len().min(self.len);
        let rank = self.shape.len();
        let positions = &mut positions[..len];
        self.len -= len;
        if self.column_major || rank == 1 {
            let mut rest = base;
            for (dim, (column, &size)) in self.pieces.iter_mut().zip(self.shape).enumerate().rev() {
                let column = column.split_off_mut(..len).debug_unwrap();
                match dim {
                    0 => {
                        column.iter_mut().zip(&*positions).for_each(|(to, &carry)| *to = rest as i64 + i64::from(carry))
                    }
                    _ => Digit::new(&mut rest, size).split_all(positions, column.iter_mut()),
                }
            }
            return;
        }
        let out = self.pieces[0].split_off_mut(..len * rank).debug_unwrap();
        let has_narrow_lanes = isa.has_vectors() && self.shape.iter().all(|&size| i32::try_from(size).is_ok());
        match *self.shape {
            [a, b] if has_narrow_lanes => write_rows([a, b], base, positions, out),
            [a, b, c] if has_narrow_lanes => write_rows([a, b, c], base, positions, out),
            [a, b, c, d] if has_narrow_lanes => write_rows([a, b, c, d], base, positions, out),
            [a, b, c, d, e] if has_narrow_lanes => write_rows([a, b, c, d, e], base, positions, out),
            _ => {
                let mut rest = base;
                for (dim, &size) in self.shape.iter().enumerate().rev() {
                    let column = out.get_mut(dim..).unwrap_or_default().iter_mut().step_by(rank.max(1));
                    Digit::new(&mut rest, size).split_all(positions, column);
                }
            }
        }
    }
}

/// For dims that fit an `i32`.
#[inline(always)]
fn write_rows<const RANK: usize>(shape: [usize; RANK], mut base: usize, positions: &[u16], out: &mut [i64]) {
    let mut digits = [Digit::default(); RANK];
    for dim in (1..RANK).rev() {
        digits[dim] = Digit::new(&mut base, shape[dim]);
    }
    for (row, &position) in out.as_chunks_mut::<RANK>().0.iter_mut().zip(positions) {
        let mut addend = position.into();
        for dim in (1..RANK).rev() {
            let Digit { start, size, .. } = digits[dim];
            let carry = digits[dim].carry(addend);
            row[dim] = (start as u32 + addend - carry * size as u32).into();
            addend = carry;
        }
        row[0] = (base as u32 + addend).into();
    }
}

/// One coordinate of a batch's first element, to which numbers under [`SPAN`] are added.
#[derive(Clone, Copy, Default)]
struct Digit {
    start: i64,
    size: i64,
    /// A dim longer than `SPAN` wraps at most once, just as one of that size does if it starts at `bias`.
    bias: u32,
    /// `2^31 / size`, rounded up. It divides exactly, as dividends are under `2 * SPAN` and divisors at most `SPAN`.
    reciprocal: u32,
}

impl Digit {
    /// Takes the last digit, in base `size`, off `position`.
    #[inline(always)]
    fn new(position: &mut usize, size: usize) -> Self {
        let size = size.max(1);
        let start = *position % size;
        let divisor = size.min(SPAN);
        *position /= size;
        let bias = divisor.saturating_sub(size - start) as u32;
        Self { start: start as i64, size: size as i64, bias, reciprocal: (1_u32 << 31).div_ceil(divisor as u32) }
    }

    /// What adding `addend` carries into the next dim.
    #[inline(always)]
    fn carry(self, addend: u32) -> u32 {
        // The product in two halves, which keeps it within 32-bit lanes.
        let dividend = addend + self.bias;
        let high = self.reciprocal >> 16;
        let low = self.reciprocal & 0xffff;
        (dividend * high + ((dividend * low) >> 16)) >> 15
    }

    /// Writes the coordinate for each of `addends`, and leaves the carries in their place.
    #[inline(always)]
    fn split_all<'a>(self, addends: &mut [u16], coordinates: impl Iterator<Item = &'a mut i64>) {
        for (addend, coordinate) in addends.iter_mut().zip(coordinates) {
            let carry = self.carry((*addend).into());
            *coordinate = self.start + i64::from(*addend) - i64::from(carry) * self.size;
            *addend = carry as u16;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn carries_are_exact_on_both_sides_of_every_wrap() {
        for size in (1..SPAN + 3).chain([1 << 20, usize::MAX / 2]) {
            for start in [0, size - 1] {
                let digit = Digit::new(&mut { start }, size);
                // Rounding errors grow with the dividend, so the last wraps are the hardest.
                let wraps = (size - start..SPAN).step_by(size).rev().take(2);
                for addend in wraps.flat_map(|wrap| [wrap - 1, wrap]).chain([0, SPAN - 1]) {
                    assert_eq!(
                        digit.carry(addend as u32) as usize,
                        (start + addend) / size,
                        "{start} + {addend} in {size}"
                    );
                }
            }
        }
    }

    #[test]
    #[cfg(target_pointer_width = "64")]
    fn coordinates_may_be_past_32_bits() {
        use std::vec;

        use crate::simd::{Plain, with_isa};

        for (rows, columns) in [(3, 1 << 33), (1 << 33, 3), (1 << 30, i32::MAX as usize)] {
            let shape = [rows, columns];
            let base = (rows - 1) * columns - 1;
            let (last_row, last_column) = (rows as i64 - 1, columns as i64 - 1);
            let want = [last_row - 1, last_column, last_row, 1];
            let (mut plain, mut best) = (vec![0; 4], vec![0; 4]);
            Rows::new(&mut plain, &shape, false).push(Plain, base, &mut [0, 2]);
            with_isa!(isa => Rows::new(&mut best, &shape, false).push(isa, base, &mut [0, 2]));
            assert_eq!([plain, best], [want; 2]);
        }
    }
}
