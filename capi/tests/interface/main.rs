//! The C interface, called as C calls it.

#![allow(unsafe_code, clippy::undocumented_unsafe_blocks, reason = "every pointer is to a local, or is null")]

mod adapter;
mod caller;
mod kernels;
mod operators;
mod programs;
mod refusals;
