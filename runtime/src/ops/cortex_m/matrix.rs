//! Matrix products, planned as 1x1 convolutions.

use super::convolution::require_per_channel;
use super::numbers::offset;
use super::{Convolution, Image, Output, Scale, Scales, Taps};
use crate::internal::prelude::*;
use crate::ops::{require_dtype, require_rank, require_same_shape};
use crate::{DType, DTypeSet, Error, MAX_RANK, Result, Tensor, TensorMut};

pub fn linear<'a>(
    input: &'a Tensor<'a>,
    weights: &'a Tensor<'a>,
    bias: Option<&'a Tensor<'a>>,
    kernel_sum: Option<&'a Tensor<'a>>,
    input_offset: i64,
    filter_offset: i64,
    output_offset: i64,
    multipliers: &[i64],
    shifts: &[i64],
    most: i64,
    least: i64,
    out: &mut TensorMut<'_>,
) -> Result<Convolution<'a>> {
    require_rank("input", input, 1..=MAX_RANK)?;
    require_dtype("weights", weights, const { DTypeSet::of(&[DType::I8]) })?;
    let last = input.rank() - 1;
    let channels = weights.size(0);
    require_same_shape("weights", weights.shape(), &[channels, input.size(last)])?;
    require_per_channel("bias", bias, channels)?;
    require_per_channel("kernel_sum", kernel_sum, channels)?;
    let (&[multiplier], &[shift]) = (multipliers, shifts) else {
        return Err(Error::invalid("requantize_multipliers", "and `requantize_shifts` must have one item each"));
    };
    out.prepare(DType::I8, &input.sizes().replaced(last, channels))?;
    let rows = out.numel() / channels.max(1);
    Ok(Convolution {
        input,
        from: Image::of_matrices(1, rows, input.size(last)),
        to: Image::of_matrices(1, rows, channels),
        weight: weights,
        weight_step: 0,
        // The exporter folds both the bias and the input's offset into `kernel_sum`.
        bias: kernel_sum.or(bias),
        input_offset: if kernel_sum.is_some() { 0 } else { offset("input_offset", input_offset)? },
        weight_offset: offset("filter_offset", filter_offset)?,
        taps: [Taps::POINT; 2],
        groups: 1,
        scales: Scales::Shared(Scale::new(["requantize_multipliers", "requantize_shifts"], multiplier, shift)?),
        output: Output::new("output_offset", output_offset, least, most)?,
    })
}

/// Despite their names, the operands' zero points arrive negated.
pub fn batch_matmul<'a>(
    lhs: &'a Tensor<'a>,
    lhs_offset: i64,
    rhs: &'a Tensor<'a>,
    rhs_offset: i64,
    zero_point: i64,
    multiplier: i64,
    shift: i64,
    _scratch: &Tensor<'_>,
    out: &mut TensorMut<'_>,
) -> Result<Convolution<'a>> {
    require_rank("lhs", lhs, 3..=3)?;
    require_dtype("rhs_transposed", rhs, const { DTypeSet::of(&[DType::I8]) })?;
    let (batch, rows, k, columns) = (lhs.size(0), lhs.size(1), lhs.size(2), rhs.size(1));
    require_same_shape("rhs_transposed", rhs.shape(), &[batch, columns, k])?;
    out.prepare(DType::I8, &[batch, rows, columns])?;
    Ok(Convolution {
        input: lhs,
        from: Image::of_matrices(batch, rows, k),
        to: Image::of_matrices(batch, rows, columns),
        weight: rhs,
        weight_step: rhs.numel() / batch.max(1),
        bias: None,
        input_offset: offset("lhs_zero_point", lhs_offset)?,
        weight_offset: offset("rhs_zero_point", rhs_offset)?,
        taps: [Taps::POINT; 2],
        groups: 1,
        scales: Scales::Shared(Scale::new(["output_multiplier", "output_shift"], multiplier, shift)?),
        output: Output::new("output_zero_point", zero_point, -128, 127)?,
    })
}
