//! Plain loops, for any core. The assembly is held to these.

use super::{CHANNEL_BYTES, DepthwiseRun, Gemm, Isa, Microkernels};
use crate::scale::{saturate, signed};
use crate::{Error, Result, Scale};

/// The channels in a block, of a GEMM or a depthwise convolution.
const LANES: usize = 4;

/// Plain Rust.
pub struct Portable;

/// One block of packed weights.
struct Block<'a> {
    biases: [i32; LANES],
    weights: &'a [u8],
    multipliers: &'a [i32; LANES],
    shifts: &'a [i32; LANES],
}

impl<'a> Block<'a> {
    /// Takes one with `len` weights off the front of `packed`.
    #[inline(always)]
    fn take(packed: &mut &'a [u8], len: usize) -> Result<Self> {
        let bytes = packed.split_off(..len + LANES * CHANNEL_BYTES).ok_or(Error)?;
        let words = bytemuck::try_cast_slice::<u8, i32>(bytes).map_err(|_| Error)?;
        let (&biases, words) = words.split_first_chunk().ok_or(Error)?;
        let (words, shifts) = words.split_last_chunk().ok_or(Error)?;
        let (words, multipliers) = words.split_last_chunk().ok_or(Error)?;
        Ok(Self { biases, weights: bytemuck::must_cast_slice(words), multipliers, shifts })
    }

    /// Writes as many of `sums` as `output` has room for.
    #[inline(never)]
    fn finish(&self, sums: [i32; LANES], zero_point: i32, output: &mut [u8]) {
        for (lane, slot) in (0..LANES).zip(output) {
            let scale = Scale { multiplier: self.multipliers[lane], shift: self.shifts[lane] };
            *slot = saturate(scale.apply(sums[lane]), zero_point);
        }
    }
}

/// `sums + values * weights`, spelt out so that it is as quick when optimised for size.
#[inline(always)]
fn multiply_add(sums: [i32; LANES], values: [i32; LANES], weights: &[u8; LANES]) -> [i32; LANES] {
    [
        sums[0].wrapping_add(values[0] * signed(weights[0])),
        sums[1].wrapping_add(values[1] * signed(weights[1])),
        sums[2].wrapping_add(values[2] * signed(weights[2])),
        sums[3].wrapping_add(values[3] * signed(weights[3])),
    ]
}

impl Microkernels for Portable {
    const ISA: Isa = Isa::Portable;

    #[inline(never)]
    fn gemm(gemm: &Gemm, weights: &[u8], mut input: &[u8], output: &mut [u8], _: &mut [u8]) -> Result {
        let mut row = 0;
        while row < gemm.m {
            let upper = input.split_off(..gemm.k).ok_or(Error)?;
            let lower = if row + 1 < gemm.m { Some(input.split_off(..gemm.k).ok_or(Error)?) } else { None };
            let mut packed = weights;
            let mut first = 0;
            while first < gemm.n {
                let block = Block::take(&mut packed, gemm.k * LANES)?;
                let steps = block.weights.as_chunks::<LANES>().0.iter().zip(upper);
                let place = row * gemm.output_stride + first;
                let len = LANES.min(gemm.n - first);
                let mut upper_sums = block.biases;
                if let Some(lower) = lower {
                    let mut lower_sums = block.biases;
                    for ((weights, &upper), &lower) in steps.zip(lower) {
                        upper_sums = multiply_add(upper_sums, [signed(upper); LANES], weights);
                        lower_sums = multiply_add(lower_sums, [signed(lower); LANES], weights);
                    }
                    let place = place + gemm.output_stride;
                    block.finish(lower_sums, gemm.zero_point, output.get_mut(place..place + len).ok_or(Error)?);
                } else {
                    for (weights, &upper) in steps {
                        upper_sums = multiply_add(upper_sums, [signed(upper); LANES], weights);
                    }
                }
                block.finish(upper_sums, gemm.zero_point, output.get_mut(place..place + len).ok_or(Error)?);
                first += LANES;
            }
            row += 2;
        }
        Ok(())
    }

    #[inline(never)]
    fn depthwise(run: &DepthwiseRun<'_>, mut weights: &[u8], input: &[u8], output: &mut [u8]) -> Result {
        let real = |byte: u8| signed(byte) - run.input_zero_point;
        for first in (0..run.blocks).map(|block| block * LANES) {
            let block = Block::take(&mut weights, run.filter_bytes)?;
            for pixel in 0..run.pixels {
                let input = input.get(first + pixel * run.input_stride..).ok_or(Error)?;
                let mut sums = block.biases;
                for &[at, weight] in run.taps {
                    let &[a, b, c, d] = lanes_at(input, at)?;
                    sums = multiply_add(sums, [real(a), real(b), real(c), real(d)], lanes_at(block.weights, weight)?);
                }
                let output = output.get_mut(first + pixel * run.output_stride..).ok_or(Error)?;
                block.finish(sums, run.output_zero_point, output);
            }
        }
        Ok(())
    }
}

#[inline(always)]
fn lanes_at(bytes: &[u8], offset: u32) -> Result<&[u8; LANES]> {
    bytes.get(offset as usize..).and_then(<[u8]>::first_chunk).ok_or(Error)
}
