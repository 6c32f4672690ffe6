//! `native_layer_norm`

use rushlight_runtime::internal::ops::normalization::LayerNorm;
use rushlight_runtime::{Context, Result, ScratchSize, TensorMut};

use super::held::{self, Held, LAYER_NORM};
use super::rows::Rows;
use super::statistics::Statistics;
use crate::compiler::Arg;
use crate::copy::transfer::densely;
use crate::launch::Call;
use crate::layout::loops::Loops;
use crate::types::data::Data;

pub fn layer_norm_scratch(_: &Context<'_>, plan: &LayerNorm<'_>) -> ScratchSize {
    match held::fits(plan.len, 1) {
        true => ScratchSize::NONE,
        false => ScratchSize::exactly(Statistics::scratch(
            plan.affine.input.numel() / plan.len,
            &Loops::of([(plan.len, [1])]),
        )),
    }
}

pub fn layer_norm<const D: u32>(
    context: &mut Context<'_>,
    plan: &LayerNorm<'_>,
    out: &mut TensorMut<'_>,
    mean: &mut TensorMut<'_>,
    rstd: &mut TensorMut<'_>,
) -> Result<()> {
    let call = &mut Call::new(context)?;
    let affine = &plan.affine;
    let rows = mean.numel();
    let len = plan.len;
    let input = densely(call, affine.input, out)?;
    if let Some(params) = Rows::new(plan, input, [out, mean, rstd]) {
        return params.launch(call, out.dtype(), mean.dtype());
    }
    if held::fits(len, 1) {
        let mut params = Held::new(input, Data::of_out(out), rows, len, 1);
        params.weight = affine.weight.map_or(Data::ABSENT, Data::of);
        params.bias = affine.bias.map_or(Data::ABSENT, Data::of);
        params.mean = Data::of_out(mean);
        params.rstd = Data::of_out(rstd);
        params.eps = affine.eps;
        return params.launch(call, &LAYER_NORM, Arg::element(mean.dtype()));
    }
    let measured = Statistics::measure(call, input, Loops::of([(rows, [1, len])]), Loops::of([(len, [1])]))?;
    let loops = Loops::of([(rows, [len, len, 1, 0]), (len, [1, 1, 0, 1])]);
    measured.normalize(call, (affine, input), &loops, f64::INFINITY, [out, mean, rstd])
}
