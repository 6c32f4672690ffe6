//! `fused::max_pool2d.out`, in vectors of channels.

use rushlight_runtime::internal::ops::pooling::{MaxPool, Sliding};
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{Context, DType, Result, ScratchSize, TensorMut};

use super::staging::{Order, bytes_for_floats};
use crate::math::Group;
use crate::parts::{div_rem, fill_rows};
use crate::simd::{Simd, with_simd};

pub fn max_pool2d<const D: u32>(context: &mut Context<'_>, plan: &MaxPool<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    let threads = context.threads();
    let mut scratch = context.scratch();
    let input = plan.planes.input;
    let order = if input.rank() == 4 { Order::ChannelsLast } else { Order::UnbatchedChannelsLast };
    let channels = input.size(input.rank() - 3);
    let images = order.read(threads, input, &mut scratch)?;
    let [height, width] = plan.planes.input_size;
    let [out_height, out_width] = plan.planes.out_size;
    order.write(threads, out, scratch, &mut |out, _| {
        fill_rows(threads, size_of_val(images), out, out_width * channels, &|first, out| {
            for (row, out) in (first..).zip(out.chunks_exact_mut(out_width * channels)) {
                let (image, y) = div_rem(row, out_height);
                let image = &images[image * height * width * channels..];
                with_simd!(simd => pool_row(simd, image, &plan.windows, y, channels, out));
            }
        });
        Ok(())
    })
}

pub fn max_pool2d_scratch(_: &Context<'_>, plan: &MaxPool<'_>) -> ScratchSize {
    let planes = &plan.planes;
    if planes.input.dtype() == DType::F32 && planes.lanes > 1 {
        return ScratchSize::NONE;
    }
    let [height, width] = planes.input_size;
    let out_len = planes.input.numel() / (height * width) * planes.out_size[0] * planes.out_size[1];
    ScratchSize::exactly(bytes_for_floats(planes.input.numel()).saturating_add(bytes_for_floats(out_len)))
}

#[inline(always)]
fn pool_row<S: Simd>(simd: S, image: &[f32], windows: &[Sliding; 2], out_y: usize, channels: usize, out: &mut [f32]) {
    let [y, x] = windows;
    let rows = y.taps(out_y);
    for (out_x, pixel) in out.chunks_exact_mut(channels).enumerate() {
        let columns = x.taps(out_x);
        for (index, out) in pixel.chunks_mut(Group::<S>::LEN).enumerate() {
            let mut peaks = Group::splat(simd, f32::NEG_INFINITY);
            for row in rows.clone() {
                let row_start = (y.origin(out_y) + row * y.dilation) * x.size + x.origin(out_x);
                for column in columns.clone() {
                    // Lanes past the pixel hold its neighbour's channels, and are not written.
                    let start = (row_start + column * x.dilation) as usize * channels + index * Group::<S>::LEN;
                    let values = Group::read(simd, &image[start..]);
                    peaks = values.nan_or(peaks.max(values));
                }
            }
            peaks.write(out);
        }
    }
}
