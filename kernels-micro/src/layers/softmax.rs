//! Softmax, in float32 as its definition is.

use crate::scale::signed;
use crate::{Error, Output, Quantize, Result, require};

/// Softmax along the middle dim of `[outer, len, inner]`. The result's scale is 1/256, and its zero point -128.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Softmax {
    pub len: usize,
    pub inner: usize,
    pub scale: f32,
    pub zero_point: i32,
}

impl Softmax {
    const OUTPUT: Quantize = Quantize { factor: 256.0, output: Output { zero_point: -128, least: -128, most: 127 } };

    /// Runs it.
    #[inline(never)]
    pub fn run(&self, mut input: &[u8], mut output: &mut [u8]) -> Result {
        let slab = self.len * self.inner;
        require(slab > 0)?;
        while let (Some(input), Some(output)) = (input.split_off(..slab), output.split_off_mut(..slab)) {
            for lane in 0..self.inner {
                let places = (0..self.len).map(|index| lane + index * self.inner);
                let value = |at: usize| input.get(at).map_or(0, |&byte| signed(byte));
                let real = |value: i32| (value - self.zero_point) as f32 * self.scale;
                let most = real(places.clone().map(value).fold(-128, i32::max));
                let weight = |at: usize| libm::expf(real(value(at)) - most);
                let share = places.clone().map(weight).sum::<f32>().recip();
                for at in places {
                    *output.get_mut(at).ok_or(Error)? = Self::OUTPUT.apply(weight(at) * share);
                }
            }
        }
        Ok(())
    }
}
