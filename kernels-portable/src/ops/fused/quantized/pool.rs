//! `fused::quantized_max_pool2d.out` and `quantized_avg_pool2d.out`, in vectors of channels.

use rushlight_runtime::internal::ops::Planes;
use rushlight_runtime::internal::ops::fused::QuantizedAvgPool;
use rushlight_runtime::internal::ops::pooling::{MaxPool, Sliding};
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{Context, Result, ScratchSize, TensorMut};

use super::super::staging::Order;
use crate::parts::{div_rem, fill_rows};
use crate::simd::{Integers, for_each_piece, vectorize, with_simd};

pub fn quantized_max_pool2d<const D: u32>(
    context: &mut Context<'_>,
    plan: &MaxPool<'_>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    each_row(context, &plan.planes, &plan.windows, out, &max_row)
}

pub fn quantized_avg_pool2d<const D: u32>(
    context: &mut Context<'_>,
    plan: &QuantizedAvgPool<'_>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    each_row(context, &plan.planes, &plan.windows, out, &|row, out| with_simd!(simd => mean_row(simd, plan, row, out)))
}

pub fn quantized_max_pool2d_scratch(_: &Context<'_>, plan: &MaxPool<'_>) -> ScratchSize {
    scratch(&plan.planes)
}

pub fn quantized_avg_pool2d_scratch(_: &Context<'_>, plan: &QuantizedAvgPool<'_>) -> ScratchSize {
    scratch(&plan.planes)
}

fn scratch(planes: &Planes<'_>) -> ScratchSize {
    if planes.lanes > 1 {
        return ScratchSize::NONE;
    }
    let [height, width] = planes.input_size;
    let out_len = planes.input.numel() / (height * width) * planes.out_size[0] * planes.out_size[1];
    ScratchSize::exactly(planes.input.numel().saturating_add(out_len))
}

/// The windows of one row of the output.
struct Row<'a> {
    image: &'a [i8],
    channels: usize,
    windows: &'a [Sliding; 2],
    out_y: usize,
}

impl Row<'_> {
    /// Calls `visit` on the image from each pixel of a window on.
    #[inline(always)]
    fn each_tap(&self, out_x: usize, mut visit: impl FnMut(&[i8])) {
        let [y, x] = self.windows;
        let columns = x.taps(out_x);
        for row in y.taps(self.out_y) {
            let start = (y.origin(self.out_y) + row * y.dilation) * x.size + x.origin(out_x);
            for column in columns.clone() {
                visit(&self.image[(start + column * x.dilation) as usize * self.channels..]);
            }
        }
    }
}

type FillRow<'a> = &'a (dyn Fn(&Row<'_>, &mut [i8]) + Sync);

fn each_row(
    context: &mut Context<'_>,
    planes: &Planes<'_>,
    windows: &[Sliding; 2],
    out: &mut TensorMut<'_>,
    fill: FillRow<'_>,
) -> Result<()> {
    let threads = context.threads();
    let mut scratch = context.scratch();
    let input = planes.input;
    let order = if input.rank() == 4 { Order::ChannelsLast } else { Order::UnbatchedChannelsLast };
    let channels = input.size(input.rank() - 3);
    let images = order.read_int8(threads, input, &mut scratch)?;
    let image_len = planes.input_size[0] * planes.input_size[1] * channels;
    let [out_height, out_width] = planes.out_size;
    order.write_int8(threads, out, scratch, &mut |out, _| {
        fill_rows(threads, images.len(), out, out_width * channels, &|first, out| {
            for (row, out) in (first..).zip(out.chunks_exact_mut(out_width * channels)) {
                let (image, out_y) = div_rem(row, out_height);
                fill(&Row { image: &images[image * image_len..], channels, windows, out_y }, out);
            }
        });
        Ok(())
    })
}

fn max_row(row: &Row<'_>, out: &mut [i8]) {
    const LANES: usize = 32;
    vectorize(
        #[inline(always)]
        || {
            for (out_x, pixel) in out.chunks_exact_mut(row.channels).enumerate() {
                for_each_piece!(LANES, row.channels, |first, count| {
                    let mut peaks = [i8::MIN; LANES];
                    row.each_tap(
                        out_x,
                        #[inline(always)]
                        |values| {
                            for (peak, &value) in peaks.iter_mut().zip(&values[first..][..count]) {
                                *peak = value.max(*peak);
                            }
                        },
                    );
                    pixel[first..][..count].copy_from_slice(&peaks[..count]);
                });
            }
        },
    );
}

/// Sums of so few int8 values are exact in float32.
#[inline(always)]
fn mean_row<S: Integers>(simd: S, plan: &QuantizedAvgPool<'_>, row: &Row<'_>, out: &mut [i8]) {
    let ([y, x], zero_points) = (row.windows, plan.zero_points);
    let out_zero_point = simd.splat(zero_points.out.into());
    let bounds = zero_points.bounds.map(f32::from);
    for (out_x, pixel) in out.chunks_exact_mut(row.channels).enumerate() {
        let taps = (y.taps(row.out_y).count() * x.taps(out_x).count()) as f32;
        let divisor = if plan.counts_padding { (y.kernel * x.kernel) as f32 } else { taps };
        for_each_piece!(S::LANES, row.channels, |first, count| {
            let mut sum = simd.splat(-taps * f32::from(zero_points.input));
            row.each_tap(
                out_x,
                #[inline(always)]
                |values| sum = simd.add(sum, simd.read_i8(&values[first..][..count])),
            );
            let mean = simd.fma(sum, simd.splat(plan.scale / divisor), out_zero_point);
            simd.write_i8(&mut pixel[first..][..count], simd.clamp(mean, bounds));
        });
    }
}
