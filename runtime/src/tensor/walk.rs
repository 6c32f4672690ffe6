//! Visiting elements in an order other than the one they lie in.

use super::{Dims, MAX_RANK, Meta};
use crate::internal::prelude::*;

/// One dim of a [`Walk`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Step {
    /// How many positions there are.
    pub size: usize,
    /// The elements between neighbouring positions.
    pub stride: usize,
}

/// Nested loops over a tensor's elements, outermost first, with as few dims as visit the same offsets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Walk(Dims<Step>);

impl Walk {
    /// The walk over `steps`, of which there are at most [`MAX_RANK`].
    #[inline]
    pub fn new(steps: impl IntoIterator<Item = Step>) -> Self {
        let mut walk = Self::default();
        steps.into_iter().for_each(|step| walk.push(step));
        walk
    }

    /// The walk over `dims` of `meta`.
    pub fn over(meta: &Meta, dims: impl IntoIterator<Item = usize>) -> Self {
        let strides = meta.strides();
        Self::new(dims.into_iter().map(|dim| Step { size: meta.size(dim), stride: *strides.get(dim).unwrap_or(&1) }))
    }

    /// The walk over all of `meta` as if it lay in `dim_order`.
    pub(crate) fn in_order(meta: &Meta, dim_order: &[u8]) -> Self {
        Self::over(meta, dim_order.iter().map(|&dim| dim.into()))
    }

    /// The walk over all of `meta` in row-major order.
    pub fn logical(meta: &Meta) -> Self {
        Self::over(meta, 0..meta.rank())
    }

    /// Nests `step` inside the others.
    #[inline]
    pub fn push(&mut self, step: Step) {
        match self.0.last_mut() {
            _ if step.size == 1 => {}
            Some(last) if last.stride == step.size.wrapping_mul(step.stride) => {
                *last = Step { size: last.size.wrapping_mul(step.size), stride: step.stride };
            }
            // A walk has no more steps than its tensor has dims, so there is room.
            _ => drop(self.0.push(step)),
        }
    }

    /// The loops, none of size 1.
    #[inline]
    pub fn steps(&self) -> &[Step] {
        &self.0
    }

    /// How many elements it visits.
    #[inline]
    pub fn count(&self) -> usize {
        self.0.iter().map(|step| step.size).product()
    }

    /// The one stride between all the elements visited, if there is one; 1 for a single element.
    #[inline]
    pub fn stride(&self) -> Option<usize> {
        match *self.0 {
            [] => Some(1),
            [step] => Some(step.stride),
            _ => None,
        }
    }

    /// Whether it visits neighbours in memory, in order.
    #[inline]
    pub fn is_dense(&self) -> bool {
        self.stride() == Some(1)
    }

    /// The offset of the element visited `position`-th.
    #[inline]
    pub fn offset(&self, mut position: usize) -> usize {
        let Some((outermost, inner)) = self.0.split_first() else { return 0 };
        let mut offset = 0;
        for step in inner.iter().rev() {
            let size = step.size.max(1);
            offset += position % size * step.stride;
            position /= size;
        }
        offset + position * outermost.stride
    }

    /// The offsets of the elements in turn, with no division after the first.
    pub fn offsets(&self) -> Offsets<'_> {
        self.offsets_from(0)
    }

    /// [`offsets`](Self::offsets) from the element visited `position`-th.
    pub fn offsets_from(&self, position: usize) -> Offsets<'_> {
        let mut coordinates = [0; MAX_RANK];
        let mut rest = position;
        for (coordinate, step) in coordinates.iter_mut().zip(self.0.iter().rev()) {
            let size = step.size.max(1);
            (*coordinate, rest) = (rest % size, rest / size);
        }
        let left = self.count().saturating_sub(position);
        Offsets { steps: &self.0, coordinates, offset: self.offset(position), left }
    }
}

/// The iterator from [`Walk::offsets`].
#[derive(Clone)]
pub struct Offsets<'a> {
    steps: &'a [Step],
    /// Innermost first.
    coordinates: [usize; MAX_RANK],
    offset: usize,
    left: usize,
}

impl Iterator for Offsets<'_> {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        self.left = self.left.checked_sub(1)?;
        let current = self.offset;
        for (coordinate, step) in self.coordinates.iter_mut().zip(self.steps.iter().rev()) {
            if *coordinate + 1 < step.size {
                *coordinate += 1;
                self.offset += step.stride;
                break;
            }
            self.offset -= *coordinate * step.stride;
            *coordinate = 0;
        }
        Some(current)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left, Some(self.left))
    }
}

impl ExactSizeIterator for Offsets<'_> {}
