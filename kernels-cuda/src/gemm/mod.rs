//! GEMM, and convolution as an implicit GEMM.

pub mod convolution;
mod cost;
pub mod depthwise;
pub mod general;
pub mod implicit;
#[cfg(test)]
mod sweep;
mod tile;
mod tiling;
mod tma;

pub use tile::Math;
