//! `fused::convolution.out`

use super::{Epilogue, Weight};
use crate::internal::prelude::*;
use crate::ops::convolution::{Convolution, Slide};
use crate::ops::require_rank;
use crate::tensor::Shape;
use crate::{Meta, Result, Tensor, TensorMut};

pub struct FusedConvolution<'a> {
    /// `[N, C, H, W]` or `[N, C, W]`.
    pub input: &'a Tensor<'a>,
    pub weight: Weight<'a>,
    /// As in [`Convolution`]: by depth, height and width. The padding is that at the start of each dim. That at the
    /// far end shows only in `out_shape`.
    pub slides: [Slide; 3],
    pub transposed: bool,
    pub groups: usize,
    pub out_shape: Shape,
    /// The output's dim order, for sizing scratch.
    pub out_is_channels_last: bool,
    pub epilogue: Epilogue<'a>,
}

impl<'a> FusedConvolution<'a> {
    /// The plan of the plain operator that gives `sum + bias`, unless the weight is packed.
    pub fn plain(&self) -> Option<Convolution<'a>> {
        (!self.weight.is_packed()).then_some(Convolution {
            input: self.input,
            weight: self.weight.tensor,
            bias: self.epilogue.bias,
            slides: self.slides,
            transposed: self.transposed,
            groups: self.groups,
            out_shape: self.out_shape,
        })
    }
}

/// Whether an image, with channels in dim 1, has the channels of each pixel together and its pixels in order.
pub fn is_channels_last(image: &Meta) -> bool {
    let strides = image.strides();
    let mut dense_stride = 1;
    for dim in [1].into_iter().chain((2..image.rank()).rev()).chain([0]) {
        if image.size(dim) > 1 && strides[dim] != dense_stride {
            return false;
        }
        dense_stride *= image.size(dim).max(1);
    }
    true
}

pub fn fused_convolution_out<'a>(
    input: &'a Tensor<'a>,
    weight: &'a Tensor<'a>,
    weight_size: &[i64],
    packing: i64,
    bias: Option<&'a Tensor<'a>>,
    stride: &[i64],
    padding: &[i64],
    padding_after: &[i64],
    dilation: &[i64],
    transposed: bool,
    output_padding: &[i64],
    groups: i64,
    residual: Option<&'a Tensor<'a>>,
    steps: &[i64],
    constants: &'a [f64],
    out: &mut TensorMut<'_>,
) -> Result<FusedConvolution<'a>> {
    require_rank("input", input, 3..=4)?;
    let weight = Weight::new(weight, weight_size, packing, input)?;
    let unpacked = Tensor::placeholder(Meta::new(input.dtype(), &weight.shape)?);
    let padding_after = if padding_after.is_empty() { padding } else { padding_after };
    let lists = [stride, padding, padding_after, dilation, output_padding];
    let Convolution { slides, groups, out_shape, .. } = Convolution::new(input, &unpacked, lists, transposed, groups)?;

    let epilogue = Epilogue::new(bias, residual, steps, constants)?;
    epilogue.require_suits(input, &out_shape, out_shape[1])?;
    out.prepare(input.dtype(), &out_shape)?;
    let out_is_channels_last = is_channels_last(out);
    Ok(FusedConvolution { input, weight, slides, transposed, groups, out_shape, out_is_channels_last, epilogue })
}
