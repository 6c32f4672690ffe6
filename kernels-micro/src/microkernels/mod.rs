//! The inner loops of each instruction set, each behind a safe function that checks its bounds once.
//!
//! Sums wrap, so their order does not matter. Elementwise loops stop at the end of their shortest operand.

#[cfg(dsp)]
mod dsp;
#[cfg(helium)]
mod helium;
mod portable;

#[cfg(dsp)]
pub use dsp::Dsp;
#[cfg(helium)]
pub use helium::Helium;
pub use portable::Portable;

use crate::scale::{saturate, signed};
use crate::{Add, Dequantize, Quantize, Result};

/// An instruction set. A core that has one has those before it too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Isa {
    /// Plain Rust.
    Portable,
    /// The DSP extension of a Cortex-M4, M7 or M33.
    Dsp,
    /// The vector extension of a Cortex-M52, M55 or M85.
    Helium,
}

/// The rows of A that a GEMM takes together, and the columns and the steps along K of one block in packed B.
pub(crate) struct Tile {
    pub mr: usize,
    pub nr: usize,
    pub kr: usize,
}

impl Isa {
    /// The best that this build has.
    pub const BEST: Self = cfg_select! {
        helium => Self::Helium,
        dsp => Self::Dsp,
        _ => Self::Portable,
    };

    /// The channels that a depthwise micro-kernel takes together.
    #[inline(always)]
    pub const fn lanes(self) -> usize {
        if matches!(self, Self::Helium) { 8 } else { 4 }
    }

    #[inline(always)]
    pub(crate) const fn tile(self) -> Tile {
        match self {
            Self::Portable => Tile { mr: 2, nr: 4, kr: 4 },
            Self::Dsp => Tile { mr: 3, nr: 2, kr: 4 },
            Self::Helium => Tile { mr: 4, nr: 4, kr: 16 },
        }
    }

    /// The DSP loops read rows of A that were widened to int16.
    #[inline(always)]
    pub(crate) const fn gemm_scratch_bytes(self, m: usize, k: usize) -> usize {
        match self {
            Self::Dsp if m >= self.tile().mr => 2 * k * self.tile().mr,
            Self::Dsp => 2 * k,
            _ => 0,
        }
    }
}

/// The bytes of a channel's bias and scale in packed weights.
const CHANNEL_BYTES: usize = 12;

/// `C = A * B`, scaled to int8. A is `m` dense rows of `k`, a multiple of four, and B is packed.
pub struct Gemm {
    pub m: usize,
    pub n: usize,
    pub k: usize,
    pub output_stride: usize,
    pub zero_point: i32,
}

#[cfg(dsp)]
impl Gemm {
    /// Fails unless there is work to do, and the operands hold all that `isa` reads and writes for it.
    #[inline(always)]
    fn check(&self, isa: Isa, weights: &[u8], input: &[u8], output: &[u8]) -> Result {
        let Tile { nr, kr, .. } = isa.tile();
        crate::require(self.m > 0 && self.n > 0 && self.k > 0 && self.k.is_multiple_of(4))?;
        crate::require(holds(input, self.m, self.k, 0) && holds(output, self.m - 1, self.output_stride, self.n))?;
        // Those have bounded `k` and `n` by the length of a slice, so rounding them up can't overflow.
        let filter = ((self.k + kr - 1) & !(kr - 1)) + CHANNEL_BYTES;
        crate::require(is_aligned(weights) && holds(weights, (self.n + nr - 1) & !(nr - 1), filter, 0))
    }
}

/// Where a tap is among a pixel's inputs, and among a block's weights.
pub type Tap = [u32; 2];

/// Some pixels of a depthwise convolution that have the same taps.
pub struct DepthwiseRun<'a> {
    pub taps: &'a [Tap],
    /// The weights in a block.
    pub filter_bytes: usize,
    pub pixels: usize,
    /// Of [`Isa::lanes`] channels each.
    pub blocks: usize,
    pub input_stride: usize,
    pub output_stride: usize,
    pub input_zero_point: i32,
    pub output_zero_point: i32,
}

