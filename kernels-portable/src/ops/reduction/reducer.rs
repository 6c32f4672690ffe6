//! What a reduction supplies: two loops, one for each direction that slices may lie in.

use bytemuck::Pod;

use super::lanes::LANES;
use crate::cast::{elements, elements_mut};

/// Turns the `T`s of a slice into a state `S`.
pub(crate) trait Reducer<T, S> {
    /// The state of an empty slice.
    fn identity() -> S;
    fn merge(earlier: S, later: S) -> S;
    /// Takes in pieces that are each dense, and `stride` apart.
    fn fold_rows(states: &mut [S], pieces: Pieces<'_, T>);
    /// Takes in pieces that lie side by side, with `stride` between the elements of each. The data goes on to a whole
    /// number of [`LANES`], with arbitrary values.
    fn fold_columns(states: &mut [S], pieces: Pieces<'_, T>);
}

/// The next `len` elements of each of several slices, from `position` in them on.
#[derive(Clone, Copy)]
pub(crate) struct Pieces<'a, T> {
    pub(crate) data: &'a [T],
    pub(crate) stride: usize,
    pub(crate) len: usize,
    pub(crate) position: usize,
}

impl<'a, T: Copy> Pieces<'a, T> {
    #[inline(always)]
    pub(super) fn row(&self, row: usize) -> &'a [T] {
        &self.data[row * self.stride..][..self.len]
    }

    #[inline(always)]
    pub(super) fn lanes(&self, row: usize, column: usize) -> &'a [T] {
        &self.data[row * self.stride + column..][..LANES]
    }

    /// For each of the [`LANES`] columns from `column` on, `step(lane, accumulator, x)` folded over its elements.
    #[inline(always)]
    pub(super) fn fold_down(&self, column: usize, identity: T, step: impl Fn(usize, T, T) -> T) -> [T; LANES] {
        let mut lanes = [identity; LANES];
        for row in 0..self.len {
            let row = self.lanes(row, column);
            for i in 0..LANES {
                lanes[i] = step(i, lanes[i], row[i]);
            }
        }
        lanes
    }
}

pub(super) type LargestState = [u64; 3];

/// A [`Reducer`] on the bytes of its values and states, so that the driver is compiled once.
pub(crate) struct AnyReducer {
    pub(super) state_size: usize,
    pub(super) reset: fn(&mut [u8]),
    /// Merges the later states into the first.
    pub(super) merge: fn(&mut [u8], &[u8]),
    pub(super) fold_rows: fn(&mut [u8], &Pieces<'_, u8>),
    pub(super) fold_columns: fn(&mut [u8], &Pieces<'_, u8>),
}

impl AnyReducer {
    pub(crate) const fn of<T: Pod, S: Pod, R: Reducer<T, S>>() -> Self {
        fn typed<'a, T: Pod>(&Pieces { data, stride, len, position }: &Pieces<'a, u8>) -> Pieces<'a, T> {
            Pieces { data: elements(data), stride, len, position }
        }
        assert!(size_of::<S>() <= size_of::<LargestState>());
        Self {
            state_size: size_of::<S>(),
            reset: |states| elements_mut(states).fill(R::identity()),
            merge: |first, later| {
                if let [first] = elements_mut(first) {
                    *first = elements(later).iter().copied().fold(*first, R::merge);
                }
            },
            fold_rows: |states, pieces| R::fold_rows(elements_mut(states), typed(pieces)),
            fold_columns: |states, pieces| R::fold_columns(elements_mut(states), typed(pieces)),
        }
    }
}
