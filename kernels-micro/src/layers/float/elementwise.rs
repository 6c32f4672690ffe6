//! Elementwise layers, whose operands may repeat as the int8 ones' do, and softmax.

use super::{Activation, floats, floats_mut};
use crate::layers::elementwise::broadcast;
use crate::{Error, Result, require};

/// An activation alone.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct FloatClamp {
    pub activation: Activation,
}

impl FloatClamp {
    /// Runs it.
    #[inline(always)]
    pub fn run(&self, input: &[u8], output: &mut [u8]) -> Result {
        zip(input, input, output, |value, _| self.activation.apply(value))
    }
}

/// A sum of two tensors.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct FloatAdd {
    pub activation: Activation,
}

impl FloatAdd {
    /// Runs it.
    #[inline(always)]
    pub fn run(&self, a: &[u8], b: &[u8], output: &mut [u8]) -> Result {
        zip(a, b, output, |a, b| self.activation.apply(a + b))
    }
}

/// A product of two tensors.
#[derive(Clone, Copy, Debug)]
pub struct FloatMultiply;

impl FloatMultiply {
    /// Runs it.
    #[inline(always)]
    pub fn run(&self, a: &[u8], b: &[u8], output: &mut [u8]) -> Result {
        zip(a, b, output, |a, b| a * b)
    }
}

#[inline(never)]
fn zip(a: &[u8], b: &[u8], output: &mut [u8], apply: impl Fn(f32, f32) -> f32) -> Result {
    broadcast(floats(a)?, floats(b)?, floats_mut(output)?, |a, b, output| {
        output.iter_mut().zip(a.iter().zip(b)).for_each(|(slot, (&a, &b))| *slot = apply(a, b));
    })
}

/// Softmax along the middle dim of `[outer, len, inner]`.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct FloatSoftmax {
    pub len: usize,
    pub inner: usize,
}

impl FloatSoftmax {
    /// Runs it.
    #[inline(never)]
    pub fn run(&self, input: &[u8], output: &mut [u8]) -> Result {
        let mut input = floats(input)?;
        let mut output = floats_mut(output)?;
        let slab = self.len * self.inner;
        require(slab > 0 && self.inner > 0)?;
        while let (Some(input), Some(output)) = (input.split_off(..slab), output.split_off_mut(..slab)) {
            for lane in 0..self.inner {
                let values = input.get(lane..).ok_or(Error)?.iter().step_by(self.inner);
                let slots = output.get_mut(lane..).ok_or(Error)?;
                let most = values.clone().fold(f32::NEG_INFINITY, |most, &value| most.max(value));
                let mut sum = 0.0;
                for (slot, value) in slots.iter_mut().step_by(self.inner).zip(values) {
                    *slot = libm::expf(value - most);
                    sum += *slot;
                }
                slots.iter_mut().step_by(self.inner).for_each(|slot| *slot /= sum);
            }
        }
        Ok(())
    }
}
