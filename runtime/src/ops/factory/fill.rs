//! Tensors that hold one value throughout, or none in particular.

use crate::ops::conversion::Convert;
use crate::ops::{require_dim_order, require_fits, require_memory_format, require_rank, scalar_dtype, to_size};
use crate::tensor::Shape;
use crate::{DType, MemoryFormat, Result, Scalar, Tensor, TensorMut};

pub struct Fill {
    pub value: Scalar,
}

/// The kernel has nothing to write.
pub struct Empty;

/// Gives `out` the shape in a `size` argument, and `inferred` if it has no dtype.
pub(in crate::ops) fn prepare_sized(size: &[i64], inferred: DType, out: &mut TensorMut<'_>) -> Result<()> {
    let mut shape = Shape::new();
    size.iter().try_for_each(|&each| shape.push(to_size("size", each)?))?;
    out.prepare(out.dtype_or(inferred), &shape)
}

fn fill(name: &'static str, value: Scalar, out: &TensorMut<'_>) -> Result<Fill> {
    // PyTorch lets a lone 16-bit float overflow to infinity, and exported attention masks rely on that.
    let is_lone_half = out.numel() == 1 && matches!(out.dtype(), DType::F16 | DType::BF16);
    if !is_lone_half && !out.is_empty() {
        require_fits(name, value, out.dtype())?;
    }
    Ok(Fill { value })
}

pub fn empty_out(size: &[i64], memory_format: Option<MemoryFormat>, out: &mut TensorMut<'_>) -> Result<Empty> {
    prepare_sized(size, DType::F32, out)?;
    require_memory_format(memory_format, out).map(|()| Empty)
}

pub fn empty_dim_order_out(size: &[i64], dim_order: Option<&[i64]>, out: &mut TensorMut<'_>) -> Result<Empty> {
    prepare_sized(size, DType::F32, out)?;
    require_dim_order(dim_order, out).map(|()| Empty)
}

pub fn zeros_out(size: &[i64], out: &mut TensorMut<'_>) -> Result<Fill> {
    full_out(size, Scalar::Float(0.0), out)
}

pub fn ones_out(size: &[i64], out: &mut TensorMut<'_>) -> Result<Fill> {
    full_out(size, Scalar::Float(1.0), out)
}

pub fn full_out(size: &[i64], value: Scalar, out: &mut TensorMut<'_>) -> Result<Fill> {
    prepare_sized(size, scalar_dtype(value), out)?;
    fill("fill_value", value, out)
}

pub fn full_like_out(
    like: &Tensor<'_>,
    value: Scalar,
    memory_format: Option<MemoryFormat>,
    out: &mut TensorMut<'_>,
) -> Result<Fill> {
    out.prepare(out.dtype_or(like.dtype()), like.shape())?;
    require_memory_format(memory_format, out)?;
    fill("fill_value", value, out)
}

pub fn scalar_tensor_out(value: Scalar, out: &mut TensorMut<'_>) -> Result<Fill> {
    prepare_sized(&[], DType::F32, out)?;
    fill("s", value, out)
}

pub fn fill_scalar_out(like: &Tensor<'_>, value: Scalar, out: &mut TensorMut<'_>) -> Result<Fill> {
    out.prepare(like.dtype(), like.shape())?;
    fill("value", value, out)
}

pub fn fill_tensor_out<'a>(like: &Tensor<'_>, value: &'a Tensor<'a>, out: &mut TensorMut<'_>) -> Result<Convert<'a>> {
    require_rank("value", value, 0..=0)?;
    out.prepare(like.dtype(), like.shape())?;
    Ok(Convert::new(value, out))
}
