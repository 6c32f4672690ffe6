//! GEMM, and convolution as an implicit GEMM.

pub mod general;
