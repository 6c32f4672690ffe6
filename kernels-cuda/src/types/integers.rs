//! Indices and counts, of either width.

use rushlight_runtime::Tensor;

use crate::compiler::{Mirror, fields};
use crate::launch::address;

/// A tensor of int32 or int64: indices or counts.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Integers {
    data: usize,
    pub len: usize,
    width: usize,
}

impl Mirror for Integers {
    fields!(data, len, width);
}

impl Integers {
    pub fn new(tensor: &Tensor<'_>) -> Self {
        Self { data: address(tensor), len: tensor.numel(), width: tensor.dtype().size() }
    }
}
