//! Micro-kernels for x86-64 processors.

pub(crate) mod avx2_byte_gemm;
pub(crate) mod avx2_excess;
pub(super) mod avx2_gemm;
pub(super) mod avx2_integer_gemm;
pub(crate) mod avx2_integer_winograd;
pub(super) mod avx512_gemm;
pub(crate) mod avx512_nonzero;
pub(super) mod vnni_gemm;
