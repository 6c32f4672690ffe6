//! Nested loops over several tensors at once.

use std::array;
use std::cmp::Reverse;

use rushlight_runtime::MAX_RANK;
use rushlight_runtime::internal::Walk;
pub use rushlight_runtime::internal::ops::Loop;

use super::walk::Divisor;
use crate::compiler::{Mirror, fields};

/// Each dim of a tensor, one of them split in two, and the words of an element.
pub const MAX_LOOPS: usize = MAX_RANK + 2;

const MOST_UNROLLED: usize = 5;

/// Outermost first, with as few loops as visit the same offsets.
#[derive(Clone, Default)]
pub struct Loops<const N: usize>(heapless::Vec<Loop<N>, MAX_LOOPS>);

impl<const N: usize> FromIterator<Loop<N>> for Loops<N> {
    fn from_iter<I: IntoIterator<Item = Loop<N>>>(loops: I) -> Self {
        let mut merged = Self::default();
        for inner in loops.into_iter().filter(|each| each.size != 1) {
            match merged.0.last_mut() {
                Some(outer) if outer.strides == inner.advanced([0; N], inner.size) => {
                    *outer = Loop { size: outer.size.wrapping_mul(inner.size), ..inner };
                }
                // `MAX_LOOPS` leaves room.
                _ => drop(merged.0.push(inner)),
            }
        }
        merged
    }
}

impl<const N: usize> Loops<N> {
    /// From each loop's size and strides. The tensors that are left out have strides of 0.
    pub fn of<const M: usize>(loops: impl IntoIterator<Item = (usize, [usize; M])>) -> Self {
        let padded = |strides: [usize; M]| array::from_fn(|tensor| strides.get(tensor).copied().unwrap_or(0));
        loops.into_iter().map(|(size, strides)| Loop { size, strides: padded(strides) }).collect()
    }

    /// Over `shape`, given each tensor's strides.
    pub fn over(shape: &[usize], strides: &[impl AsRef<[usize]>]) -> Self {
        let stride = |tensor: usize, dim| strides.get(tensor).and_then(|all| all.as_ref().get(dim).copied());
        let each = |(dim, &size)| Loop { size, strides: array::from_fn(|tensor| stride(tensor, dim).unwrap_or(0)) };
        shape.iter().enumerate().map(each).collect()
    }

    /// Over a dense tensor, and the one that `walk` visits.
    pub fn beside(walk: &Walk) -> Self {
        let steps = walk.steps();
        let dense = |after: usize| steps.iter().skip(after + 1).map(|step| step.size).product();
        Self::of(steps.iter().enumerate().map(|(at, step)| (step.size, [dense(at), step.stride])))
    }

    /// The same visits in the memory order of the first tensor.
    pub fn in_memory_order(mut self) -> Self {
        self.0.sort_unstable_by_key(|each| Reverse(each.strides[0]));
        self.iter().collect()
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Loop<N>> + ExactSizeIterator + Clone {
        self.0.iter().copied()
    }

    pub fn count(&self) -> usize {
        self.iter().fold(1, |count, each| count.saturating_mul(each.size))
    }

    /// The loops but the innermost, and that one.
    pub fn split_inner(&self) -> (Self, Loop<N>) {
        let mut outer = self.clone();
        let inner = outer.0.pop().unwrap_or_default();
        (outer, inner)
    }

    /// With `inner` inside the others.
    pub fn around(&self, inner: Loop<N>) -> Self {
        self.iter().chain([inner]).collect()
    }

    /// One tensor's strides, or-ed together.
    pub fn stride_bits(&self, tensor: usize) -> usize {
        self.iter().fold(0, |bits, each| bits | each.strides[tensor])
    }

    /// The `RANK` for `Loops::of_rank`.
    pub fn unrolled_rank(&self) -> usize {
        let reach =
            |each: Loop<N>| each.strides.map(|stride| (stride as isize).unsigned_abs().saturating_mul(each.size));
        let span = self.iter().map(|each| reach(each).into_iter().max().unwrap_or(0)).fold(0, usize::saturating_add);
        if self.0.len() <= MOST_UNROLLED && i32::try_from(span.max(self.count())).is_ok() {
            self.0.len().max(1)
        } else {
            0
        }
    }

    pub fn to_device<const CAPACITY: usize>(&self) -> DeviceLoops<N, CAPACITY> {
        let mut loops = [DeviceLoop { size: Divisor::ONE, strides: [0; N] }; CAPACITY];
        for (slot, Loop { size, strides }) in loops.iter_mut().zip(self.iter().rev()) {
            *slot = DeviceLoop { size: Divisor::new(size), strides };
        }
        DeviceLoops { count: self.count(), rank: self.0.len().clamp(1, CAPACITY), loops }
    }
}

impl From<&Walk> for Loops<1> {
    fn from(walk: &Walk) -> Self {
        Self::of(walk.steps().iter().map(|step| (step.size, [step.stride])))
    }
}

#[derive(Clone, Copy)]
#[repr(C)]
struct DeviceLoop<const N: usize> {
    size: Divisor,
    strides: [usize; N],
}

impl<const N: usize> Mirror for DeviceLoop<N> {
    fields!(size, strides);
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct DeviceLoops<const N: usize, const CAPACITY: usize = MAX_LOOPS> {
    pub count: usize,
    rank: usize,
    loops: [DeviceLoop<N>; CAPACITY],
}

impl<const N: usize, const CAPACITY: usize> Mirror for DeviceLoops<N, CAPACITY> {
    fields!(count, rank, loops);
}
