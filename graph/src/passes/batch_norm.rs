//! Folding a batch norm, or any other scale and shift of each channel, into the convolution before it.

use alloc::vec::Vec;
use alloc::{format, vec};

use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{DType, Meta, Result, Tensor, bf16, f16};

use super::Context;
use super::convolution::{BIAS, GROUPS, TRANSPOSED, WEIGHT};
use crate::ir::{Arg, Graph, NodeId, Op, ValueId, params};

pub fn run(graph: &mut Graph<'_>, context: &mut Context<'_>) -> Result<()> {
    for node in graph.nodes() {
        if let Some((chain, affine)) = find(graph, node) {
            fold(graph, context, &chain, &affine)?;
        }
    }
    Ok(())
}

/// What is done to the sums of one filter.
#[derive(Clone, Copy, Debug)]
struct Affine {
    scale: f64,
    shift: f64,
}

impl Affine {
    fn then(self, next: Self) -> Self {
        Self { scale: self.scale * next.scale, shift: self.shift * next.scale + next.shift }
    }
}

/// A convolution and the nodes that follow it, with what they all do to each filter's sums.
fn find(graph: &Graph<'_>, node: NodeId) -> Option<(Vec<NodeId>, Vec<Affine>)> {
    let convolution = Some(&graph[node]).filter(|node| node.op == Op::FusedConvolution)?;
    let mut value = convolution.output()?;
    let filters = graph.meta(value)?.size(1);
    // A grouped transposed weight has no dim that runs over the filters.
    if !convolution.arg(TRANSPOSED).is(0.0) && !convolution.arg(GROUPS).is(1.0) {
        return None;
    }
    let bias = vector(graph, convolution.arg(BIAS), filters, 0.0)?;
    let mut affine: Vec<Affine> = bias.into_iter().map(|shift| Affine { scale: 1.0, shift }).collect();
    let mut chain = vec![node];
    while let Some(user) = graph.sole_user(value).filter(|&user| graph[user].block == convolution.block)
        && let Some(next) = per_channel(graph, user, value, filters)
    {
        affine.iter_mut().zip(next).for_each(|(affine, next)| *affine = affine.then(next));
        chain.push(user);
        value = graph[user].output()?;
    }
    let is_finite = affine.iter().all(|each| (each.scale as f32).is_finite() && (each.shift as f32).is_finite());
    (chain.len() > 1 && is_finite).then_some((chain, affine))
}

/// What `user` does to each channel of `value`, if that is to scale and shift it by constants.
fn per_channel(graph: &Graph<'_>, user: NodeId, value: ValueId, channels: usize) -> Option<Vec<Affine>> {
    let node = &graph[user];
    let image = graph.meta(value)?;
    let output = graph.meta(node.output()?)?;
    if node.input(0) != Some(value) || output.dtype() != image.dtype() || output.shape() != image.shape() {
        return None;
    }
    if node.op == Op::BatchNorm {
        let [weight, bias, mean, variance] = [(1, 1.0), (2, 0.0), (3, 0.0), (4, 1.0)]
            .map(|(position, absent)| vector(graph, node.arg(position), channels, absent));
        let (weight, bias, mean, variance) = (weight?, bias?, mean?, variance?);
        let epsilon = node.arg(params::batch_norm::EPS).scalar()?.to_f64();
        let affine = |channel: usize| {
            let scale = weight[channel] / libm::sqrt(variance[channel] + epsilon);
            Affine { scale, shift: bias[channel] - mean[channel] * scale }
        };
        let has_other_results = node.outputs.iter().skip(1).any(|&output| graph.is_used(output));
        return (!has_other_results).then(|| (0..channels).map(affine).collect());
    }

    let other = graph.meta(node.input(1)?)?;
    let channel_dim = other.rank().checked_sub(image.rank() - 1)?;
    let numbers = vector(graph, node.arg(1), channels, 0.0).filter(|_| other.size(channel_dim) == channels)?;
    let affine: fn(f64) -> Affine = match node.op {
        Op::Mul => |scale| Affine { scale, shift: 0.0 },
        Op::Add if node.arg(params::add::ALPHA).is(1.0) => |shift| Affine { scale: 1.0, shift },
        _ => return None,
    };
    Some(numbers.into_iter().map(affine).collect())
}

