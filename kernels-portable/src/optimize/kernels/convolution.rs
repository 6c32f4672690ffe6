//! `formula(clamp(convolution(input) + residual))`, computed channels-last from packed filters.

use rushlight_runtime::internal::ops::convolution::{Convolution, convolution_out};
use rushlight_runtime::internal::ops::require_same_shape;
use rushlight_runtime::internal::{Scratch, Threads, glue};
use rushlight_runtime::{Context, Kernel, Result, Schema, ScratchSize, Tensor, TensorMut, Value};

use super::formula::Formula;
use super::images::{as_image, read_image, staging_bytes, write_image};
use super::windows::Windows;
use super::{Filters, Method, OUT, int, ints, tensor, transposed, winograd};
use crate::gemm::{self, Batch, Finish, Packed, Product, View};
use crate::ops::convolution::{Correlation, Depthwise, Volume};
use crate::parts::div_rem;
use crate::simd::Grid;

/// Only the shape of `weight` is read.
const SCHEMA: Schema = Schema::new(
    "fused::convolution.out",
    &[
        tensor("input").any_dim_order(),
        tensor("weight").any_dim_order(),
        ints("stride"),
        ints("padding"),
        ints("dilation"),
        ints("output_padding"),
        int("groups"),
        int("method"),
        tensor("packed"),
        tensor("residual").optional().any_dim_order(),
        tensor("steps").optional(),
        OUT.any_dim_order(),
    ],
);

pub(in crate::optimize) static FUSED_CONVOLUTION: Kernel = Kernel::new(&SCHEMA, run).with_check(check);

/// A convolution of channels-last images.
pub(super) struct Layer<'a> {
    pub correlation: Correlation,
    pub input: &'a [f32],
    pub weights: &'a [f32],
    pub bias: &'a [f32],
    /// Its residual has a row for each pixel of every image.
    pub finish: Finish<'a, f32>,
}

struct Call<'r, 'v, 'm> {
    plan: Convolution<'v>,
    filters: Filters,
    packed: &'v Tensor<'v>,
    residual: Option<&'v Tensor<'v>>,
    steps: Option<&'v Tensor<'v>>,
    out: &'r mut TensorMut<'m>,
}

fn unbox<'r, 'v, 'm>(args: &'r mut [Value<'v, 'm>]) -> Result<Call<'r, 'v, 'm>> {
    use Value::{Int, Ints, Out, Tensor};
    let [
        Tensor(input),
        Tensor(weight),
        Ints(stride),
        Ints(padding),
        Ints(dilation),
        Ints(extra),
        Int(groups),
        Int(method),
        Tensor(packed),
        residual,
        steps,
        Out(out),
    ] = args
    else {
        return Err(glue::mismatch());
    };
    let (method, is_transposed) = (Method::from_code(*method)?, *method == Method::Transposed as i64);
    let plan = convolution_out(input, weight, None, stride, padding, dilation, is_transposed, extra, *groups, out)?;
    let filters = Filters::new(method, &plan);
    Ok(Call { plan, filters, packed, residual: glue::tensor(residual), steps: glue::tensor(steps), out })
}

impl Call<'_, '_, '_> {
    fn volumes(&self) -> Result<[Volume; 3]> {
        Ok([&as_image(self.plan.input)?, self.plan.weight.meta(), &as_image(self.out)?].map(Volume::new))
    }

    fn correlation(&self) -> Result<Correlation> {
        Ok(Correlation::forward(self.volumes()?, &self.plan.slides, self.plan.groups))
    }
}

fn check(context: &mut Context<'_>, args: &mut [Value<'_, '_>]) -> Result<ScratchSize> {
    let call = unbox(args)?;
    if let Some(residual) = call.residual {
        require_same_shape("residual", residual.shape(), call.out.shape())?;
    }
    let tensors = [Some(call.plan.input.meta()), call.residual.map(Tensor::meta), Some(call.out.meta())];
    let staged = tensors.into_iter().flatten().map(staging_bytes).fold(0, usize::saturating_add);
    let correlation = call.correlation()?;
    let own = match call.filters.method {
        Method::Product => {
            let count = correlation.images.saturating_mul(correlation.groups);
            gemm::gathering_scratch(context, count, shape(&correlation))
        }
        Method::Winograd => winograd::scratch(&correlation, context.threads()),
        Method::Depthwise => ScratchSize::NONE,
        Method::Transposed => transposed::scratch(context, &correlation, &call.plan.slides),
    };
    Ok(ScratchSize::new(own.minimum().saturating_add(staged), own.preferred().saturating_add(staged)))
}

fn shape(correlation: &Correlation) -> [usize; 3] {
    [correlation.pixels(), correlation.filters, correlation.channels * correlation.taps()]
}

fn run(context: &mut Context<'_>, args: &mut [Value<'_, '_>]) -> Result<()> {
    let call = unbox(args)?;
    if call.out.is_empty() {
        return Ok(());
    }
    let (threads, mut scratch, correlation) = (context.threads(), context.scratch(), call.correlation()?);
    let (parts, filters) = (call.filters.parts(call.packed.elements())?, call.out.size(1));
    let volumes = call.volumes()?;
    let input = read_image(threads, call.plan.input, &mut scratch)?;
    let residual = call.residual.map(|residual| read_image(threads, residual, &mut scratch)).transpose()?;
    let residual = residual.map(|data| View { data, down: filters, across: 1 });
    Formula::in_place(call.steps, |then| {
        let (weights, bias, finish) = (parts.weights, parts.bias, Finish { residual, bounds: parts.bounds, then });
        let (layer, [_, y, x]) = (Layer { correlation, input, weights, bias, finish }, correlation.axes);
        write_image(threads, call.out, scratch, &mut |out, scratch| {
            match call.filters.method {
                Method::Product => multiply(&layer, call.filters, threads, scratch, out),
                Method::Transposed => {
                    transposed::convolve(&layer, call.filters, volumes, &call.plan.slides, threads, scratch, out)?;
                }
                Method::Winograd => winograd::convolve(&layer, threads, scratch, out)?,
                Method::Depthwise => {
                    Depthwise { axes: [y, x], channels: filters, input, weights, bias, finish }.convolve(threads, out);
                }
            }
            Ok(())
        })
    })
}

/// Fills `out`, which is all the output pixels of `layer` in order.
pub(super) fn multiply(
    layer: &Layer<'_>,
    filters: Filters,
    threads: Threads<'_>,
    scratch: Scratch<'_>,
    out: &mut [f32],
) {
    let Correlation { images, groups, channels, axes: [_, y, x], .. } = layer.correlation;
    let (shape @ [pixels, columns, _], pixel_len) = (shape(&layer.correlation), groups * channels);
    let products = |index: usize, compute: &mut dyn FnMut(&Product<'_, f32>)| {
        let (image, group) = div_rem(index, groups);
        let input = layer.input.get(image * y.size * x.size * pixel_len + group * channels..).unwrap_or_default();
        compute(&Product {
            left: &Windows { axes: [y, x], input, channels, pixel_len },
            right: &Packed(&layer.weights[group * filters.group_len()..]),
            start: Some(View { data: &layer.bias[group * columns..], down: 0, across: 1 }),
            finish: layer.finish.from(image * pixels, group * columns),
        });
    };
    let out = Grid::new(out, groups * columns);
    Batch { count: images * groups, shape, products: &products }.multiply(threads, scratch, out);
}
