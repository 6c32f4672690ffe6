//! `native_group_norm`

use super::Affine;
use crate::ops::{Slabs, multiply, to_size};
use crate::tensor::{Step, Walk};
use crate::{Error, ErrorKind, Result, Tensor, TensorMut};

pub struct GroupNorm<'a> {
    pub affine: Affine<'a>,
    pub groups: usize,
    /// Along the channels. Each sample's elements are together in `out`.
    pub channels: Slabs,
    /// Where each channel of each sample starts in the input.
    pub planes: Walk,
    /// Over one such channel.
    pub plane: Walk,
}

pub fn native_group_norm_out<'a>(
    input: &'a Tensor<'a>,
    weight: Option<&'a Tensor<'a>>,
    bias: Option<&'a Tensor<'a>>,
    samples: i64,
    channels: i64,
    area: i64,
    group: i64,
    eps: f64,
    out: &mut TensorMut<'_>,
    mean: &mut TensorMut<'_>,
    rstd: &mut TensorMut<'_>,
) -> Result<GroupNorm<'a>> {
    let (samples, channels, area) = (to_size("N", samples)?, to_size("C", channels)?, to_size("HxW", area)?);
    let groups = to_size("group", group)?;
    if let Some((name, _)) = [("C", channels), ("HxW", area), ("group", groups)].iter().find(|(_, size)| *size == 0) {
        return Err(Error::invalid(name, "must be at least 1"));
    }
    if !channels.is_multiple_of(groups) {
        return Err(Error::invalid("group", "is {}, which does not divide {} channels").with(groups).with(channels));
    }
    let numel = multiply("N", samples, multiply("HxW", channels, area)?)?;
    if numel != input.numel() {
        return Err(Error::invalid("input", "has {} elements, but N * C * HxW is {}").with(input.numel()).with(numel));
    }
    let affine = Affine { input, weight, bias, eps };
    let dtype = affine.check(None, &[channels])?;
    out.prepare(input.dtype(), input.shape())?;
    mean.prepare(dtype, &[samples, groups])?;
    rstd.prepare(dtype, &[samples, groups])?;

    if input.is_contiguous() && out.is_contiguous() {
        let channels = Slabs { walk: Walk::logical(input), len: channels, inner: area };
        let planes = Walk::new([Step { size: numel / area, stride: area }]);
        return Ok(GroupNorm { affine, groups, channels, planes, plane: Walk::new([Step { size: area, stride: 1 }]) });
    }
    if !input.shape().starts_with(&[samples, channels]) {
        return Err(Error::new(
            ErrorKind::DimOrder,
            "input",
            "must be in the default dim order unless it is [N, C, ...]",
        ));
    }
    if samples > 1 && out.stride(0) != channels * area {
        return Err(Error::new(ErrorKind::DimOrder, "out0", "must have dim 0 first in its dim order"));
    }
    let plane = Walk::over(input, input.dim_order().iter().copied().map(usize::from).filter(|&dim| dim > 1));
    let mut channels = Slabs::new(input, 1, out);
    // A lone channel's dim may come before dim 0, and then its stride spans every sample.
    channels.inner = channels.inner.min(area);
    Ok(GroupNorm { affine, groups, channels, planes: Walk::over(input, [0, 1]), plane })
}
