//! A max pool whose indices nothing reads, as `fused::max_pool2d`.

use rushlight_runtime::Result;

use super::{Context, each_node};
use crate::ir::pattern::{call, var};
use crate::ir::{Graph, Op};

pub fn run(graph: &mut Graph<'_>, context: &mut Context<'_>) -> Result<()> {
    let pattern = call(Op::MaxPool, [var("images")]);
    each_node(graph, |graph, node| {
        let images = graph.meta(pattern.find(graph, node)?.value("images")?)?;
        let indices = *graph[node].outputs.get(1)?;
        if images.rank() == 4 && !graph.is_used(indices) && context.fuses(graph, Op::FusedMaxPool, node) {
            graph.replace(node, Op::FusedMaxPool, graph[node].args.clone());
        }
        Some(())
    });
    Ok(())
}
