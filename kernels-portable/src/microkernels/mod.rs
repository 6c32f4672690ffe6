//! The inner loops that work on raw pointers, each behind a safe function that checks its bounds once.
//!
//! `x86/` and `arm/` hold what belongs to one instruction set. The files here are generic over
//! [`Simd`](crate::simd::Simd), or plain loops.

#![allow(unsafe_code)]

mod appender;
mod arm;
pub(crate) mod cortex_m;
pub(crate) mod depthwise;
pub(crate) mod elementwise;
pub(crate) mod gemm;
mod grid;
pub(crate) mod integer_gemm;
pub(crate) mod quantized_depthwise;
pub(crate) mod winograd;
#[cfg(x86_simd)]
pub(crate) mod x86;

pub(crate) use appender::{Appender, Stores};
pub(crate) use grid::Grid;
