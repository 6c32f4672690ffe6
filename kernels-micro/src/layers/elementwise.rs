//! Elementwise layers. An operand lies as the result does, or as the first of the result's equal parts, and repeats.

use crate::scale::{saturate, signed};
use crate::{Error, Microkernels, Output, Result, Scale, require};

/// Calls `each` on every part of `output` that is as long as the shorter operand, and on the operands' parts for it.
#[inline(always)]
pub(super) fn broadcast<'a, T>(
    mut a: &'a [T],
    mut b: &'a [T],
    mut output: &mut [T],
    mut each: impl FnMut(&[T], &[T], &mut [T]),
) -> Result {
    let period = a.len().min(b.len());
    while !output.is_empty() {
        require(period > 0)?;
        each(a, b, output.split_off_mut(..period).ok_or(Error)?);
        for operand in [&mut a, &mut b] {
            *operand = operand.get(period..).filter(|rest| !rest.is_empty()).unwrap_or(operand);
        }
    }
    Ok(())
}

/// From float32 to `round(value * factor) + zero_point`. Ties go to even, and a NaN to the least value.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Quantize {
    pub factor: f32,
    pub output: Output,
}

impl Quantize {
    /// Adding this rounds a number, and leaves it in the sum's low bits.
    pub(crate) const ROUNDER: f32 = (3 << 22) as f32;

    /// Adding this to a float's bits keeps numbers of one sign in order, and puts every NaN below the positive ones.
    pub(crate) const NAN_WRAP: i32 = 0x7f_ffff;

    /// What those two additions make of 0, less the zero point.
    #[inline(always)]
    pub(crate) fn origin(&self) -> i32 {
        Self::ROUNDER.to_bits() as i32 + Self::NAN_WRAP - self.output.zero_point
    }

    /// One value, before the activation.
    #[inline(always)]
    pub(crate) fn apply(&self, value: f32) -> u8 {
        let bits = ((value * self.factor + Self::ROUNDER).to_bits() as i32).wrapping_add(Self::NAN_WRAP);
        saturate(bits.max(0).wrapping_sub(self.origin()), 0)
    }

    /// Runs it.
    #[inline(always)]
    pub fn run<K: Microkernels>(&self, input: &[u8], output: &mut [u8]) -> Result {
        K::quantize(self, bytemuck::try_cast_slice(input).map_err(|_| Error)?, output);
        self.output.activate::<K>(output);
        Ok(())
    }
}

/// From int8 to float32.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Dequantize {
    pub scale: f32,
    pub zero_point: i32,
}

impl Dequantize {
    /// Runs it.
    #[inline(always)]
    pub fn run<K: Microkernels>(&self, input: &[u8], output: &mut [u8]) -> Result {
        K::dequantize(self, input, bytemuck::try_cast_slice_mut(output).map_err(|_| Error)?);
        Ok(())
    }
}

/// A sum of two tensors, which `scales` bring to one unit and `scale` to the output's.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Add {
    pub zero_points: [i32; 2],
    pub scales: [Scale; 2],
    pub scale: Scale,
    pub output: Output,
}

impl Add {
    /// The bits of fraction that the terms get before they are scaled.
    pub const FRACTION: u32 = 20;

    /// The terms have room for this many more, which let the assembly kernels take scales up to 1.
    pub(crate) const HEADROOM: i32 = 2;

    /// The scale of a term that has been shifted into its headroom.
    #[inline(always)]
    pub(crate) fn term_scale(&self, term: usize) -> Scale {
        Scale { shift: self.scales[term].shift.saturating_sub(Self::HEADROOM), ..self.scales[term] }
    }

    /// Whether the assembly kernels take its scales.
    pub fn suits_assembly(&self) -> bool {
        [self.term_scale(0), self.term_scale(1), self.scale].into_iter().all(Scale::suits_assembly)
    }

    /// Runs it.
    #[inline(always)]
    pub fn run<K: Microkernels>(&self, a: &[u8], b: &[u8], output: &mut [u8]) -> Result {
        broadcast(a, b, output, |a, b, output| K::add(self, a, b, output))?;
        self.output.activate::<K>(output);
        Ok(())
    }
}

/// A product of two tensors.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Multiply {
    pub zero_points: [i32; 2],
    pub scale: Scale,
    pub zero_point: i32,
}

impl Multiply {
    /// Runs it.
    #[inline(never)]
    pub fn run(&self, a: &[u8], b: &[u8], output: &mut [u8]) -> Result {
        let [a_zero, b_zero] = self.zero_points;
        broadcast(a, b, output, |a, b, output| {
            for ((slot, &a), &b) in output.iter_mut().zip(a).zip(b) {
                *slot = saturate(self.scale.apply((signed(a) - a_zero) * (signed(b) - b_zero)), self.zero_point);
            }
        })
    }
}

/// Any function of an int8, from a table.
#[derive(Clone, Copy, Debug)]
pub struct Lookup;

impl Lookup {
    /// Runs it. `table` has the results from -128 up.
    #[inline(never)]
    pub fn run(&self, table: &[u8], input: &[u8], output: &mut [u8]) -> Result {
        require(table.len() == 256)?;
        for (slot, &value) in output.iter_mut().zip(input) {
            *slot = table[usize::from(value ^ 0x80)];
        }
        Ok(())
    }
}
