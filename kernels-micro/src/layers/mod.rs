//! The layers: plans, and the loops around the micro-kernels.

mod convolution;
mod depthwise;
mod elementwise;
mod float;
mod movement;
mod pooling;
mod softmax;

pub use convolution::Convolution;
pub use depthwise::Depthwise;
pub use elementwise::{Add, Dequantize, Lookup, Multiply, Quantize};
pub use float::*;
pub use movement::StridedCopy;
pub use pooling::{AveragePool, MaxPool, RescaledAveragePool};
pub use softmax::Softmax;
