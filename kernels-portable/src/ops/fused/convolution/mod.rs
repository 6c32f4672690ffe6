//! `fused::convolution.out`

mod band;
mod indirect;
mod transposed;
pub(super) mod winograd;

use rushlight_runtime::internal::ops::fused::FusedConvolution;
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::internal::{Scratch, Threads};
use rushlight_runtime::{Context, DType, Meta, Result, ScratchSize, Tensor, TensorMut};

use self::band::Geometry;
use super::epilogue::{self, apply_in_place, read_epilogue};
use super::packing::{self, Algorithm, PackedWeight};
use super::staging::{Order, bytes_for_floats, enlarged};
use super::{Packing, match_weight};
use crate::cast::elements;
use crate::gemm::Epilogue;
use crate::ops::convolution::{self as plain, Correlation, Depthwise, Volume};

/// A convolution of channels-last float32 images.
#[derive(Clone, Copy)]
struct Layer<'a, W> {
    geometry: Geometry,
    input: &'a [f32],
    /// Each group's panels.
    weights: &'a [W],
    /// Its residual has a row for each pixel of every image.
    epilogue: Epilogue<'a>,
}

pub fn convolution<const D: u32>(
    context: &mut Context<'_>,
    plan: &FusedConvolution<'_>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    if let Some(plain) = plan.plain() {
        plain::convolution::<D>(context, &plain, out)?;
        return apply_in_place(context.threads(), &plan.epilogue, out);
    }
    let threads = context.threads();
    let scratch = context.scratch();
    convolve_packed(threads, scratch, plan, out)
}

fn convolve_packed<'a>(
    threads: Threads<'_>,
    mut scratch: Scratch<'a>,
    plan: &'a FusedConvolution<'a>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    let PackedWeight { packing, header, body: packed } = packing::open(Packing::for_convolution(plan), &plan.weight)?;
    let dtype = plan.input.dtype();
    let volumes = volumes(plan);
    let correlation = Correlation::forward(volumes, &plan.slides, plan.groups);
    let input = Order::ChannelsLast.read(threads, plan.input, &mut scratch)?;
    let epilogue = read_epilogue(threads, &plan.epilogue, Order::ChannelsLast, plan.out_shape[1], &mut scratch)?;

    if packing.algorithm == Algorithm::Depthwise {
        let weight = Tensor::from_bytes(Meta::new(dtype, &plan.weight.shape)?, packed)?;
        let weights = Order::Contiguous.read(threads, &weight, &mut scratch)?;
        let [_, y, x] = correlation.axes;
        return Order::ChannelsLast.write(threads, out, scratch, &mut |out, _| {
            Depthwise { axes: [y, x], channels: plan.groups, input, weights, epilogue }.convolve(threads, out);
            Ok(())
        });
    }
    let geometry = Geometry::of(&correlation);
    let uses_winograd = packing.algorithm == Algorithm::Gemm3x3 && header[0] != 0 && winograd::pays(&geometry);
    Order::ChannelsLast.write(threads, out, scratch, &mut |out, scratch| {
        match_weight!(dtype, W, {
            let layer = Layer::<W> { geometry, input, weights: elements(packed), epilogue };
            if plan.transposed {
                transposed::convolve(&layer, plan, &packing, threads, scratch, out)
            } else if uses_winograd {
                winograd::convolve(&layer, threads, scratch, out)
            } else {
                indirect::convolve(&layer, threads, scratch, out)
            }
        })
    })
}

pub fn convolution_scratch(context: &Context<'_>, plan: &FusedConvolution<'_>) -> ScratchSize {
    if let Some(plain) = plan.plain() {
        return plain::convolution_scratch(context, &plain);
    }
    let Some(packing) = Packing::for_convolution(plan) else { return ScratchSize::NONE };
    let is_float32 = plan.input.dtype() == DType::F32;
    let geometry = Geometry::of(&Correlation::forward(volumes(plan), &plan.slides, plan.groups));
    let threads = context.threads();
    let own = match packing.algorithm {
        Algorithm::Depthwise if is_float32 => ScratchSize::NONE,
        Algorithm::Depthwise => ScratchSize::exactly(bytes_for_floats(plan.weight.shape.iter().product())),
        Algorithm::Transposed => transposed::scratch(plan, threads),
        Algorithm::Gemm3x3 if winograd::pays(&geometry) => {
            winograd::scratch(&geometry, threads).max(indirect::scratch(&geometry, threads))
        }
        Algorithm::Gemm | Algorithm::Gemm3x3 => indirect::scratch(&geometry, threads),
    };
    let operands = [
        Order::ChannelsLast.staging_bytes(plan.input),
        epilogue::staging_bytes(&plan.epilogue, Order::ChannelsLast),
        if is_float32 && plan.out_is_channels_last { 0 } else { bytes_for_floats(plan.out_shape.iter().product()) },
    ];
    operands.into_iter().fold(own, enlarged)
}

/// The input and the output as channels-last images, and a weight whose strides count its taps.
fn volumes(plan: &FusedConvolution<'_>) -> [Volume; 3] {
    let sizes = |shape: &[usize]| match *shape {
        [outer, channels, height, width] => [outer, channels, 1, height, width],
        _ => [shape[0], shape[1], 1, 1, shape[2]],
    };
    let image = |shape: &[usize]| {
        let sizes @ [_, channels, _, height, width] = sizes(shape);
        Volume { sizes, strides: [height * width * channels, 1, 0, width * channels, channels] }
    };
    let weight_sizes = sizes(&plan.weight.shape);
    let weight = Volume { sizes: weight_sizes, strides: [0, 0, 0, weight_sizes[4], 1] };
    [image(plan.input.shape()), weight, image(&plan.out_shape)]
}
