//! `convolution`, as an implicit GEMM: im2col is never written out.

use std::cmp::Reverse;

use rushlight_runtime::internal::ops::convolution::{Convolution, Slide};
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{Context, DType, Meta, Result, ScratchSize, TensorMut};

use crate::gemm::convolution::{self as fused, Convolution as Fused};
use crate::gemm::general::{Axis, Batch, Scaling, Sizes};
use crate::gemm::{depthwise, implicit};
use crate::launch::Call;
use crate::layout::loops::{Loop, Loops};
use crate::layout::walk::Divisor;
use crate::types::data::Data;

/// In multiplications.
const LEAST_TENSOR_CORE_WORK: usize = 1 << 22;

/// The sizes and the strides of an image or a weight, as if it had three spatial dims.
fn in_five_dims(meta: &Meta) -> [[usize; 5]; 2] {
    let dim = |at: usize| if at < 2 { Some(at) } else { (at + meta.rank()).checked_sub(5).filter(|&dim| dim >= 2) };
    let strides = meta.strides();
    [
        std::array::from_fn(|at| dim(at).map_or(1, |dim| meta.size(dim))),
        std::array::from_fn(|at| dim(at).map_or(0, |dim| strides[dim])),
    ]
}

fn sizes(plan: &Convolution<'_>) -> Sizes {
    let ([input, _], [taps, _]) = (in_five_dims(plan.input), in_five_dims(plan.weight));
    let reach = |(dim, slide): (usize, &Slide)| {
        let spans = [input[2 + dim].saturating_mul(slide.stride), taps[2 + dim].saturating_mul(slide.dilation)];
        spans.into_iter().fold(slide.padding.saturating_mul(2), usize::saturating_add)
    };
    let filters = plan.out_shape[1];
    let sums = plan.out_shape.iter().product::<usize>();
    let out_spans = plan.out_shape[2..].iter().rev().zip(plan.slides.iter().rev());
    let out_spans = out_spans.map(|(pixels, slide)| pixels.saturating_mul(slide.stride));
    let counts = [plan.input.numel(), plan.weight.numel(), sums];
    let largest = plan.slides.iter().enumerate().map(reach).chain(out_spans).chain(counts).max();
    Sizes {
        dtype: plan.input.dtype(),
        batches: plan.groups,
        rows: filters / plan.groups,
        columns: sums / filters.max(1),
        k: plan.weight.numel() / filters.max(1),
        is_huge: largest.is_some_and(|largest| largest >= 1 << 30),
    }
}

pub fn convolution_scratch(_: &Context<'_>, plan: &Convolution<'_>) -> ScratchSize {
    ScratchSize::exactly(sizes(plan).scratch())
}

pub fn convolution<const D: u32>(
    context: &mut Context<'_>,
    plan: &Convolution<'_>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    let call = &mut Call::new(context)?;
    // The general kernel serves float32 well in any dim order, and small tensors with less to compile.
    let suits_tensor_cores =
        matches!(out.dtype(), DType::F16 | DType::BF16) || out.dtype() == DType::F32 && call.allows_tf32();
    if suits_tensor_cores && sizes(plan).padded_work() >= LEAST_TENSOR_CORE_WORK && has_fused_kernel(plan) {
        return launch_fused(call, &Fused::new(plan, out));
    }
    launch_general(call, plan, out)
}

/// Whether [`launch_fused`] takes this shape of convolution.
pub fn has_fused_kernel(plan: &Convolution<'_>) -> bool {
    // Groups of a filter or two would leave a tile all but empty.
    let filters = plan.out_shape[1] / plan.groups;
    let is_depthwise = filters == 1 && plan.input.size(1) == plan.groups && !plan.transposed;
    plan.input.rank() <= 4 && fused::fits(plan) && (plan.groups == 1 || filters >= 4 || is_depthwise)
}

