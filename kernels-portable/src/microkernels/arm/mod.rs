//! Micro-kernels for Arm processors.

#[cfg(arm_dsp)]
pub(super) mod dsp;
#[cfg(neon)]
pub(super) mod neon_gemm;
