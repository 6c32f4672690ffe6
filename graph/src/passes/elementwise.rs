//! Elementwise nodes that serve only each other, as one `fused::elementwise`.

use alloc::vec;
use alloc::vec::Vec;

use rushlight_runtime::Result;

use super::Context;
use super::expression::Expression;
use crate::ir::{Arg, Graph, NodeId, Op, ValueId};

pub fn run(graph: &mut Graph<'_>, context: &mut Context<'_>) -> Result<()> {
    // From the end, so that each group grows from its last node.
    for node in graph.nodes().into_iter().rev() {
        if graph.contains(node) && context.fuses(graph, Op::FusedElementwise, node) {
            fuse(graph, node);
        }
    }
    Ok(())
}

fn fuse(graph: &mut Graph<'_>, last: NodeId) -> Option<()> {
    let mut group = vec![last];
    let mut expression = Expression::of(graph, &group)?;
    while let Some(larger) = expression.inputs.iter().find_map(|&input| with_producer(graph, &group, input)) {
        (group, expression) = larger;
    }
    if group.len() == 1 && !expression.has_activation() {
        return None;
    }
    let inputs = Arg::Tensors(expression.inputs.iter().copied().map(Some).collect());
    let args = [inputs].into_iter().chain(expression.arguments()).collect();
    graph.take_over_errors(last, group);
    graph.replace(last, Op::FusedElementwise, args);
    Some(())
}

/// `group` with the node that computes `input`, if that serves nothing else.
fn with_producer(graph: &Graph<'_>, group: &[NodeId], input: ValueId) -> Option<(Vec<NodeId>, Expression)> {
    let producer = graph.producer(input)?;
    let last = &graph[*group.last()?];
    // One that is broadcast would be computed again for each copy.
    let is_as_large = graph.meta(input)?.numel() == graph.meta(last.output()?)?.numel();
    if !is_as_large || graph[producer].block != last.block || !graph.users(input).all(|user| group.contains(&user)) {
        return None;
    }
    let larger = [&[producer], group].concat();
    Expression::of(graph, &larger).map(|expression| (larger, expression))
}
