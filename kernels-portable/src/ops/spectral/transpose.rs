//! Moving lines between a tensor, where each has its own place, and vectors that hold a number from each.

use bytemuck::{cast_slice, cast_slice_mut};

use super::lanes::{MAX_LANES, Precision};
use crate::simd::{Isa, prefetch, with_isa};

pub(super) const TILE: usize = 8;

/// Where some lines lie in a tensor. Everything counts real numbers. A line may come more than once.
pub(super) struct Places {
    pub starts: [usize; MAX_LANES],
    /// The real numbers in an element: 1 or 2.
    pub width: usize,
    /// The distance between a line's elements.
    pub stride: usize,
}

impl Places {
    /// Whether lines of `len` real numbers can be moved in square tiles.
    fn are_tiled<P: Precision>(&self, len: usize) -> bool {
        P::LANES == TILE && self.stride == self.width && len >= TILE
    }

    /// How far on the next lines are likely to be, in bytes. Lines are too short for the processor to foresee that.
    fn next_bytes<P>(&self) -> usize {
        self.starts.get(1).map_or(0, |second| second.wrapping_sub(self.starts[0]).wrapping_mul(TILE * size_of::<P>()))
    }

    pub(super) fn load<P: Precision>(&self, data: &[P], vectors: &mut [P::Vector]) {
        let len = vectors.len();
        if self.are_tiled::<P>(len) {
            let data = cast_slice::<_, u32>(data);
            let vectors = cast_slice_mut::<_, [u32; TILE]>(vectors);
            let lines: [_; TILE] = core::array::from_fn(|lane| &data[self.starts[lane]..][..len]);
            let next = self.next_bytes::<P>();
            return with_isa!(isa => for first in tiles(len) {
                let mut tile = [[0; TILE]; TILE];
                for (row, line) in tile.iter_mut().zip(lines) {
                    prefetch(&line[first..], next);
                    row.copy_from_slice(&line[first..][..TILE]);
                }
                vectors[first..][..TILE].copy_from_slice(&isa.transpose(tile));
            });
        }
        for (element, parts) in vectors.chunks_exact_mut(self.width).enumerate() {
            for (part, vector) in parts.iter_mut().enumerate() {
                let data = &data[element * self.stride + part..];
                vector.as_mut().iter_mut().zip(self.starts).for_each(|(number, start)| *number = data[start]);
            }
        }
    }

    pub(super) fn store<P: Precision>(&self, vectors: &[P::Vector], data: &mut [P]) {
        let len = vectors.len();
        if self.are_tiled::<P>(len) {
            let data = cast_slice_mut::<_, u32>(data);
            let vectors = cast_slice::<_, [u32; TILE]>(vectors);
            let next = self.next_bytes::<P>();
            return with_isa!(isa => for first in tiles(len) {
                let Some(&tile) = vectors[first..].first_chunk::<TILE>() else { return };
                for (row, start) in isa.transpose(tile).iter().zip(self.starts) {
                    let target = &mut data[start + first..][..TILE];
                    prefetch(target, next);
                    target.copy_from_slice(row);
                }
            });
        }
        for (element, parts) in vectors.chunks_exact(self.width).enumerate() {
            for (part, vector) in parts.iter().enumerate() {
                let data = &mut data[element * self.stride + part..];
                vector.as_ref().iter().zip(self.starts).for_each(|(&number, start)| data[start] = number);
            }
        }
    }
}

/// Where each tile starts. The last steps back to overlap the one before.
#[inline(always)]
pub(super) fn tiles(len: usize) -> impl Iterator<Item = usize> {
    (0..len.div_ceil(TILE)).map(move |tile| (tile * TILE).min(len - TILE))
}
