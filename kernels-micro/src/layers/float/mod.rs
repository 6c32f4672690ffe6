//! Float32 layers, as plain loops. Their tensors and weights must be aligned to 4 bytes.

mod convolution;
mod elementwise;
mod pooling;

pub use convolution::{FloatConvolution, FloatDepthwise};
pub use elementwise::{FloatAdd, FloatClamp, FloatMultiply, FloatSoftmax};
pub use pooling::{FloatAveragePool, FloatMaxPool};

use crate::{Error, Result};

/// The bounds of a ReLU or a clamp. A NaN passes through.
#[derive(Clone, Copy, Debug, Default)]
#[allow(missing_docs)]
pub struct Activation {
    pub least: Option<f32>,
    pub most: Option<f32>,
}

impl Activation {
    #[inline(always)]
    fn apply(self, value: f32) -> f32 {
        let raised = self.least.filter(|&least| value < least).unwrap_or(value);
        self.most.filter(|&most| raised > most).unwrap_or(raised)
    }
}

#[inline(always)]
fn floats(bytes: &[u8]) -> Result<&[f32]> {
    bytemuck::try_cast_slice(bytes).map_err(|_| Error)
}

#[inline(always)]
fn floats_mut(bytes: &mut [u8]) -> Result<&mut [f32]> {
    bytemuck::try_cast_slice_mut(bytes).map_err(|_| Error)
}
