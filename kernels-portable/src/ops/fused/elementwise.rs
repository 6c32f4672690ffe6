//! `fused::elementwise.out`

use rushlight_runtime::internal::Threads;
use rushlight_runtime::internal::ops::broadcast_walk;
use rushlight_runtime::internal::ops::fused::{FusedElementwise, MAX_INPUTS};
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{Context, DType, Result, Tensor, TensorMut};

use super::FLOATS;
use crate::activation::evaluate;
use crate::cast::{elements, elements_mut};
use crate::parts::fill_rows;
use crate::stream::{Input, Sink, Source, lockstep};

pub fn elementwise<const D: u32>(
    context: &mut Context<'_>,
    plan: &FusedElementwise<'_>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    let bytes_moved = out.nbytes().saturating_mul(plan.inputs.len() + 1);
    let cost = bytes_moved.saturating_add(out.numel().saturating_mul(plan.expression.steps().len()));
    let lies_as_out = |input: &Tensor<'_>| {
        input.numel() == 1
            || input.numel() == out.numel() && (input.is_contiguous() && out.is_contiguous() || input.same_layout(out))
    };
    if out.dtype() != DType::F32 || !plan.inputs.iter().all(lies_as_out) {
        return broadcast(context.threads(), plan, out);
    }
    fill_rows(context.threads(), cost, out.elements_mut::<f32>(), 1, &|first, out| {
        let mut inputs: [&[f32]; MAX_INPUTS] = [&[]; MAX_INPUTS];
        for (values, input) in inputs.iter_mut().zip(plan.inputs) {
            *values = if input.numel() == 1 { input.elements() } else { &input.elements()[first..][..out.len()] };
        }
        evaluate(&plan.expression, &inputs[..plan.inputs.len()], out);
    });
    Ok(())
}

#[inline(never)]
fn broadcast(threads: Threads<'_>, plan: &FusedElementwise<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    let mut inputs = heapless::Vec::<Input<'_>, MAX_INPUTS>::new();
    for tensor in plan.inputs {
        let input = Input { source: Source::new::<FLOATS, f32>(tensor)?, walk: broadcast_walk(tensor, out) };
        let pushed = inputs.push(input);
        debug_assert!(pushed.is_ok(), "the check limits the inputs");
    }
    lockstep::<MAX_INPUTS>(threads, &inputs, Sink::new::<FLOATS, f32>(out.dtype())?, out, &|blocks, results| {
        evaluate(&plan.expression, &blocks.map(elements)[..plan.inputs.len()], elements_mut(results));
        Ok(())
    })
}
