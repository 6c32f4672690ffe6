//! Working memory that the caller lends to kernels.

use bytemuck::Pod;

use crate::fault::Fault;
use crate::internal::prelude::*;
use crate::{Error, ErrorKind, Result};

/// The bytes of scratch that a call needs. Either amount works at any address.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct ScratchSize {
    minimum: usize,
    preferred: usize,
}

impl ScratchSize {
    /// No scratch.
    pub const NONE: Self = Self::exactly(0);

    /// A need that `minimum` bytes meet, and `preferred` bytes meet at full speed.
    pub const fn new(minimum: usize, preferred: usize) -> Self {
        Self { minimum, preferred: if preferred > minimum { preferred } else { minimum } }
    }

    /// A need that gains nothing from more than `bytes`.
    pub const fn exactly(bytes: usize) -> Self {
        Self::new(bytes, bytes)
    }

    /// The least that works.
    pub const fn minimum(self) -> usize {
        self.minimum
    }

    /// The least that runs at full speed.
    pub const fn preferred(self) -> usize {
        self.preferred
    }

    /// Enough for either of two calls.
    #[must_use]
    pub fn max(self, other: Self) -> Self {
        Self::new(self.minimum.max(other.minimum), self.preferred.max(other.preferred))
    }
}

pub(crate) fn too_little_scratch(needed: usize, given: usize) -> Error {
    Fault::new(&(ErrorKind::Memory, "needs {} bytes of scratch, but has {}")).with(needed).and(given)
}

/// Scratch that a kernel carves into typed slices. They hold whatever the last kernel left there.
pub struct Scratch<'a>(&'a mut [u8]);

impl<'a> Scratch<'a> {
    /// Scratch over `bytes`.
    #[inline]
    pub fn new(bytes: &'a mut [u8]) -> Self {
        Self(bytes)
    }

    /// The bytes that [`take`](Self::take) may use up for `count` items, with the padding that aligns them.
    pub const fn bytes_for<T>(count: usize) -> usize {
        if count == 0 { 0 } else { count.saturating_mul(size_of::<T>()).saturating_add(align_of::<T>() - 1) }
    }

    /// The bytes left.
    #[inline]
    pub fn remaining(&self) -> usize {
        self.0.len()
    }

    /// The most items that [`take`](Self::take) can still give.
    pub fn room_for<T>(&self) -> usize {
        self.0.len().saturating_sub(self.padding(align_of::<T>())) / size_of::<T>()
    }

    /// Carves off `count` items.
    pub fn take<T: Pod>(&mut self, count: usize) -> Result<&'a mut [T]> {
        if count == 0 {
            return Ok(&mut []);
        }
        let bytes = self.take_aligned(count.saturating_mul(size_of::<T>()), align_of::<T>())?;
        Ok(bytemuck::try_cast_slice_mut(bytes).debug_unwrap())
    }

    /// Carves off `len` bytes at a multiple of `alignment`, a power of two.
    pub fn take_aligned(&mut self, len: usize, alignment: usize) -> Result<&'a mut [u8]> {
        let needed = len.saturating_add(self.padding(alignment));
        let given = self.0.len();
        self.try_take_aligned(len, alignment).ok_or_else(|| too_little_scratch(needed, given))
    }

    #[inline]
    pub(crate) fn try_take_aligned(&mut self, len: usize, alignment: usize) -> Option<&'a mut [u8]> {
        let padding = self.padding(alignment);
        self.0.split_off_mut(..len.saturating_add(padding))?.get_mut(padding..)
    }

    /// Lends out all that is left, to be carved again afterwards.
    #[inline]
    pub fn reborrow(&mut self) -> Scratch<'_> {
        Scratch(self.0)
    }

    /// All that is left.
    #[inline]
    pub fn into_bytes(self) -> &'a mut [u8] {
        self.0
    }

    /// Shares what is left equally among `workers`.
    pub fn split(self, workers: usize) -> impl Iterator<Item = Scratch<'a>> + Send {
        let share = self.0.len() / workers.max(1);
        let mut rest = self.0;
        (0..workers.max(1)).map(move |_| Scratch(rest.split_off_mut(..share).debug_unwrap()))
    }

    fn padding(&self, alignment: usize) -> usize {
        self.0.as_ptr().addr().wrapping_neg() & (alignment - 1)
    }
}