impl DepthwiseRun<'_> {
    #[inline(always)]
    pub(crate) fn block_bytes(&self, lanes: usize) -> usize {
        self.filter_bytes + lanes * CHANNEL_BYTES
    }

    /// Fails unless there is work to do, and the operands hold all that is read and written for it.
    #[cfg(dsp)]
    #[inline(always)]
    fn check(&self, lanes: usize, weights: &[u8], input: &[u8], output: &[u8]) -> Result {
        use crate::require;
        require(self.pixels > 0 && self.blocks > 0 && (lanes..=weights.len()).contains(&self.filter_bytes))?;
        require(is_aligned(weights) && self.filter_bytes.is_multiple_of(4))?;
        require(holds(weights, self.blocks, self.block_bytes(lanes), 0))?;
        let channels = self.blocks * lanes;
        require(holds(output, self.pixels - 1, self.output_stride, channels))?;
        require(holds(input, self.pixels - 1, self.input_stride, channels))?;
        let last_input = input.len() - (self.pixels - 1) * self.input_stride - channels;
        let last_weight = self.filter_bytes - lanes;
        require(self.taps.iter().all(|&[input, weight]| input as usize <= last_input && weight as usize <= last_weight))
    }
}

/// Whether `bytes` has `count * stride + rest` of them.
#[cfg(dsp)]
#[inline(always)]
fn holds(bytes: &[u8], count: usize, stride: usize, rest: usize) -> bool {
    count as u64 * stride as u64 + rest as u64 <= bytes.len() as u64
}

/// Whether `ldm` and `vldrw` can read them.
#[cfg(dsp)]
#[inline(always)]
fn is_aligned(bytes: &[u8]) -> bool {
    bytes.as_ptr().cast::<u32>().is_aligned()
}

/// The inner loops of one instruction set. Those that have a body here are the portable ones.
#[allow(missing_docs)]
pub trait Microkernels {
    const ISA: Isa;

    fn gemm(gemm: &Gemm, weights: &[u8], input: &[u8], output: &mut [u8], scratch: &mut [u8]) -> Result;

    fn depthwise(run: &DepthwiseRun<'_>, weights: &[u8], input: &[u8], output: &mut [u8]) -> Result;

    #[inline(never)]
    fn add(add: &Add, a: &[u8], b: &[u8], output: &mut [u8]) {
        let term =
            |term: usize, value: u8| add.scales[term].apply((signed(value) - add.zero_points[term]) << Add::FRACTION);
        for ((slot, &a), &b) in output.iter_mut().zip(a).zip(b) {
            *slot = saturate(add.scale.apply(term(0, a).wrapping_add(term(1, b))), add.output.zero_point);
        }
    }

    #[inline(never)]
    fn quantize(quantize: &Quantize, input: &[f32], output: &mut [u8]) {
        output.iter_mut().zip(input).for_each(|(slot, &value)| *slot = quantize.apply(value));
    }

    #[inline(never)]
    fn dequantize(&Dequantize { scale, zero_point }: &Dequantize, input: &[u8], output: &mut [f32]) {
        output.iter_mut().zip(input).for_each(|(slot, &value)| *slot = (signed(value) - zero_point) as f32 * scale);
    }

    #[inline(never)]
    fn clamp(values: &mut [u8], least: i8, most: i8) {
        values.iter_mut().for_each(|value| *value = (*value as i8).max(least).min(most) as u8);
    }

    /// Raises each int8 of `most` to the one in `values`.
    #[inline(always)]
    fn maximum(values: &[u8], most: &mut [u8]) {
        most.iter_mut().zip(values).for_each(|(most, &value)| *most = (*most as i8).max(value as i8) as u8);
    }

    #[inline(always)]
    fn copy(from: &[u8], to: &mut [u8]) {
        to.iter_mut().zip(from).for_each(|(to, &from)| *to = from);
    }

    #[inline(always)]
    fn fill(bytes: &mut [u8], value: u8) {
        bytes.fill(value);
    }
}
