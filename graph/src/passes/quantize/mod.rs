//! Layers between a `dequantize` and a `quantize`, as operators on int8.
//!
//! This comes before constants are folded, which would turn the weights into floats. What it leaves computes in floats.

mod boundaries;
mod dynamic;
mod layers;
mod operands;

use rushlight_runtime::{DType, Result};

pub use dynamic::RESIDUAL as DYNAMIC_RESIDUAL;

use super::{Context, each_node, simplify};
use crate::ir::{Graph, Op};

pub fn run(graph: &mut Graph<'_>, context: &mut Context<'_>) -> Result<()> {
    let has = |op| graph.nodes().into_iter().any(|node| graph[node].op == op);
    let is_static = has(Op::Quantize) && context.target.fuses(Op::QuantizedLinear, DType::I8);
    let is_dynamic =
        (has(Op::QuantizePerToken) || has(Op::QuantizeDynamic)) && context.target.fuses(Op::DynamicLinear, DType::I8);
    if is_static {
        boundaries::tighten(graph);
        each_node(graph, |graph, node| layers::fuse(graph, context, node).or_else(|| layers::narrow(graph, node)));
    }
    if is_dynamic {
        dynamic::fuse_all(graph, context);
    }
    if is_static || is_dynamic { simplify::run(graph, context) } else { Ok(()) }
}
