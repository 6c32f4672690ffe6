//! The fused kernels against float64, on shapes and layouts that between them reach every way to load and store.

mod array;
mod attention;
mod elementwise;
mod layers;
mod rows;
