//! `convolution_backward.out`.

use super::Convolution;
use crate::ops::{require_dtype, require_same_shape};
use crate::{DTypeSet, Error, Result, Tensor, TensorMut};

pub struct ConvolutionBackward<'a> {
    pub forward: Convolution<'a>,
    pub grad_output: &'a Tensor<'a>,
    /// Whether the gradients of the input, the weight and the bias are wanted. The other outputs are left as they are.
    pub wanted: [bool; 3],
}

pub fn convolution_backward_out<'a>(
    grad_output: &'a Tensor<'a>,
    input: &'a Tensor<'a>,
    weight: &'a Tensor<'a>,
    _bias_sizes: Option<&[i64]>,
    stride: &[i64],
    padding: &[i64],
    dilation: &[i64],
    transposed: bool,
    output_padding: &[i64],
    groups: i64,
    output_mask: &[bool],
    grad_input: &mut TensorMut<'_>,
    grad_weight: &mut TensorMut<'_>,
    grad_bias: &mut TensorMut<'_>,
) -> Result<ConvolutionBackward<'a>> {
    require_dtype("input", input, DTypeSet::of(&[grad_output.dtype()]))?;
    let forward =
        Convolution::new(input, weight, [stride, padding, padding, dilation, output_padding], transposed, groups)?;
    require_same_shape("grad_output", grad_output.shape(), &forward.out_shape)?;
    let Ok(wanted) = <[bool; 3]>::try_from(output_mask) else {
        return Err(Error::invalid("output_mask", "has {} items, but must have 3").with(output_mask.len()));
    };
    let prepare = |wanted: bool, out: &mut TensorMut<'_>, shape: &[usize]| match wanted {
        true => out.prepare(input.dtype(), shape),
        false if !out.has_dtype() => out.prepare(input.dtype(), &[0]),
        false => Ok(()),
    };
    prepare(wanted[0], grad_input, input.shape())?;
    prepare(wanted[1], grad_weight, weight.shape())?;
    prepare(wanted[2], grad_bias, &[grad_output.size(1)])?;
    Ok(ConvolutionBackward { forward, grad_output, wanted })
}
