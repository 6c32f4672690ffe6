//! `convolution.out`.

use crate::internal::prelude::*;
use crate::ops::{require_dtype, require_rank, require_same_shape, to_positive, to_size};
use crate::tensor::Shape;
use crate::{DTypeSet, Error, Meta, Result, Tensor, TensorMut};

/// How the kernel moves along one dim. Every position that it reaches, padding included, fits in an `isize`.
#[derive(Clone, Copy)]
pub struct Slide {
    pub stride: usize,
    pub padding: usize,
    pub dilation: usize,
}

pub struct Convolution<'a> {
    pub input: &'a Tensor<'a>,
    pub weight: &'a Tensor<'a>,
    pub bias: Option<&'a Tensor<'a>>,
    /// By depth, height and width. With fewer dims, the first ones have size 1.
    pub slides: [Slide; 3],
    pub transposed: bool,
    pub groups: usize,
    pub out_shape: Shape,
}

impl<'a> Convolution<'a> {
    /// `padding_after` is the padding at the far end of each dim. It shows only in `out_shape`.
    pub(in crate::ops) fn new(
        input: &'a Tensor<'a>,
        weight: &'a Tensor<'a>,
        [stride, padding, padding_after, dilation, output_padding]: [&[i64]; 5],
        transposed: bool,
        groups: i64,
    ) -> Result<Self> {
        require_rank("input", input, 3..=5)?;
        require_rank("weight", weight, input.rank()..=input.rank())?;
        require_dtype("weight", weight, DTypeSet::of(&[input.dtype()]))?;
        let groups = to_positive("groups", groups)?;
        let mut out_shape = input.sizes().replaced(1, out_channels(input, weight, transposed, groups)?);
        let dims = input.rank() - 2;
        let mut slides = [Slide { stride: 1, padding: 0, dilation: 1 }; 3];
        for (dim, slide) in slides[3 - dims..].iter_mut().enumerate() {
            let item = |name, list: &[i64]| match *list {
                [all] => Ok(all),
                [] if name == "output_padding" => Ok(0),
                _ if list.len() == dims => Ok(list[dim]),
                _ => Err(Error::invalid(name, "has {} items, but must have 1 or {}").with(list.len()).with(dims)),
            };
            *slide = Slide {
                stride: to_positive("stride", item("stride", stride)?)?,
                padding: to_size("padding", item("padding", padding)?)?,
                dilation: to_positive("dilation", item("dilation", dilation)?)?,
            };
            let after = to_size("padding_after", item("padding_after", padding_after)?)?;
            let extra = to_size("output_padding", item("output_padding", output_padding)?)?;
            if weight.size(dim + 2) == 0 || input.size(dim + 2) == 0 && input.size(0) > 0 && input.size(1) > 0 {
                let name = if weight.size(dim + 2) == 0 { "weight" } else { "input" };
                return Err(Error::invalid(name, "must not be empty in dim {}").with(dim + 2));
            }
            out_shape[dim + 2] = slide.out_size(dim + 2, input, weight, after, transposed.then_some(extra))?;
        }
        Ok(Self { input, weight, bias: None, slides, transposed, groups, out_shape })
    }
}

fn out_channels(input: &Meta, weight: &Meta, transposed: bool, groups: usize) -> Result<usize> {
    let whole = weight.size(0);
    let grouped = weight.size(1).saturating_mul(groups);
    if whole == 0 || !whole.is_multiple_of(groups) {
        let error = Error::invalid("weight", "has size {} in dim 0, which is not a positive multiple of {} groups");
        return Err(error.with(whole).with(groups));
    }
    let (channels, filters) = if transposed { (whole, grouped) } else { (grouped, whole) };
    if input.size(1) != channels {
        return Err(Error::invalid("input", "has {} channels, but `weight` takes {}")
            .with(input.size(1))
            .with(channels));
    }
    Ok(filters)
}

impl Slide {
    /// `output_padding` is given for a transposed convolution.
    fn out_size(
        self,
        dim: usize,
        input: &Meta,
        weight: &Meta,
        padding_after: usize,
        output_padding: Option<usize>,
    ) -> Result<usize> {
        let reach = (weight.size(dim) - 1).saturating_mul(self.dilation).saturating_add(1);
        let size = input.size(dim);
        let padding = self.padding.saturating_add(padding_after);
        let (span, spent) = match output_padding {
            None => (size.saturating_add(padding), reach),
            Some(extra) if extra >= self.stride.max(self.dilation) => {
                return Err(Error::invalid("output_padding", "has {}, but must be under the stride or the dilation")
                    .with(extra));
            }
            Some(extra) => {
                let span = size.saturating_mul(self.stride).saturating_add(reach).saturating_add(extra);
                (span, padding.saturating_add(self.stride).saturating_add(1))
            }
        };
        if span > isize::MAX as usize {
            return Err(Error::invalid("input", "overflows in dim {} with this padding, stride and dilation").with(dim));
        }
        let Some(slack) = span.checked_sub(spent) else {
            let error =
                Error::invalid("input", "has size {} in dim {}, which leaves no output for a kernel that spans {}");
            return Err(error.with(size).with(dim).with(reach));
        };
        Ok(if output_padding.is_some() { slack } else { slack / self.stride } + 1)
    }
}

pub fn convolution_out<'a>(
    input: &'a Tensor<'a>,
    weight: &'a Tensor<'a>,
    bias: Option<&'a Tensor<'a>>,
    stride: &[i64],
    padding: &[i64],
    dilation: &[i64],
    transposed: bool,
    output_padding: &[i64],
    groups: i64,
    out: &mut TensorMut<'_>,
) -> Result<Convolution<'a>> {
    let plan =
        Convolution::new(input, weight, [stride, padding, padding, dilation, output_padding], transposed, groups)?;
    if let Some(bias) = bias {
        require_dtype("bias", bias, DTypeSet::of(&[input.dtype()]))?;
        require_same_shape("bias", bias.shape(), &[plan.out_shape[1]])?;
    }
    out.prepare(input.dtype(), &plan.out_shape)?;
    Ok(Convolution { bias, ..plan })
}
