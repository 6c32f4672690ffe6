//! `clamp(convolution(input) + residual)`, computed channels-last from packed filters.

use rushlight_runtime::internal::ops::convolution::{Convolution, convolution_out};
use rushlight_runtime::internal::{Scratch, Threads, glue};
use rushlight_runtime::{
    Context, DType, Kernel, Param, ParamType, Result, Schema, ScratchSize, Tensor, TensorMut, Value,
};

use super::images::{as_image, read_image, staging_bytes, write_image};
use super::{F32, Filters, Method, OUT, depthwise, ints, tensor, winograd};
use crate::cast::Reader;
use crate::gemm::{self, Batch, Finish, Left, Packed, Product, View};
use crate::ops::convolution::{Correlation, Patches, Volume};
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
        Param::new("groups", ParamType::Int),
        tensor("packed"),
        tensor("residual").optional().any_dim_order(),
        OUT.any_dim_order(),
    ],
);

pub(in crate::optimize) static FUSED_CONVOLUTION: Kernel = Kernel::new(&SCHEMA, run).with_check(check);

/// A convolution of channels-last images.
pub(super) struct Layer<'a> {
    pub correlation: Correlation,
    pub input: &'a [f32],
    pub filters: Filters<'a>,
    pub residual: Option<&'a [f32]>,
}

struct Call<'r, 'v, 'm> {
    plan: Convolution<'v>,
    packed: &'v Tensor<'v>,
    residual: Option<&'v Tensor<'v>>,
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
        Int(groups),
        Tensor(packed),
        residual,
        Out(out),
    ] = args
    else {
        return Err(glue::mismatch());
    };
    let plan = convolution_out(input, weight, None, stride, padding, dilation, false, &[], *groups, out)?;
    Ok(Call { plan, packed, residual: glue::tensor(residual), out })
}

impl Call<'_, '_, '_> {
    fn correlation(&self) -> Result<Correlation> {
        let volumes = [&as_image(self.plan.input)?, self.plan.weight.meta(), &as_image(self.out)?].map(Volume::new);
        Ok(Correlation::forward(volumes, &self.plan.slides, self.plan.groups))
    }
}

fn check(context: &mut Context<'_>, args: &mut [Value<'_, '_>]) -> Result<ScratchSize> {
    let call = unbox(args)?;
    let tensors = [Some(call.plan.input.meta()), call.residual.map(Tensor::meta), Some(call.out.meta())];
    let staged = tensors.into_iter().flatten().map(staging_bytes).fold(0, usize::saturating_add);
    let correlation = call.correlation()?;
    let own = match Filters::is_winograd(call.packed, call.plan.weight) {
        true => winograd::scratch(&correlation, context.threads()),
        false => gemm::scratch(context, DType::F32, correlation.images, shape(&correlation), false),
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
    let (threads, mut scratch) = (context.threads(), context.scratch());
    let layer = Layer {
        correlation: call.correlation()?,
        input: read_image(call.plan.input, &mut scratch)?,
        filters: Filters::read(call.packed, &call.plan)?,
        residual: call.residual.map(|residual| read_image(residual, &mut scratch)).transpose()?,
    };
    write_image(call.out, scratch, &mut |out, scratch| match layer.filters.method {
        Method::Product => multiply(&layer, threads, scratch, out),
        Method::Winograd => winograd::convolve(&layer, threads, scratch, out),
        Method::Depthwise => {
            depthwise::convolve(&layer, threads, out);
            Ok(())
        }
    })
}

fn multiply(layer: &Layer<'_>, threads: Threads<'_>, scratch: Scratch<'_>, out: &mut [f32]) -> Result<()> {
    let Layer { correlation, filters, .. } = layer;
    let input = Reader::from_bytes::<F32>(DType::F32, bytemuck::cast_slice(layer.input))?;
    let shape @ [pixels, columns, _] = shape(correlation);
    let products = |image: usize, compute: &mut dyn FnMut(&Product<'_, f32>)| {
        let patches = Patches { correlation, input, start: image * correlation.input_strides[0] };
        let pointwise = patches.as_matrix();
        let residual = layer.residual.map(|data| View { data, down: columns, across: 1 }.from(image * pixels, 0));
        compute(&Product {
            left: pointwise.as_ref().map_or(&patches as &dyn Left<f32>, |matrix| matrix),
            right: &Packed(filters.weights),
            start: Some(View { data: filters.bias, down: 0, across: 1 }),
            finish: Finish { residual, bounds: Some(filters.bounds) },
        });
    };
    Batch { count: correlation.images, shape, products: &products }.multiply(threads, scratch, Grid::new(out, columns));
    Ok(())
}
