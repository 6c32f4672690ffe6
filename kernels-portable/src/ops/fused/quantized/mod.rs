//! The fused operators on int8 tensors.

mod convolution;
mod dynamic_linear;
mod im2col;
mod linear;
mod packing;
mod pool;
mod quantize_rows;
mod requantize;
mod unpacked;
#[cfg(x86_simd)]
mod winograd;

pub use convolution::{quantized_convolution, quantized_convolution_scratch};
pub use dynamic_linear::{dynamic_linear, dynamic_linear_scratch};
pub use linear::{quantized_linear, quantized_linear_scratch};
pub use packing::IntegerPacking;
pub use pool::{
    quantized_avg_pool2d, quantized_avg_pool2d_scratch, quantized_max_pool2d, quantized_max_pool2d_scratch,
};
pub use quantize_rows::quantize_rows;
