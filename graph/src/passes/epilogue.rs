//! The residual add and the activation that follow a linear layer or a convolution, as its epilogue.

use alloc::vec::Vec;

use rushlight_runtime::Result;

use super::expression::Expression;
use super::{Context, convolution, each_node, linear, quantize};
use crate::ir::{Arg, Graph, NodeId, Op, ValueId, params};

/// How many of a value's users are considered. An activation reads its input a few times at most.
const MAX_USERS: usize = 8;

pub fn run(graph: &mut Graph<'_>, _: &mut Context<'_>) -> Result<()> {
    each_node(graph, |graph, node| {
        let residual_at = match graph[node].op {
            Op::FusedLinear => linear::RESIDUAL,
            Op::FusedConvolution => convolution::RESIDUAL,
            Op::DynamicLinear => quantize::DYNAMIC_RESIDUAL,
            _ => return None,
        };
        // It may be the node that an earlier layer's epilogue ended in.
        let is_bare =
            graph[node].arg(residual_at) == &Arg::None && graph[node].arg(residual_at + 1) == &Arg::Ints(Vec::new());
        is_bare.then(|| fuse(graph, node, residual_at))?
    });
    Ok(())
}

/// The arguments `steps` and `constants` follow the residual.
fn fuse(graph: &mut Graph<'_>, node: NodeId, residual_at: usize) -> Option<()> {
    let mut args = graph[node].args.clone();
    let mut chain = Vec::from([node]);
    if let Some((add, residual)) = residual(graph, node) {
        args[residual_at] = residual.into();
        chain.push(add);
    }
    let sum = graph[*chain.last()?].output()?;
    let activation = activation(graph, sum, graph[node].block);
    if let Some(expression) = Expression::of(graph, &activation) {
        args.splice(residual_at + 1.., expression.arguments());
        chain.extend(activation);
    }
    let last = *chain.last()?;
    graph.take_over_errors(last, chain);
    graph.replace(last, graph[node].op, args);
    Some(())
}

/// The `Add` that is all that reads a node's result, and its other term.
fn residual(graph: &Graph<'_>, node: NodeId) -> Option<(NodeId, ValueId)> {
    let result = graph[node].output()?;
    let user = graph.sole_user(result)?;
    let add = Some(&graph[user])
        .filter(|add| add.op == Op::Add && add.arg(params::add::ALPHA).is(1.0) && add.block == graph[node].block)?;
    let other = add.inputs().find(|&input| input != result)?;
    (graph.are_alike(result, other) && graph.are_alike(result, add.output()?)).then_some((user, other))
}

/// The most nodes that compute one function of `value` alone, and are all that reads it.
fn activation(graph: &Graph<'_>, value: ValueId, block: u32) -> Vec<NodeId> {
    let mut nodes = Vec::new();
    let mut values = Vec::from([value]);
    let mut closed = 0;
    loop {
        let extends = |&user: &NodeId| {
            let longer = [&nodes[..], &[user]].concat();
            let is_new = !nodes.contains(&user) && graph[user].block == block;
            is_new && Expression::of(graph, &longer).is_some_and(|expression| expression.inputs == [value])
        };
        let mut users = values.iter().flat_map(|&value| graph.users(value).take(MAX_USERS));
        let Some((next, output)) = users.find(extends).and_then(|next| Some((next, graph[next].output()?))) else {
            break;
        };
        nodes.push(next);
        let is_inner = |&value: &ValueId| graph.is_used(value) && graph.users(value).all(|user| nodes.contains(&user));
        if values.iter().all(is_inner) {
            closed = nodes.len();
        }
        values.push(output);
    }
    nodes.truncate(closed);
    nodes
}
