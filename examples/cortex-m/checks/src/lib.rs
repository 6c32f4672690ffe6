//! Tensors in flash, as the generated lists of cases spell them.

#![no_std]

use rushlight::{DType, Meta, Result, Tensor};

/// Bytes that suit any dtype, or an arena.
#[repr(C, align(16))]
pub struct Aligned<T: ?Sized>(pub T);

pub struct Stored {
    pub dtype: DType,
    pub shape: &'static [usize],
    pub dim_order: &'static [u8],
    pub bytes: &'static Aligned<[u8]>,
}

impl Stored {
    pub fn tensor(&self) -> Result<Tensor<'static>> {
        Tensor::from_bytes(Meta::new(self.dtype, self.shape)?.with_dim_order(self.dim_order)?, &self.bytes.0)
    }
}
