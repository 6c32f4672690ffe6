//! The `cortex_m` operators. They need no scratch, and round as their Python definitions do.

mod convolution;
mod depthwise;
mod elementwise;
mod pixels;
mod pooling;
mod softmax;

pub use convolution::*;
pub use depthwise::*;
pub use elementwise::*;
pub use pooling::*;
pub use softmax::*;