/// The elements of a constant that has `len`, or `absent` that many times for `None`.
fn vector(graph: &Graph<'_>, arg: &Arg<'_>, len: usize, absent: f64) -> Option<Vec<f64>> {
    if *arg == Arg::None {
        return Some(vec![absent; len]);
    }
    let tensor = graph.constant(arg.value()?).filter(|tensor| tensor.numel() == len)?;
    match tensor.dtype() {
        DType::F32 => Some(tensor.elements::<f32>().iter().map(|&element| element.into()).collect()),
        DType::F16 => Some(tensor.elements::<f16>().iter().map(|&element| element.into()).collect()),
        DType::BF16 => Some(tensor.elements::<bf16>().iter().map(|&element| element.into()).collect()),
        _ => None,
    }
}

fn fold(graph: &mut Graph<'_>, context: &mut Context<'_>, chain: &[NodeId], affine: &[Affine]) -> Result<()> {
    let (first, last) = (chain[0], chain[chain.len() - 1]);
    let Some((weight, tensor)) = graph[first].input(WEIGHT).and_then(|it| Some((it, graph.constant(it)?))) else {
        return Ok(());
    };
    let meta = *tensor.meta();
    let vector = Meta::new(tensor.dtype(), &[affine.len()])?;
    let filter_dim = usize::from(!graph[first].arg(TRANSPOSED).is(0.0));
    let scales: Vec<f32> = affine.iter().map(|each| each.scale as f32).collect();
    let shifts: Vec<f32> = affine.iter().map(|each| each.shift as f32).collect();

    let mut is_finite = true;
    let recipe = format!("{} times {scales:?} along {filter_dim}", graph.recipe(weight));
    let scaled = context.constants.compute(recipe, meta.nbytes(), |scaled| {
        is_finite &= scale(&tensor, &scales, meta.stride(filter_dim), scaled);
        Ok(())
    })?;
    let shifted = context.constants.compute(format!("{shifts:?} as {vector}"), vector.nbytes(), |bias| {
        is_finite &= write(vector.dtype(), shifts.iter().copied(), bias);
        Ok(())
    })?;
    // In half precision, the products may overflow where the plain program's sums don't.
    if !is_finite {
        return Ok(());
    }
    graph.data(weight).inspect(|data| context.constants.release(data));

    let mut args = graph[first].args.clone();
    args[WEIGHT] = graph.add_constant(meta, scaled).into();
    args[BIAS] = graph.add_constant(vector, shifted).into();
    graph.take_over_errors(last, chain.iter().copied());
    graph.replace(last, Op::FusedConvolution, args);
    Ok(())
}

/// Scales each run of `run` elements by the next of `scales`, in turn. Returns whether all the products are finite.
fn scale(weight: &Tensor<'_>, scales: &[f32], run: usize, scaled: &mut [u8]) -> bool {
    let dtype = weight.dtype();
    let runs = weight.bytes().chunks(run * dtype.size()).zip(scaled.chunks_mut(run * dtype.size()));
    let mut is_finite = true;
    for ((from, to), &scale) in runs.zip(scales.iter().cycle()) {
        is_finite &= match dtype {
            DType::F16 => write(dtype, bytemuck::cast_slice::<_, f16>(from).iter().map(|it| it.to_f32() * scale), to),
            DType::BF16 => write(dtype, bytemuck::cast_slice::<_, bf16>(from).iter().map(|it| it.to_f32() * scale), to),
            _ => write(dtype, bytemuck::cast_slice::<_, f32>(from).iter().map(|it| it * scale), to),
        };
    }
    is_finite
}

/// Returns whether all of `numbers` are finite in `dtype`.
fn write(dtype: DType, numbers: impl Iterator<Item = f32>, bytes: &mut [u8]) -> bool {
    fn store<T: bytemuck::Pod + Into<f32>>(numbers: impl Iterator<Item = T>, bytes: &mut [u8]) -> bool {
        let elements = bytemuck::cast_slice_mut::<u8, T>(bytes);
        elements.iter_mut().zip(numbers).for_each(|(element, number)| *element = number);
        elements.iter().fold(true, |all, &element| all & element.into().is_finite())
    }
    match dtype {
        DType::F16 => store(numbers.map(f16::from_f32), bytes),
        DType::BF16 => store(numbers.map(bf16::from_f32), bytes),
        _ => store(numbers, bytes),
    }
}
