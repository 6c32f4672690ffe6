//! Moving each `dequantize` and `quantize` up to the layer between them. No result changes by a bit.

use alloc::vec;

use super::super::each_node;
use super::operands::{Quantization, bounds};
use crate::ir::{Arg, Graph, NodeId, Op, ValueId};

pub fn tighten(graph: &mut Graph<'_>) {
    each_node(graph, |graph, node| match graph[node].op {
        Op::Reshape | Op::Permute => sink_dequantize(graph, node),
        Op::Quantize => {
            let mut quantize = node;
            loop {
                if absorb_clamp(graph, quantize).is_none() {
                    let Some(hoisted) = hoist_quantize(graph, quantize) else { break };
                    quantize = hoisted;
                }
            }
            cancel(graph, quantize)
        }
        _ => None,
    });
}

/// The node that computes a node's first argument for it alone.
pub fn private_source(graph: &Graph<'_>, node: NodeId) -> Option<NodeId> {
    let input = graph[node].input(0).filter(|&input| graph.sole_user(input) == Some(node))?;
    graph
        .producer(input)
        .filter(|&source| graph[source].block == graph[node].block && graph[source].output() == Some(input))
}

/// A copy of `node` before `before` that reads `input`, and whose result has the sizes of `like` and this dtype's.
fn repeat(
    graph: &mut Graph<'_>,
    node: NodeId,
    before: NodeId,
    input: ValueId,
    [like, typed]: [ValueId; 2],
) -> Option<ValueId> {
    let result = graph.tensor_type(like)?.cast(graph.dtype(typed)?).ok()?;
    let mut args = graph[node].args.clone();
    args[0] = input.into();
    Some(graph.insert(before, graph[node].op, args, result))
}

/// Makes `node` do what `source` did, to `input`.
fn take_place(graph: &mut Graph<'_>, node: NodeId, source: NodeId, input: ValueId) {
    let mut args = graph[source].args.clone();
    args[0] = input.into();
    graph.take_over_errors(node, [source]);
    graph.replace(node, graph[source].op, args);
}

/// `view(dequantize(x))` as `dequantize(view(x))`.
fn sink_dequantize(graph: &mut Graph<'_>, view: NodeId) -> Option<()> {
    let dequantize = private_source(graph, view)?;
    let (stored, _) = Quantization::behind(graph, graph[dequantize].output()?)?;
    let viewed = repeat(graph, view, view, stored, [graph[view].output()?, stored])?;
    graph.take_over_errors(graph.producer(viewed)?, [view]);
    take_place(graph, view, dequantize, viewed);
    Some(())
}

/// `quantize(view(x))` as `view(quantize(x))`. Returns the new `quantize`.
fn hoist_quantize(graph: &mut Graph<'_>, quantize: NodeId) -> Option<NodeId> {
    Quantization::of(graph, quantize)?;
    let view = private_source(graph, quantize).filter(|&view| matches!(graph[view].op, Op::Reshape | Op::Permute))?;
    let floats = graph[view].input(0)?;
    let stored = repeat(graph, quantize, quantize, floats, [floats, graph[quantize].output()?])?;
    take_place(graph, quantize, view, stored);
    graph.producer(stored)
}

/// `quantize(clamp(x))` as a `quantize(x)` with narrower bounds.
fn absorb_clamp(graph: &mut Graph<'_>, quantize: NodeId) -> Option<()> {
    let Quantization { scale, zero_point } = Quantization::of(graph, quantize)?;
    let clamp = &graph[private_source(graph, quantize)?];
    let limit = |position, absent| match clamp.arg(position) {
        Arg::None => Some(absent),
        arg => Some(arg.scalar()?.to_f64() as f32),
    };
    let limits = match clamp.op {
        Op::Relu => [0.0, f32::INFINITY],
        Op::Clamp => [limit(1, f32::NEG_INFINITY)?, limit(2, f32::INFINITY)?],
        _ => return None,
    };
    let floats = clamp.input(0).filter(|&floats| clamp.output().is_some_and(|it| graph.are_alike(floats, it)))?;
    (limits[0] <= limits[1] && !clamp.may_fail).then_some(())?;

    let [least, most] = bounds(graph, quantize)?;
    let quantized = |limit: f32| (libm::roundevenf(limit * scale.recip() as f32) as i64).saturating_add(zero_point);
    let mut args = graph[quantize].args.clone();
    args[0] = floats.into();
    args.splice(3..5, limits.map(|limit| Arg::from_int(quantized(limit).min(most).max(least))));
    graph.set_args(quantize, args);
    Some(())
}

/// `quantize(dequantize(x))` as `x`, where they undo each other.
fn cancel(graph: &mut Graph<'_>, quantize: NodeId) -> Option<()> {
    let (stored, quantization) = Quantization::behind(graph, graph[quantize].input(0)?)?;
    is_identity(graph, quantize, quantization)
        .then(|| graph.replace(quantize, Op::Clone, vec![stored.into(), Arg::None]))
}

/// Whether a `Quantize` gives back every int8 that was dequantized in this way.
pub fn is_identity(graph: &Graph<'_>, quantize: NodeId, before: Quantization) -> bool {
    Quantization::of(graph, quantize) == Some(before)
        && bounds(graph, quantize) == Some([i8::MIN.into(), i8::MAX.into()])
}