pub fn launch_fused(call: &mut Call<'_>, convolution: &Fused) -> Result<()> {
    if depthwise::suits(convolution) {
        depthwise::launch(call, convolution)
    } else {
        implicit::launch(call, convolution)
    }
}

/// For any dtype and shape.
pub fn launch_general(call: &mut Call<'_>, plan: &Convolution<'_>, out: &TensorMut<'_>) -> Result<()> {
    let scaling =
        Scaling { addend: plan.bias.map_or(Data::ABSENT, Data::of), addend_strides: [1, 0], ..Scaling::default() };
    let ([input, input_steps], [taps, weight_steps]) = (in_five_dims(plan.input), in_five_dims(plan.weight));
    let [pixels, out_steps] = in_five_dims(out);
    let sizes = sizes(plan);
    let channels = input[1] / plan.groups;
    let [filter_step, channel_step, group_step] = match plan.transposed {
        true => [weight_steps[1], weight_steps[0], channels * weight_steps[0]],
        false => [weight_steps[0], weight_steps[1], sizes.rows * weight_steps[0]],
    };
    let spreads = plan.transposed && plan.slides.iter().any(|slide| slide.stride > 1);
    let is_checked = |dim: usize| {
        let (Slide { stride, padding, dilation }, pixels, taps) = (plan.slides[dim], pixels[2 + dim], taps[2 + dim]);
        // A fused convolution may have padding after the image alone.
        let last = pixels
            .saturating_sub(1)
            .saturating_mul(stride)
            .saturating_add(taps.saturating_sub(1).saturating_mul(dilation));
        padding > 0 || if plan.transposed { pixels > 1 || taps > 1 } else { last >= input[2 + dim] }
    };
    let first_checked = (0..3).position(is_checked).unwrap_or(3);

    let mut columns = [Loop { size: pixels[0], strides: [input_steps[0], out_steps[0], 0, 0, 0] }; 4];
    let mut k = [Loop { size: channels, strides: [input_steps[1], channel_step, 0, 0, 0] }; 4];
    let mut axes = [Axis::NONE; 3];
    let mut b_start = 0usize;
    for (dim, &Slide { stride, padding, dilation }) in plan.slides.iter().enumerate() {
        // The input position is `origin + by_pixel * pixel + by_tap * tap`, over `spread`.
        let [origin, by_pixel, by_tap, spread] = match plan.transposed {
            true => [padding, 1, dilation.wrapping_neg(), stride],
            false => [padding.wrapping_neg(), stride, dilation, 1],
        };
        let step = if spreads { 0 } else { input_steps[2 + dim] };
        let moving = |by: usize, other: usize| {
            let coordinate = |axis| if axis == dim && dim >= first_checked { by } else { 0 };
            [by.wrapping_mul(step), other, coordinate(0), coordinate(1), coordinate(2)]
        };
        columns[1 + dim] = Loop { size: pixels[2 + dim], strides: moving(by_pixel, out_steps[2 + dim]) };
        k[1 + dim] = Loop { size: taps[2 + dim], strides: moving(by_tap, weight_steps[2 + dim]) };
        axes[dim] = Axis { origin, size: input[2 + dim], stride: input_steps[2 + dim], spread: Divisor::new(spread) };
        b_start = b_start.wrapping_add(origin.wrapping_mul(step));
    }
    // The weight is read in the order that it lies in.
    k.sort_unstable_by_key(|each| Reverse(each.strides[1]));
    Batch {
        sizes,
        a: Data::of(plan.weight),
        b: Data::of(plan.input),
        out: Data::of_out(out),
        b_start,
        batch_strides: [group_step, channels * input_steps[1], sizes.rows * out_steps[1]],
        row_strides: [filter_step, out_steps[1]],
        columns: columns.into_iter().collect(),
        k: k.into_iter().collect::<Loops<5>>(),
        axes,
        checked_axes: 3 - first_checked,
        scaling,
    }
    .run(call)
}
