//! Every operator, on every backend.
//!
//! `cases/<family>.txt` holds small calls, and `snapshots/` their results: one set for all backends. Each family's
//! module holds its kernels to a naive reference, on seeded inputs that are large enough to reach every path.

mod agreement;
mod firmware;
mod harness;
mod hostile;
#[cfg(target_pointer_width = "64")]
mod huge;
mod notation;
mod samples;
mod snapshots;

mod accuracy;
mod binary;
mod complex;

mod convolution;

mod copy;

mod cortex_m;

mod factory;

mod fused;

mod images;

mod indexing;

mod llama;

mod matrix;

mod normalization;

mod quantized;

mod random;

mod reduction;

mod repeat;

mod scatter;

mod selection;
mod sorting;

mod spectral;

mod unary;
mod volumes;
