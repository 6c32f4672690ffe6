//! Max pooling of channels-last images, without the indices.

use rushlight_runtime::internal::glue;
use rushlight_runtime::internal::ops::pooling::max_pool2d_with_indices_out;
use rushlight_runtime::{Context, Device, Kernel, Param, ParamType, Result, Schema, ScratchSize, TensorMut, Value};

use super::images::{read_image, staging_bytes, write_image};
use super::{OUT, ints, tensor};
use crate::number::Real;
use crate::ops::convolution::Axis;
use crate::parts::{div_rem, fill_rows};
use crate::simd::{Isa, with_isa};

const SCHEMA: Schema = Schema::new(
    "fused::max_pool2d.out",
    &[
        tensor("self").any_dim_order(),
        ints("kernel_size"),
        ints("stride"),
        ints("padding"),
        ints("dilation"),
        Param::new("ceil_mode", ParamType::Bool),
        OUT.any_dim_order(),
    ],
);

pub(in crate::optimize) static MAX_POOL: Kernel = Kernel::new(&SCHEMA, run).with_check(check);

fn check(_: &mut Context<'_>, args: &mut [Value<'_, '_>]) -> Result<ScratchSize> {
    use Value::{Bool, Ints, Out, Tensor};
    let [Tensor(input), Ints(size), Ints(stride), Ints(padding), Ints(dilation), Bool(ceil_mode), Out(out)] = args
    else {
        return Err(glue::mismatch());
    };
    max_pool2d_with_indices_out(
        input,
        size,
        stride,
        padding,
        dilation,
        *ceil_mode,
        out,
        &mut TensorMut::placeholder(Device::Cpu),
    )?;
    Ok(ScratchSize::exactly(staging_bytes(input).saturating_add(staging_bytes(out))))
}

fn run(context: &mut Context<'_>, args: &mut [Value<'_, '_>]) -> Result<()> {
    use Value::{Ints, Out, Tensor};
    let [Tensor(input), Ints(size), Ints(stride), Ints(padding), Ints(dilation), _, Out(out)] = args else {
        return Err(glue::mismatch());
    };
    let [y, x] = [0, 1].map(|axis| {
        let item = |list: &[i64]| list.get(axis).or(list.first()).map(|&item| item as usize);
        let taps = item(size).unwrap_or(1);
        Axis {
            size: input.size(axis + 2),
            outputs: out.size(axis + 2),
            taps,
            origin: item(padding).unwrap_or(0).wrapping_neg(),
            step: item(stride).unwrap_or(taps),
            tap_step: item(dilation).unwrap_or(1),
            ..Axis::default()
        }
    });
    let (threads, mut scratch, channels) = (context.threads(), context.scratch(), input.size(1));
    let image = read_image(threads, input, &mut scratch)?;
    write_image(threads, out, scratch, &mut |out, _| {
        fill_rows(threads, size_of_val(image), out, x.outputs * channels, &|first, out| {
            with_isa!(isa => {
                for (row, out) in (first..).zip(out.chunks_exact_mut(x.outputs * channels)) {
                    let (index, down) = div_rem(row, y.outputs);
                    let image = &image[index * y.size * x.size * channels..];
                    for (across, out) in out.chunks_exact_mut(channels).enumerate() {
                        let done = pool::<16>(isa, image, [(&y, down), (&x, across)], 0, out);
                        let done = pool::<4>(isa, image, [(&y, down), (&x, across)], done, out);
                        pool::<1>(isa, image, [(&y, down), (&x, across)], done, out);
                    }
                }
            });
        });
        Ok(())
    })
}

/// Fills a pixel from channel `first` on, `N` at a time, and returns how far it got.
#[inline(always)]
fn pool<const N: usize>(
    isa: impl Isa,
    image: &[f32],
    [(y, down), (x, across)]: [(&Axis, usize); 2],
    mut first: usize,
    out: &mut [f32],
) -> usize {
    let (channels, rows, columns) = (out.len(), y.taps_inside(down), x.taps_inside(across));
    while let Some(out) = out[first..].first_chunk_mut::<N>() {
        let mut peaks = [f32::NEG_INFINITY; N];
        for row in rows.clone() {
            for column in columns.clone() {
                let values =
                    &image[(y.position(down, row) * x.size + x.position(across, column)) * channels + first..][..N];
                for i in 0..N {
                    peaks[i] = peaks[i].greater(values[i]);
                }
                peaks = isa.pin(peaks);
            }
        }
        (*out, first) = (peaks, first + N);
    }
    first
}
