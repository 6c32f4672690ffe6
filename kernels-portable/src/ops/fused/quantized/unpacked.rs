//! Plain loops, for weights that were not packed.

use half::bf16;
use rushlight_runtime::internal::ops::fused::{DynamicLinear, QuantizedConvolution, QuantizedLinear, Requantization};
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{DType, Tensor};

use super::im2col::Im2col;
use super::requantize::round;
use crate::ops::convolution::Volume;

fn requantize(plan: &Requantization<'_>, filter: usize, sum: i32) -> i8 {
    let [scale, bias] = [plan.scales, plan.bias].map(|list| list.elements::<f32>()[filter]);
    round(sum as f32 * scale + bias, plan.zero_points)
}

pub(super) fn linear(plan: &QuantizedLinear<'_>, out: &mut [i8]) {
    let zero_point = i32::from(plan.requantization.zero_points.input);
    let weight = matrix(plan.weight.tensor);
    for (row, out) in plan.input.elements::<i8>().chunks_exact(plan.k).zip(out.chunks_exact_mut(plan.n)) {
        for (filter, out) in out.iter_mut().enumerate() {
            let terms = row.iter().enumerate().map(|(k, &value)| (i32::from(value) - zero_point) * weight(filter, k));
            *out = requantize(&plan.requantization, filter, terms.sum());
        }
    }
}

pub(super) fn convolution(plan: &QuantizedConvolution<'_>, im2col: &Im2col<'_>, out: &mut [i8]) {
    let Im2col { images, y, x, out_size: [height, width], pixel_len, channels, zero_point } = *im2col;
    let weights = plan.weight.tensor.elements::<i8>();
    let strides = Volume::new(plan.weight.tensor).strides;
    let filters = plan.out_shape[1];
    for (pixel, out) in out.chunks_exact_mut(filters).enumerate() {
        let image = pixel / width / height;
        let out_y = pixel / width % height;
        let out_x = pixel % width;
        for (filter, out) in out.iter_mut().enumerate() {
            let first_channel = filter / (filters / plan.groups) * channels;
            let mut sum = 0;
            for (tap_y, tap_x) in (0..y.taps).flat_map(|tap_y| (0..x.taps).map(move |tap_x| (tap_y, tap_x))) {
                let (input_y, input_x) = (y.position(out_y, tap_y), x.position(out_x, tap_x));
                if input_y >= y.size || input_x >= x.size {
                    continue;
                }
                let inputs = &images[((image * y.size + input_y) * x.size + input_x) * pixel_len + first_channel..];
                let tap = filter * strides[0] + tap_y * strides[3] + tap_x * strides[4];
                for (channel, &value) in inputs[..channels].iter().enumerate() {
                    sum += (i32::from(value) - i32::from(zero_point)) * i32::from(weights[tap + channel * strides[1]]);
                }
            }
            *out = requantize(&plan.requantization, filter, sum);
        }
    }
}

/// Writes `sum + bias`.
pub(super) fn dynamic_linear(plan: &DynamicLinear<'_>, scales: &Tensor<'_>, out: &mut [f32]) {
    let weight = matrix(plan.weight.tensor);
    let groups = scales.size(1);
    let group_scale = |at: usize| match scales.dtype() {
        DType::BF16 => scales.elements::<bf16>()[at].into(),
        _ => scales.elements::<f32>()[at],
    };
    let rows = plan.input.elements::<i8>().chunks_exact(plan.k).zip(plan.parameters.elements::<f32>().as_chunks().0);
    for ((row, &[scale, zero_point]), out) in rows.zip(out.chunks_exact_mut(plan.n)) {
        for (filter, out) in out.iter_mut().enumerate() {
            let mut total = 0.0;
            for (group, values) in row.chunks_exact(plan.k / groups).enumerate() {
                let term =
                    |(k, &value): (usize, &i8)| (i32::from(value) - i32::from(zero_point as i8)) * weight(filter, k);
                let sum: i32 = (group * values.len()..).zip(values).map(term).sum();
                total += sum as f32 * group_scale(filter * groups + group);
            }
            *out = total * scale + plan.epilogue.bias.map_or(0.0, |bias| bias.elements::<f32>()[filter]);
        }
    }
}

/// A weight's values by row and column, whether it has 8 bits or 4.
fn matrix<'a>(weight: &'a Tensor<'_>) -> impl Fn(usize, usize) -> i32 + 'a {
    let bytes = weight.bytes();
    let is_int4 = weight.dtype() == DType::U8;
    let [row_stride, column_stride] = [0, 1].map(|dim| weight.stride(dim));
    move |row, column| match is_int4 {
        true => i32::from(bytes[row * row_stride + column / 2 * column_stride] >> (column % 2 * 4) & 15) - 8,
        false => bytes[row * row_stride + column * column_stride].cast_signed().into(),
    }
}
