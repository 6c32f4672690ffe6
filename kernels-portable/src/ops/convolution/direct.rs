//! A plain call's way to [`Depthwise`]: weights, and planar images, are transposed in scratch.

use rushlight_runtime::internal::ops::convolution::Convolution;
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::internal::{Scratch, Threads};
use rushlight_runtime::{Context, DType, Meta, ScratchSize, TensorMut};

use super::{Correlation, Depthwise, Volume};
use crate::gemm::Epilogue;
use crate::microkernels::depthwise::MIN_CHANNELS;
use crate::transfer::transpose_floats;

/// The planes that are transposed together.
const SLAB: usize = 16;

fn suits(plan: &Convolution<'_>) -> bool {
    let is_dense = plan.weight.is_contiguous() && plan.bias.is_none_or(|bias| bias.dtype() == DType::F32);
    let is_depthwise = !plan.transposed && Depthwise::suits(plan.weight.shape(), &plan.slides, plan.groups);
    plan.input.dtype() == DType::F32 && !plan.input.is_empty() && is_dense && is_depthwise
}

/// The floats of one slab's input, weights, bias and output.
fn slab_lens(plan: &Convolution<'_>) -> [usize; 4] {
    [plan.input.shape(), plan.weight.shape(), &[0, 0], &plan.out_shape]
        .map(|shape| shape[2..].iter().copied().fold(SLAB, usize::saturating_mul))
}

fn slab_bytes(plan: &Convolution<'_>) -> usize {
    Scratch::bytes_for::<f32>(slab_lens(plan).into_iter().fold(0, usize::saturating_add))
}

fn slab_threads<'c>(context: &Context<'c>, plan: &Convolution<'_>) -> Threads<'c> {
    context.threads().for_cost(plan.input.nbytes().saturating_mul(4))
}

pub(super) fn scratch(context: &Context<'_>, plan: &Convolution<'_>) -> ScratchSize {
    if !suits(plan) {
        return ScratchSize::NONE;
    }
    let slabs = slab_bytes(plan).saturating_add(64).saturating_mul(slab_threads(context, plan).count());
    ScratchSize::new(0, slabs.max(Scratch::bytes_for::<f32>(plan.weight.numel())))
}

/// Returns whether it could: the call must be depthwise, with enough scratch, and an output that lies as the input does.
pub(super) fn convolve(context: &mut Context<'_>, plan: &Convolution<'_>, out: &mut TensorMut<'_>) -> bool {
    if !suits(plan) || out.is_empty() {
        return false;
    }
    let volumes = [plan.input.meta(), plan.weight.meta(), out.meta()].map(Volume::new);
    let [_, y, x] = Correlation::forward(volumes, &plan.slides, plan.groups).axes;
    let layer = Depthwise {
        axes: [y, x],
        channels: plan.groups,
        input: plan.input.elements(),
        weights: plan.weight.elements(),
        epilogue: Epilogue { bias: plan.bias.map(|bias| bias.elements()), ..Epilogue::NONE },
    };
    let order: &[u8] = if out.rank() == 3 { &[0, 2, 1] } else { &[0, 2, 3, 1] };
    let is_channels_last = |meta: &Meta| meta.with_dim_order(order).is_ok_and(|image| image.same_layout(meta));
    if plan.groups >= MIN_CHANNELS && is_channels_last(plan.input) && is_channels_last(out) {
        let threads = context.threads();
        let mut scratch = context.scratch();
        let Ok(weights) = scratch.take::<f32>(layer.weights.len()) else { return false };
        transpose_floats(layer.weights, [layer.channels, y.taps * x.taps], weights, layer.channels);
        Depthwise { weights, ..layer }.convolve(threads, out.elements_mut());
        return true;
    }
    plan.input.is_contiguous() && out.is_contiguous() && by_slabs(context, plan, &layer, out.elements_mut())
}

/// `planar` has its input and weights as the caller does.
fn by_slabs(context: &mut Context<'_>, plan: &Convolution<'_>, planar: &Depthwise<'_>, out: &mut [f32]) -> bool {
    let threads = slab_threads(context, plan);
    let scratch = context.scratch();
    let lens = slab_lens(plan);
    let threads = threads.at_most(scratch.remaining() / slab_bytes(plan).saturating_add(64));
    if scratch.remaining() < slab_bytes(plan) {
        return false;
    }
    let channels = planar.channels;
    let [input_len, taps, _, out_len] = lens.map(|len| len / SLAB);
    let slabs = out.chunks_mut(channels * out_len).enumerate().flat_map(|(image, out)| {
        out.chunks_mut(SLAB * out_len).enumerate().map(move |(slab, out)| (image, slab * SLAB, out))
    });
    let outcome = threads.try_for_each_with(scratch.split(threads.count()), slabs, |scratch, (image, first, out)| {
        let mut scratch = scratch.reborrow();
        let mut floats = scratch.take::<f32>(lens.iter().sum())?;
        let [input, weights, bias, sums] = lens.map(|len| floats.split_off_mut(..len).debug_unwrap());
        let count = out.len() / out_len;
        if count < SLAB {
            [&mut *input, &mut *weights].into_iter().for_each(|unused| unused.fill(0.0));
        }
        transpose_floats(&planar.input[(image * channels + first) * input_len..], [count, input_len], input, SLAB);
        transpose_floats(&planar.weights[first * taps..], [count, taps], weights, SLAB);
        let all_biases = planar.epilogue.bias.unwrap_or_default();
        (first..).zip(&mut *bias).for_each(|(at, bias)| *bias = all_biases.get(at).copied().unwrap_or(0.0));
        let epilogue = Epilogue { bias: Some(bias), ..Epilogue::NONE };
        Depthwise { channels: SLAB, input, weights, epilogue, ..*planar }.convolve(Threads::SERIAL, sums);
        match count {
            SLAB => transpose_floats(sums, [out_len, SLAB], out, out_len),
            _ => (0..).zip(out.chunks_exact_mut(out_len)).for_each(|(channel, plane)| {
                plane.iter_mut().zip(sums[channel..].iter().step_by(SLAB)).for_each(|(to, &sum)| *to = sum);
            }),
        }
        Ok(())
    });
    outcome.is_ok()
}
