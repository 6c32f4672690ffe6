//! Dropping copies that change nothing, and spelling the rest in one way: as `Reshape`, `Permute` and `Slice`.

use alloc::collections::BTreeMap;
use alloc::vec;
use alloc::vec::Vec;

use rushlight_runtime::Result;
use rushlight_runtime::internal::Shape;

use super::{Context, dead_code, views};
use crate::ir::{Arg, Dim, Graph, NodeId, Op, ValueId, params, transposed_dims, wrap_dim};

pub fn run(graph: &mut Graph<'_>, context: &mut Context<'_>) -> Result<()> {
    replace_with_equals(graph, simpler);
    dead_code::run(graph, context)
}

/// Erases each node for which `equals` gives other values that are equal to its results.
pub fn replace_with_equals(
    graph: &mut Graph<'_>,
    mut equals: impl FnMut(&mut Graph<'_>, NodeId) -> Option<Vec<ValueId>>,
) {
    // Each node is brought up to date when its turn comes, so one with thousands of arguments is rewritten once.
    let mut replacements = BTreeMap::new();
    let mut replaced = Vec::new();
    for node in graph.nodes() {
        if !graph.contains(node) {
            continue;
        }
        if graph[node].inputs().any(|input| replacements.contains_key(&input)) {
            let mut args = graph[node].args.clone();
            for arg in &mut args {
                arg.map_values(&mut |value| replacements.get(&value).copied().unwrap_or(value));
            }
            graph.set_args(node, args);
        }
        if let Some(equals) = equals(graph, node) {
            replacements.extend(graph[node].outputs.iter().copied().zip(equals.iter().copied()));
            graph.keep_alive(node, equals);
            replaced.push(node);
        }
    }
    replaced.into_iter().for_each(|node| graph.erase(node));
}

/// Other values that are equal to a node's results. It may instead rewrite the node.
fn simpler(graph: &mut Graph<'_>, node: NodeId) -> Option<Vec<ValueId>> {
    let output = graph[node].output()?;
    let input = graph[node].inputs().next()?;
    if graph[node].op == Op::Reshape
        && let Some(source) = views::reshaped(graph, input)
    {
        graph.set_arg(node, 0, source.into());
        return simpler(graph, node);
    }
    if graph[node].op == Op::Cast {
        // The dim order that it asks for is the layout pass's to choose.
        graph.replace(node, Op::Cast, vec![input.into(), Arg::from_bool(false), Arg::None]);
    }
    if let Some(source) = overwriting_source(graph, node) {
        return Some(vec![source]);
    }
    if graph[node].may_fail {
        return None;
    }

    let result = graph.tensor_type(output)?.clone();
    let is_unchanged = graph.are_alike(input, output);
    let equal = match graph[node].op {
        Op::Clone | Op::Cast | Op::Expand | Op::Reshape | Op::Slice if is_unchanged => input,
        Op::Cat if is_unchanged && graph[node].inputs().count() == 1 => input,
        Op::Reshape if result.is_static() && graph.made_by(input, Op::Permute).is_some() => {
            views::reshape(graph, node, input, &result)?
        }
        Op::Squeeze | Op::Unsqueeze => views::reshape(graph, node, input, &result)?,
        Op::Expand if numel(graph, input)? == numel(graph, output)? => views::reshape(graph, node, input, &result)?,
        Op::Permute => {
            let (_, dims) = views::permuted(graph, output)?;
            views::permute(graph, node, input, &dims)?
        }
        Op::Transpose => {
            let mut dims: Shape = (0..result.meta.rank()).collect();
            let [first, second] = transposed_dims(&graph[node], dims.len())?;
            dims.swap(first, second);
            views::permute(graph, node, input, &dims)?
        }
        Op::Select => {
            let meta = graph.static_meta(input)?;
            let dim = wrap_dim(graph[node].arg(params::select::DIM).int()?, meta.rank())?;
            let index = wrap_dim(graph[node].arg(params::select::INDEX).int()?, meta.size(dim))?;
            let slice = views::slice(graph, node, input, dim, index, index + 1)?;
            views::reshape(graph, node, slice, &result)?
        }
        Op::Split => return split(graph, node, input),
        _ => return None,
    };
    Some(vec![equal])
}

fn numel(graph: &Graph<'_>, value: ValueId) -> Option<Dim> {
    Dim::product(&graph.dims(value)?)
}

/// The tensor that a node overwrites all of its first argument with.
fn overwriting_source(graph: &Graph<'_>, node: NodeId) -> Option<ValueId> {
    let node = &graph[node];
    let (target, source) = (node.input(0)?, node.input(1)?);
    let is_whole = match node.op {
        Op::CopyLike => true,
        Op::SliceScatter => {
            let starts_at_first =
                *node.arg(params::slice_scatter::START) == Arg::None || node.arg(params::slice_scatter::START).is(0.0);
            let ends_at_last = *node.arg(params::slice_scatter::END) == Arg::None
                || node.arg(params::slice_scatter::END).int() == Some(i64::MAX);
            !node.may_fail
                || starts_at_first
                    && ends_at_last
                    && node.arg(params::slice_scatter::STEP).is(1.0)
                    && node.arg(params::slice_scatter::DIM).int().is_some()
        }
        _ => false,
    };
    (is_whole && graph.are_alike(target, source) && graph.are_alike(source, node.output()?)).then_some(source)
}

fn split(graph: &mut Graph<'_>, node: NodeId, input: ValueId) -> Option<Vec<ValueId>> {
    let dim = wrap_dim(graph[node].arg(params::split::DIM).int()?, graph.static_meta(input)?.rank())?;
    let outputs = graph[node].outputs.clone();
    let mut start = 0;
    let slice = |output| {
        let first = start;
        start += graph.static_meta(output)?.size(dim);
        views::slice(graph, node, input, dim, first, start)
    };
    outputs.into_iter().map(slice).collect()
}
