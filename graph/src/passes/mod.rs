//! The passes. Each changes rounding and nothing else: the same NaNs, infinities, shapes and errors come out.

mod attention;
mod batch_norm;
mod cached_attention;
mod chunk;
mod convolution;
mod dead_code;
mod duplicates;
mod elementwise;
mod epilogue;
mod expression;
mod fold;
mod in_place;
mod index_select;
mod layout;
mod linear;
mod max_pool;
mod pack;
mod permute_rows;
mod positions;
mod quantize;
mod rms_norm;
mod rotary;
mod simplify;
mod sink_permute;
mod split_linear;
mod views;

use rushlight_runtime::Result;

use crate::Target;
use crate::ir::{Constants, Graph, NodeId, Op};

/// A function from a graph to a graph.
#[derive(Clone, Copy)]
pub struct Pass {
    /// The name of its module.
    pub name: &'static str,
    pub(crate) run: fn(&mut Graph<'_>, &mut Context<'_>) -> Result<()>,
}

const SIMPLIFY: Pass = Pass { name: "simplify", run: simplify::run };
const FOLD: Pass = Pass { name: "fold", run: fold::run };

/// Every pass, in order.
pub const PIPELINE: &[Pass] = &[
    SIMPLIFY,
    Pass { name: "quantize", run: quantize::run },
    FOLD,
    Pass { name: "sink_permute", run: sink_permute::run },
    Pass { name: "linear", run: linear::run },
    SIMPLIFY,
    Pass { name: "split_linear", run: split_linear::run },
    Pass { name: "attention", run: attention::run },
    Pass { name: "cached_attention", run: cached_attention::run },
    SIMPLIFY,
    Pass { name: "rms_norm", run: rms_norm::run },
    Pass { name: "rotary", run: rotary::run },
    Pass { name: "duplicates", run: duplicates::run },
    Pass { name: "positions", run: positions::run },
    Pass { name: "permute_rows", run: permute_rows::run },
    Pass { name: "index_select", run: index_select::run },
    Pass { name: "convolution", run: convolution::run },
    Pass { name: "batch_norm", run: batch_norm::run },
    Pass { name: "max_pool", run: max_pool::run },
    SIMPLIFY,
    FOLD,
    Pass { name: "chunk", run: chunk::run },
    Pass { name: "epilogue", run: epilogue::run },
    Pass { name: "elementwise", run: elementwise::run },
    Pass { name: "in_place", run: in_place::run },
    Pass { name: "layout", run: layout::run },
    Pass { name: "pack", run: pack::run },
    Pass { name: "dead_code", run: dead_code::run },
];

/// What the passes share, across all of a program's methods.
pub(crate) struct Context<'a> {
    pub target: &'a dyn Target,
    pub constants: Constants<'a>,
}

impl Context<'_> {
    /// Whether the fused operator `op` may compute the result of `node`.
    fn fuses(&self, graph: &Graph<'_>, op: Op, node: NodeId) -> bool {
        let dtype = graph[node].output().and_then(|output| graph.dtype(output));
        dtype.is_some_and(|dtype| self.target.fuses(op, dtype))
    }
}

/// Calls `rewrite` on each node in order, but for those that earlier calls insert or erase.
fn each_node(graph: &mut Graph<'_>, mut rewrite: impl FnMut(&mut Graph<'_>, NodeId) -> Option<()>) {
    for node in graph.nodes() {
        if graph.contains(node) {
            rewrite(graph, node);
        }
    }
}
