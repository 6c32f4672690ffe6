//! Micro-kernels for Arm processors.

#[cfg(neon)]
pub(super) mod dotprod_gemm;
#[cfg(arm_dsp)]
pub(super) mod dsp;
#[cfg(neon)]
pub(super) mod i8mm_gemm;
#[cfg(neon)]
pub(super) mod neon_gemm;
#[cfg(neon)]
pub(super) mod neon_integer_gemm;
