//! A list with an item for each dim.

use core::fmt;
use core::ops::{Deref, DerefMut};

use crate::ErrorKind::InvalidArgument;
use crate::fault::Fault;
use crate::{Error, Result};

/// The most dims that a tensor can have.
pub const MAX_RANK: usize = 16;

/// A tensor's sizes.
pub type Shape = Dims<usize>;

/// Up to [`MAX_RANK`] items, inline. Unlike a `heapless::Vec` it is `Copy`, and building one never panics.
#[derive(Clone, Copy, Default)]
pub struct Dims<T> {
    len: usize,
    items: [T; MAX_RANK],
}

pub(super) fn too_many_dims(rank: usize) -> Error {
    Fault::new(&(InvalidArgument, "a tensor would have {} dims, past the limit of {}")).with(rank).and(MAX_RANK)
}

impl Shape {
    pub(super) const EMPTY: Self = Self { len: 0, items: [0; MAX_RANK] };
}

impl<T: Copy + Default> Dims<T> {
    /// An empty list.
    #[inline]
    pub fn new() -> Self {
        Self::default()
    }

    /// A copy of `items`.
    #[inline]
    pub fn from_slice(items: &[T]) -> Result<Self> {
        if items.len() > MAX_RANK {
            return Err(too_many_dims(items.len()));
        }
        Ok(items.iter().copied().collect())
    }

    /// Replaces the list, where it lies, with the first [`MAX_RANK`] of `items`.
    #[inline]
    pub fn refill(&mut self, items: impl IntoIterator<Item = T>) {
        let mut len = 0;
        // The items drive the loop. A loop over the slots is unrolled around a filter's own, which stalls LLVM.
        items.into_iter().try_for_each(|item| {
            *self.items.get_mut(len)? = item;
            len += 1;
            Some(())
        });
        self.len = len;
    }

    /// Appends `item`.
    #[inline]
    pub fn push(&mut self, item: T) -> Result<()> {
        *self.items.get_mut(self.len).ok_or_else(|| too_many_dims(MAX_RANK + 1))? = item;
        self.len += 1;
        Ok(())
    }

    /// This list with `item` in place of the one at `dim`, if there is one: a 0-d tensor's dim 0 is not in its shape.
    #[inline]
    #[must_use]
    pub fn replaced(mut self, dim: usize, item: T) -> Self {
        if let Some(slot) = self.get_mut(dim) {
            *slot = item;
        }
        self
    }

    /// This list without the item at `dim`, if there is one.
    #[must_use]
    pub fn removed(&self, dim: usize) -> Self {
        self.iter().enumerate().filter(|&(i, _)| i != dim).map(|(_, &item)| item).collect()
    }

    /// This list with `item` before the one at `dim`, or at the end.
    pub fn inserted(mut self, dim: usize, item: T) -> Result<Self> {
        self.push(item)?;
        let mut carried = item;
        self.iter_mut().skip(dim).for_each(|slot| core::mem::swap(slot, &mut carried));
        Ok(self)
    }
}

/// Takes the first [`MAX_RANK`] items. Where there may be more, use [`Dims::from_slice`] or [`Dims::push`].
impl<T: Copy + Default> FromIterator<T> for Dims<T> {
    #[inline]
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let mut dims = Self::default();
        dims.refill(items);
        dims
    }
}

impl<T> Deref for Dims<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        &self.items[..self.len.min(MAX_RANK)]
    }
}

impl<T> DerefMut for Dims<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.items[..self.len.min(MAX_RANK)]
    }
}

impl<T: PartialEq> PartialEq for Dims<T> {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl<T: Eq> Eq for Dims<T> {}

impl<T: fmt::Debug> fmt::Debug for Dims<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}
