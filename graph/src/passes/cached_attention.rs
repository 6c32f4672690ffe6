//! Masked attention over a KV cache, as `llama::custom_sdpa`, whose cost is that of the filled part of the cache.
//!
//! The slots after the last that a query sees are not read, so a NaN or an infinity there does not reach its result.

use alloc::vec;

use rushlight_runtime::{DType, Result};

use super::{Context, each_node, views};
use crate::ir::{Arg, Graph, NodeId, Op, ValueId, params};

/// Between `[batch, heads, tokens, head_size]` and `[batch, tokens, heads, head_size]`, either way.
const SWAPPED: [usize; 4] = [0, 2, 1, 3];

pub fn run(graph: &mut Graph<'_>, context: &mut Context<'_>) -> Result<()> {
    each_node(graph, |graph, node| {
        (graph[node].op == Op::FusedAttention && context.fuses(graph, Op::Sdpa, node)).then(|| rewrite(graph, node))?
    });
    Ok(())
}

fn rewrite(graph: &mut Graph<'_>, node: NodeId) -> Option<()> {
    let [query, key, value, mask] = [0, 1, 2, 3].map(|position| graph[node].input(position));
    let (query, key, value, mask) = (query?, key?, value?, mask?);
    let &[_, _, capacity, _] = &*graph.dims(key)? else { return None };
    let has_whole_rows = graph.dims(mask)?.last() == Some(&capacity) && graph.dtype(mask) == Some(DType::F32);
    let is_safe_softmax = graph[node].arg(params::fused_attention::SAFE_SOFTMAX).is(1.0);
    let are_caches = is_cache(graph, key) && is_cache(graph, value) && graph.are_alike(key, value);
    if !has_whole_rows || !is_safe_softmax || !are_caches {
        return None;
    }

    let result = graph.tensor_type(graph[node].output()?)?.permuted(&SWAPPED).ok()?;
    let mut args = vec![];
    for operand in [query, key, value] {
        args.push(views::permute(graph, node, operand, &SWAPPED)?.into());
    }
    let start = Arg::from_int(0);
    let dropout = Arg::from_float(0.0);
    let is_causal = Arg::from_bool(false);
    args.extend([start, mask.into(), dropout, is_causal, graph[node].arg(params::fused_attention::SCALE).clone()]);
    let attended = graph.insert(node, Op::Sdpa, args, result);
    graph.take_over_errors(graph.producer(attended)?, [node]);
    graph.replace(node, Op::Permute, vec![attended.into(), Arg::from_sizes(&SWAPPED)]);
    Some(())
}

/// Whether a value is state, with a part of it newly written.
fn is_cache(graph: &Graph<'_>, value: ValueId) -> bool {
    let value = views::permuted(graph, value).map_or(value, |(source, _)| source);
    let Some(write) = graph.producer(value) else { return false };
    let is_partial = matches!(graph[write].op, Op::IndexPut | Op::IndexPutInPlace | Op::SliceScatter);
    let source = graph[write].input(0).and_then(|target| graph.producer(target));
    is_partial && source.is_some_and(|load| matches!(graph[load].op, Op::Load(_)))
}
