//! `fused::max_pool2d.out`, which is `max_pool2d_with_indices` without the indices.

use crate::ops::pooling::{MaxPool, sliding_windows};
use crate::ops::{Planes, image_size};
use crate::{Result, Tensor, TensorMut};

pub fn fused_max_pool2d_out<'a>(
    input: &'a Tensor<'a>,
    kernel_size: &[i64],
    stride: &[i64],
    padding: &[i64],
    dilation: &[i64],
    ceil_mode: bool,
    out: &mut TensorMut<'_>,
) -> Result<MaxPool<'a>> {
    let size = image_size("self", input)?;
    let (windows, out_size) = sliding_windows(size, kernel_size, stride, padding, dilation, ceil_mode)?;
    Ok(MaxPool { planes: Planes::prepare(input, out_size, out)?, windows })
}
