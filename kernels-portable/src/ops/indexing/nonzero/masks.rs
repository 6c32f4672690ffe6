//! Turns elements into bit masks, so that what follows is the same for every dtype.

use core::ops::BitAnd;

use bytemuck::{Pod, cast};
use rushlight_runtime::internal::Walk;
use rushlight_runtime::internal::ops::indexing::Nonzero;
use rushlight_runtime::{DType, Result};

#[cfg(x86_simd)]
use crate::microkernels::x86::avx512_nonzero;
use crate::simd::{AHEAD, Isa, LINE, prefetch, with_isa};
use crate::strided::Lines;

/// The input as words of 64 bits, one for each element in row-major order, set where it is not zero.
pub(super) struct Masks<'a> {
    bytes: &'a [u8],
    walk: &'a Walk,
    len: usize,
    dtype: DType,
    fill: fn(&Self, usize, &mut [u64]) -> usize,
}

impl<'a> Masks<'a> {
    pub(super) fn new<const D: u32>(plan: &'a Nonzero<'a>) -> Result<Self> {
        let dtype = plan.input.dtype();
        let fill = match_dtype!(D, dtype, T = {
            Bool | U8 | I8 => u8, I16 | U16 | F16 | BF16 => u16, I32 | F32 | Complex32 => u32, I64 | F64 | Complex64 => u64,
            Complex128 => u128,
        }, Ok(Self::fill_as::<{ size_of::<T>() }, T> as fn(&Self, _, &mut [u64]) -> _))?;
        Ok(Self { bytes: plan.input.bytes(), walk: &plan.walk, len: plan.input.numel(), dtype, fill })
    }

    pub(super) fn words(&self) -> usize {
        self.len.div_ceil(64)
    }

    /// Fills `words` with the masks from word `first` on, and returns how many bits they have set.
    pub(super) fn fill(&self, first: usize, words: &mut [u64]) -> usize {
        (self.fill)(self, first, words)
    }

    fn fill_as<const W: usize, T>(&self, first: usize, words: &mut [u64]) -> usize
    where
        T: Pod + BitAnd<Output = T> + PartialEq,
    {
        let magnitude: T = cast(magnitude_bits::<W>(self.dtype));
        let flag = move |element: [u8; W]| match element[..] {
            [byte] => byte,
            _ if cast::<_, T>(element) & magnitude == T::zeroed() => 0,
            _ => u8::MAX,
        };
        let elements = self.bytes.as_chunks::<W>().0;
        let groups = if self.walk.is_dense() { elements.as_chunks::<64>().0 } else { &[] };
        let groups = groups.get(first..).unwrap_or_default();
        let (whole, others) = words.split_at_mut(groups.len().min(words.len()));
        let first_other = first + whole.len();
        let ones = 0;
        #[cfg(x86_simd)]
        let (ones, whole) = match crate::simd::Avx512::detect().filter(|_| W <= 8) {
            Some(avx512) => {
                (ones + avx512_nonzero::masks(avx512, groups, magnitude_bits(self.dtype), whole), &mut [][..])
            }
            None => (ones, whole),
        };
        with_isa!(isa => {
            let (mut ones, flag) = (ones, flag);
            for (word, group) in whole.iter_mut().zip(groups) {
                (0..W).for_each(|line| prefetch(group, AHEAD + line * LINE));
                let mut flags = [0; 64];
                for (to, &element) in flags.iter_mut().zip(group) {
                    *to = flag(element);
                }
                *word = isa.nonzero_bits(&flags);
                ones += word.count_ones() as usize;
            }
            if !others.is_empty() {
                let lines = Lines::new(self.walk);
                for (word, start) in others.iter_mut().zip((first_other * 64..).step_by(64)) {
                    let mut flags = [0; 64];
                    let present = &mut flags[..self.len.saturating_sub(start).min(64)];
                    lines.read(start, present, |offset| elements.get(offset).map(|&element| flag(element)));
                    *word = isa.nonzero_bits(&flags);
                    ones += word.count_ones() as usize;
                }
            }
            ones
        })
    }
}

/// The bits of an element that make it non-zero: all but the signs of floats.
fn magnitude_bits<const W: usize>(dtype: DType) -> [u8; W] {
    // The size of a real number is a power of two.
    let last = dtype.real().size() - 1;
    let sign_byte = if cfg!(target_endian = "little") { last } else { 0 };
    let has_sign = dtype.real().is_float();
    core::array::from_fn(|byte| if has_sign && byte & last == sign_byte { 0x7f } else { 0xff })
}
