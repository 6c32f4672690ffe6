//! Loop nests in the form that kernels take them.

use rushlight_runtime::MAX_RANK;
use rushlight_runtime::internal::Step;

use crate::compiler::{Mirror, fields};

/// Each dim may be split in two by repeating, and each element into words.
pub const MAX_STEPS: usize = 2 * MAX_RANK + 1;

/// Divides by multiplying and shifting, exactly for dividends whose top bit is clear.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Divisor {
    pub value: usize,
    wide_magic: u64,
    narrow_magic: u32,
    shift: u32,
}

impl Mirror for Divisor {
    fields!(value, wide_magic, narrow_magic, shift);
}

impl Divisor {
    pub const ONE: Self = Self::new(1);

    /// Nothing is divided by a size of zero, so it needs no constants of its own.
    pub const fn new(value: usize) -> Self {
        let divisor = if value == 0 { 1 } else { value as u128 };
        let shift = divisor.next_power_of_two().ilog2();
        let wide_magic = (1u128 << (63 + shift)).div_ceil(divisor) as u64;
        let narrow_magic = if shift < 32 { wide_magic.div_ceil(1 << 32) as u32 } else { 0 };
        Self { value, wide_magic, narrow_magic, shift }
    }
}

/// Nested loops, outermost first, with as few steps as visit the same offsets.
#[derive(Default)]
pub struct Nest(heapless::Vec<Step, MAX_STEPS>);

impl Nest {
    /// `steps`, with strides in bytes rather than in elements of `size` bytes.
    pub fn in_bytes(steps: impl IntoIterator<Item = Step>, size: usize) -> Self {
        steps.into_iter().map(|step| Step { stride: step.stride * size, ..step }).collect()
    }

    /// The same, with an innermost loop over each element's bytes.
    pub fn over_bytes(steps: impl IntoIterator<Item = Step>, size: usize) -> Self {
        let mut nest = Self::in_bytes(steps, size);
        nest.push(Step { size, stride: 1 });
        nest
    }

    pub fn steps(&self) -> &[Step] {
        &self.0
    }

    /// All the strides, or-ed together.
    pub fn stride_bits(&self) -> usize {
        self.0.iter().fold(0, |bits, step| bits | step.stride)
    }

    /// The same, but with the length of the contiguous rows in place of their stride.
    pub fn row_bits(&self) -> usize {
        match self.0.split_last() {
            Some((row, outer)) if row.stride == 1 => outer.iter().fold(row.size, |bits, step| bits | step.stride),
            _ => 1,
        }
    }

    /// Counts in words of `width` bytes, which must divide the [`row_bits`](Self::row_bits) or `stride_bits`.
    pub fn in_words(&self, width: usize) -> Self {
        let convert = |&Step { size, stride }| match stride {
            1 => Step { size: size / width, stride },
            _ => Step { size, stride: stride / width },
        };
        self.0.iter().map(convert).collect()
    }

    fn push(&mut self, step: Step) {
        match self.0.last_mut() {
            _ if step.size == 1 => {}
            Some(last) if last.stride == step.size * step.stride => {
                *last = Step { size: last.size * step.size, ..step }
            }
            // `MAX_STEPS` leaves room.
            _ => drop(self.0.push(step)),
        }
    }
}

impl FromIterator<Step> for Nest {
    fn from_iter<I: IntoIterator<Item = Step>>(steps: I) -> Self {
        let mut nest = Self::default();
        steps.into_iter().for_each(|step| nest.push(step));
        nest
    }
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Dim {
    size: Divisor,
    stride: usize,
}

impl Mirror for Dim {
    fields!(size, stride);
}

/// Maps a position in a nest of loops to an offset in memory.
#[repr(C)]
pub struct DeviceWalk<const CAPACITY: usize = MAX_RANK> {
    rank: usize,
    dims: [Dim; CAPACITY],
}

impl<const CAPACITY: usize> Mirror for DeviceWalk<CAPACITY> {
    fields!(rank, dims);
}

impl<const CAPACITY: usize> DeviceWalk<CAPACITY> {
    pub fn new(steps: &[Step]) -> Self {
        let mut dims = [Dim { size: Divisor::ONE, stride: 0 }; CAPACITY];
        for (dim, step) in dims.iter_mut().zip(steps.iter().rev()) {
            *dim = Dim { size: Divisor::new(step.size), stride: step.stride };
        }
        Self { rank: steps.len().clamp(1, CAPACITY), dims }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[cfg_attr(not(target_pointer_width = "64"), ignore = "CUDA needs a 64-bit host")]
    fn divisors_are_exact_up_to_the_top_bit() {
        let near_powers = (1..63).flat_map(|bit| [(1u64 << bit) - 1, 1 << bit, (1 << bit) + 1]);
        for value in (1..2000).chain(near_powers).chain([u64::MAX >> 1]) {
            let divisor = Divisor::new(value as usize);
            let hardest =
                |top: u64| [0, (value - 1).min(top), (top / value * value).saturating_sub(1), top / value * value, top];
            for n in hardest(u64::MAX >> 1) {
                let quotient = (u128::from(2 * n) * u128::from(divisor.wide_magic)) >> 64 >> divisor.shift;
                assert_eq!(quotient as u64, n / value, "{n} / {value}");
            }
            for n in hardest(u64::from(u32::MAX >> 1)) {
                let quotient = (2 * n * u64::from(divisor.narrow_magic)) >> 32 >> (divisor.shift % 32);
                assert_eq!(quotient, n / value, "{n} / {value} in 32 bits");
            }
        }
    }
}
