//! `fused::quantized_convolution.out`, on channels-last images.

use rushlight_runtime::internal::ops::fused::QuantizedConvolution;
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::internal::{Scratch, Threads};
use rushlight_runtime::{Context, Result, ScratchSize, TensorMut};

use super::super::staging::{Order, enlarged};
use super::im2col::Im2col;
use super::packing::{IntegerAlgorithm, IntegerPacking, PackedWeight};
use super::requantize::Requantize;
use super::unpacked;
#[cfg(x86_simd)]
use super::winograd;
use crate::gemm::{Activations, IntegerGemm};
use crate::microkernels::Grid;
use crate::microkernels::depthwise::Window;
use crate::microkernels::integer_gemm::Format;
use crate::microkernels::quantized_depthwise::QuantizedImage;
use crate::parts::{div_rem, fill_rows};

pub fn quantized_convolution<const D: u32>(
    context: &mut Context<'_>,
    plan: &QuantizedConvolution<'_>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    run(context, plan, out)
}

fn run(context: &mut Context<'_>, plan: &QuantizedConvolution<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    if out.is_empty() {
        return Ok(());
    }
    let threads = context.threads();
    let mut scratch = context.scratch();
    let im2col = im2col(plan, Order::ChannelsLast.read_int8(threads, plan.input, &mut scratch)?);
    Order::ChannelsLast.write_int8(threads, out, scratch, &mut |out, scratch| {
        if !plan.weight.is_packed() {
            unpacked::convolution(plan, &im2col, out);
            return Ok(());
        }
        let weight = PackedWeight::open(IntegerPacking::for_layer(&plan.weight.shape, plan.groups), &plan.weight)?;
        match weight.packing.algorithm {
            IntegerAlgorithm::Depthwise => depthwise(threads, scratch, plan, &im2col, weight, out),
            #[cfg(x86_simd)]
            _ if takes_winograd(plan) => {
                let epilogue = Requantize::new(&plan.requantization, 0, weight.list(0, 0));
                let out = Grid::new(out, plan.out_shape[1]);
                winograd::convolve(threads, scratch, &im2col, weight.body(0), &epilogue, out)
            }
            _ => grouped(threads, scratch, plan, &im2col, weight, out),
        }
    })
}

pub fn quantized_convolution_scratch(context: &Context<'_>, plan: &QuantizedConvolution<'_>) -> ScratchSize {
    let filters = plan.out_shape[1];
    let outputs = plan.out_shape.iter().product::<usize>();
    let own = match IntegerPacking::for_layer(&plan.weight.shape, plan.groups).filter(|_| plan.weight.is_packed()) {
        #[cfg(x86_simd)]
        Some(_) if takes_winograd(plan) => winograd::scratch(context.threads(), &im2col(plan, &[])),
        Some(packing) if packing.algorithm == IntegerAlgorithm::Gemm => IntegerGemm::scratch(
            context.threads(),
            Format::Int8,
            [outputs / filters, filters / plan.groups, packing.k()],
        ),
        Some(_) if filters > plan.groups => {
            ScratchSize::exactly(plan.input.numel().saturating_mul(filters / plan.groups))
        }
        _ => ScratchSize::NONE,
    };
    let staged_out = if plan.out_is_channels_last { 0 } else { outputs };
    enlarged(own, Order::ChannelsLast.int8_staging_bytes(plan.input).saturating_add(staged_out))
}

#[cfg(x86_simd)]
fn takes_winograd(plan: &QuantizedConvolution<'_>) -> bool {
    plan.groups == 1 && winograd::pays(&im2col(plan, &[]), plan.out_shape[1])
}

/// Of the first group.
fn im2col<'a>(plan: &QuantizedConvolution<'_>, images: &'a [i8]) -> Im2col<'a> {
    let spatial = |shape: &[usize]| if shape.len() == 4 { [shape[2], shape[3]] } else { [1, shape[2]] };
    let (size, taps) = (spatial(plan.input.shape()), spatial(&plan.weight.shape));
    let [y, x] = [0, 1].map(|axis| {
        let slide = plan.slides[axis];
        Window {
            size: size[axis],
            taps: taps[axis],
            stride: slide.stride,
            dilation: slide.dilation,
            padding: slide.padding,
        }
    });
    Im2col {
        images,
        y,
        x,
        out_size: spatial(&plan.out_shape),
        pixel_len: plan.input.size(1),
        channels: plan.weight.shape[1],
        zero_point: plan.requantization.zero_points.input,
    }
}

/// A GEMM for each group.
fn grouped(
    threads: Threads<'_>,
    mut scratch: Scratch<'_>,
    plan: &QuantizedConvolution<'_>,
    im2col: &Im2col<'_>,
    weight: PackedWeight<'_>,
    out: &mut [i8],
) -> Result<()> {
    let filters = plan.out_shape[1] / plan.groups;
    let mut out = Grid::new(out, plan.out_shape[1]);
    for group in 0..plan.groups {
        let im2col = Im2col { images: &im2col.images[group * im2col.channels..], ..*im2col };
        let gather = |pixels, buffer: &mut [i8]| im2col.gather(pixels, buffer);
        let a = if im2col.is_identity() { Activations::Dense(im2col.images) } else { Activations::Gathered(&gather) };
        let gemm = IntegerGemm { a, b: weight.body(group), format: Format::Int8, k: weight.packing.k() };
        let epilogue = Requantize::new(&plan.requantization, group * filters, weight.list(group, 0));
        let c = out.part(0..usize::MAX, group * filters..(group + 1) * filters);
        gemm.compute(threads, scratch.reborrow(), c, &|sums, out| epilogue.write(sums, out))?;
    }
    Ok(())
}

fn depthwise(
    threads: Threads<'_>,
    mut scratch: Scratch<'_>,
    plan: &QuantizedConvolution<'_>,
    im2col: &Im2col<'_>,
    weight: PackedWeight<'_>,
    out: &mut [i8],
) -> Result<()> {
    let Im2col { mut images, y, x, out_size: [height, width], .. } = *im2col;
    let channels = plan.out_shape[1];
    let multiplier = plan.out_shape[1] / plan.groups;
    if multiplier > 1 {
        let repeated = scratch.take::<i8>(images.len().saturating_mul(multiplier))?;
        repeated.chunks_exact_mut(multiplier).zip(images).for_each(|(copies, &value)| copies.fill(value));
        images = repeated;
    }
    let zero_points = plan.requantization.zero_points;
    let image = QuantizedImage {
        y,
        x,
        channels,
        input: &[],
        weights: crate::cast::elements(weight.body(0)),
        weight_sums: weight.list(0, 0),
        scales: plan.requantization.scales.elements(),
        bias: plan.requantization.bias.elements(),
        input_zero_point: zero_points.input,
        out_zero_point: zero_points.out.into(),
        bounds: zero_points.bounds.map(f32::from),
    };
    let image_len = y.size * x.size * channels;
    let row_len = width * channels;
    fill_rows(threads, out.len().saturating_mul(y.taps * x.taps + 8), out, row_len, &|first, mut out| {
        let (mut index, mut out_y) = div_rem(first, height);
        while let Some(rows) =
            out.split_off_mut(..out.len().min((height - out_y) * row_len)).filter(|it| !it.is_empty())
        {
            QuantizedImage { input: &images[index * image_len..][..image_len], ..image }.fill(out_y, width, rows);
            index += 1;
            out_y = 0;
        }
    });
    Ok(())
}
