//! `x * rsqrt(mean(x * x) + eps) * weight`, as `fused::rms_norm`.

use alloc::vec;

use rushlight_runtime::Result;

use super::{Context, each_node};
use crate::ir::pattern::{Match, any_number, call, either, number, var};
use crate::ir::{Arg, Graph, NodeId, Op, wrap_dim};

pub fn run(graph: &mut Graph<'_>, context: &mut Context<'_>) -> Result<()> {
    let square = either([var("x") * var("x"), call(Op::Pow, [var("x"), number(2.0)])]);
    let mean = call(Op::Mean, [square, var("dims"), number(1.0)]).named("mean");
    let normalized = var("x") * call(Op::Rsqrt, [mean + any_number().named("eps")]);
    let weighted = call(Op::FusedRmsNorm, []).named("norm") * var("weight");
    each_node(graph, |graph, node| {
        if graph[node].op != Op::Mul || !context.fuses(graph, Op::FusedRmsNorm, node) {
            return None;
        }
        match normalized.find(graph, node) {
            Some(found) => fuse(graph, node, found),
            None => add_weight(graph, node, weighted.find(graph, node)?),
        }
    });
    Ok(())
}

fn fuse(graph: &mut Graph<'_>, node: NodeId, found: Match<'_>) -> Option<()> {
    let x = found.value("x")?;
    let output = graph[node].output()?;
    let rank = graph.meta(x)?.rank();
    let &[dim] = &*found.arg("dims").ints()? else { return None };
    let is_by_row = wrap_dim(dim, rank)? == rank - 1 && graph.dtype(found.value("mean")?) == graph.dtype(x);
    if !is_by_row || !graph.are_alike(x, output) || !found.is_closed(graph) {
        return None;
    }
    let eps = graph.number(found.arg("eps"))?;
    graph.take_over_errors(node, found.nodes);
    graph.replace(node, Op::FusedRmsNorm, vec![x.into(), Arg::None, Arg::from_float(eps)]);
    Some(())
}

fn add_weight(graph: &mut Graph<'_>, node: NodeId, found: Match<'_>) -> Option<()> {
    let (norm, weight) = (found.value("norm")?, found.value("weight")?);
    let mut args = graph[graph.producer(norm)?].args.clone();
    let is_row = *graph.dims(weight)? == [*graph.dims(norm)?.last()?] && graph.dtype(weight) == graph.dtype(norm);
    if args[1] != Arg::None || !is_row || !graph.are_alike(norm, graph[node].output()?) || !found.is_closed(graph) {
        return None;
    }
    args[1] = weight.into();
    graph.take_over_errors(node, found.nodes);
    graph.replace(node, Op::FusedRmsNorm, args);
    Some(())
}
