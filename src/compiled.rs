//! What the source of a compiled model needs, to call a general kernel. Each is out of line, to save flash.

use crate::{DType, Error, Meta, Result, Tensor, TensorMut};

/// An operand to read.
#[inline(never)]
pub fn tensor<'a>(dtype: DType, shape: &[usize], dim_order: &[u8], bytes: &'a [u8]) -> Result<Tensor<'a>> {
    Tensor::from_bytes(Meta::new(dtype, shape)?.with_dim_order(dim_order)?, bytes)
}

/// An operand to write.
#[inline(never)]
pub fn tensor_mut<'a>(dtype: DType, shape: &[usize], dim_order: &[u8], bytes: &'a mut [u8]) -> Result<TensorMut<'a>> {
    TensorMut::from_bytes(Meta::new(dtype, shape)?.with_dim_order(dim_order)?, bytes)
}

/// The error of a layer, in a model that calls general kernels too.
#[cold]
pub fn misfit(_: rushlight_kernels_micro::Error) -> Error {
    Error::invalid("", "there is no such layer, or its buffers do not suit its plan")
}
