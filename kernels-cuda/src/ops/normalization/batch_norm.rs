//! The three forms of `_native_batch_norm_legit`.

use rushlight_runtime::internal::ops::normalization::{BatchNorm, FrozenBatchNorm};
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{Context, Meta, Result, ScratchSize, TensorMut};

use super::MAP;
use super::statistics::Statistics;
use crate::elementwise::map::Function;
use crate::launch::Call;
use crate::layout::loops::Loops;
use crate::types::data::Data;

pub fn batch_norm_scratch(_: &Context<'_>, plan: &BatchNorm<'_>) -> ScratchSize {
    ScratchSize::exactly(if plan.training {
        Statistics::scratch(plan.channels.len, &Loops::from(&plan.reduced()))
    } else {
        0
    })
}

pub fn batch_norm<const D: u32>(
    context: &mut Context<'_>,
    plan: &BatchNorm<'_>,
    running_mean: &mut TensorMut<'_>,
    running_var: &mut TensorMut<'_>,
    out: &mut TensorMut<'_>,
    save_mean: &mut TensorMut<'_>,
    save_invstd: &mut TensorMut<'_>,
) -> Result<()> {
    let call = &mut Call::new(context)?;
    let [mean, variance] = [Data::of_out(running_mean), Data::of_out(running_var)];
    if !plan.training {
        return infer(call, plan, [mean, variance], out);
    }
    let measured = train(call, plan, [out, save_mean, save_invstd])?;
    let count = plan.reduced().count() as f64;
    let updates = [(mean, measured.mean, 1.0), (variance, measured.variance, count / (count - 1.0))];
    updates.into_iter().try_for_each(|(running, latest, correction)| {
        let operands = [running, running, latest, Data::constant(plan.momentum), Data::constant(correction)];
        measured.each(call, Function(&MAP, "Blend"), &operands)
    })
}

pub fn batch_norm_no_stats<const D: u32>(
    context: &mut Context<'_>,
    plan: &BatchNorm<'_>,
    out: &mut TensorMut<'_>,
    save_mean: &mut TensorMut<'_>,
    save_invstd: &mut TensorMut<'_>,
) -> Result<()> {
    train(&mut Call::new(context)?, plan, [out, save_mean, save_invstd]).map(drop)
}

pub fn batch_norm_no_training<const D: u32>(
    context: &mut Context<'_>,
    plan: &FrozenBatchNorm<'_>,
    out: &mut TensorMut<'_>,
    _save_mean: &mut TensorMut<'_>,
    _save_invstd: &mut TensorMut<'_>,
) -> Result<()> {
    infer(&mut Call::new(context)?, &plan.norm, plan.running.map(Data::of), out)
}

/// Over the output, the input, and then any number of tensors with an element for each channel.
fn by_channel<const N: usize>(input: &Meta, out: &Meta) -> Loops<N> {
    let [out_strides, strides] = [out, input].map(Meta::strides);
    let each = |dim: usize| {
        std::array::from_fn::<_, N, _>(|tensor| match tensor {
            0 => out_strides[dim],
            1 => strides[dim],
            _ => usize::from(dim == 1),
        })
    };
    Loops::of(out.dim_order().iter().map(|&dim| (out.size(dim.into()), each(dim.into()))))
}

fn infer(call: &mut Call<'_>, plan: &BatchNorm<'_>, [mean, variance]: [Data; 2], out: &TensorMut<'_>) -> Result<()> {
    let affine = &plan.affine;
    let (weight, bias) = (Data::or(affine.weight, 1.0), Data::or(affine.bias, 0.0));
    let operands =
        [Data::of_out(out), Data::of(affine.input), mean, variance, weight, bias, Data::constant(affine.eps)];
    Function(&MAP, "NormalizeFrozen").map(call, out.dtype(), &by_channel(affine.input, out), &operands)
}

fn train(call: &mut Call<'_>, plan: &BatchNorm<'_>, outs: [&TensorMut<'_>; 3]) -> Result<Statistics> {
    let input = Data::of(plan.affine.input);
    let measured = Statistics::measure(call, input, Loops::beside(&plan.kept()), Loops::from(&plan.reduced()))?;
    // PyTorch leaves a constant channel at its bias when there is no `eps` to divide by.
    measured.normalize(call, (&plan.affine, input), &by_channel(plan.affine.input, outs[0]), 0.0, outs)?;
    Ok(measured)
}
