//! Writing to part of a tensor where it lies, so that a write to a cache costs its own size.
//!
//! Where the old value is still needed, the memory plan copies it first, which costs what the node did before.

use rushlight_runtime::Result;

use super::{Context, each_node};
use crate::ir::{Graph, Op};

pub fn run(graph: &mut Graph<'_>, _: &mut Context<'_>) -> Result<()> {
    each_node(graph, |graph, node| {
        let op = match graph[node].op {
            Op::IndexPut => Op::IndexPutInPlace,
            Op::SelectScatter => Op::SelectScatterInPlace,
            Op::SliceScatter => Op::SliceScatterInPlace,
            _ => return None,
        };
        let target = graph[node].input(0)?;
        let result = graph[node].output()?;
        graph.are_alike(target, result).then(|| graph.set_op(node, op))
    });
    Ok(())
}
