//! A linear layer works row by row, so a permutation of its rows may stand on either side of it. This takes the side
//! where another permutation absorbs it, as those around `batch_first` attention do.

use rushlight_runtime::Result;
use rushlight_runtime::internal::Shape;
use rushlight_runtime::internal::prelude::*;

use super::linear::INPUT;
use super::{Context, each_node, views};
use crate::ir::{Arg, Graph, NodeId, Op, ValueId, inverse_permutation};

pub fn run(graph: &mut Graph<'_>, _: &mut Context<'_>) -> Result<()> {
    each_node(graph, |graph, node| match graph[node].op {
        Op::FusedLinear => permute_result(graph, node),
        Op::Permute => permute_input(graph, node),
        _ => None,
    });
    Ok(())
}

/// The source and dims of a static permutation that keeps the last dim in place.
fn permuted_rows(graph: &Graph<'_>, value: ValueId) -> Option<(ValueId, Shape)> {
    graph.static_meta(value)?;
    views::permuted(graph, value).filter(|(_, dims)| dims.last().is_some_and(|&last| last + 1 == dims.len()))
}

/// `linear(permute(x))` as `permute(linear(x))`, if the result is next split into heads.
fn permute_result(graph: &mut Graph<'_>, linear: NodeId) -> Option<()> {
    let output = graph[linear].output().filter(|_| !graph[linear].may_fail)?;
    let (source, dims) = permuted_rows(graph, graph[linear].input(INPUT)?)?;
    graph.sole_user(output).filter(|&user| graph[user].op == Op::Reshape)?;

    let mut args = graph[linear].args.clone();
    args[INPUT] = source.into();
    let result = graph.tensor_type(output)?.permuted(&inverse_permutation(&dims)).ok()?;
    let matmul = graph.insert(linear, Op::FusedLinear, args, result);
    graph.replace(linear, Op::Permute, [matmul.into(), Arg::from_sizes(&dims)].into());
    Some(())
}

/// `permute(linear(join(permute(heads))))` as `linear(join(permute(heads)))`.
fn permute_input(graph: &mut Graph<'_>, permute: NodeId) -> Option<()> {
    let (matmul, dims) = permuted_rows(graph, graph[permute].output()?)?;
    let linear = graph.made_by(matmul, Op::FusedLinear).filter(|&linear| !graph[linear].may_fail)?;
    let joined = graph[linear].input(INPUT).filter(|_| graph.sole_user(matmul) == Some(permute))?;
    let heads = views::reshaped(graph, joined).filter(|&heads| graph.made_by(heads, Op::Permute).is_some())?;
    let shape = graph.static_meta(heads)?.sizes();
    let row_dims = dims.len() - 1;
    if !shape.starts_with(&graph.static_meta(joined)?.shape()[..row_dims])
        || graph[linear].block != graph[permute].block
    {
        return None;
    }

    let rows = graph.tensor_type(joined)?.permuted(&dims).ok()?;
    let dims: Shape = dims[..row_dims].iter().copied().chain(row_dims..shape.len()).collect();
    let heads = views::permute(graph, permute, heads, &dims)?;
    let mut args = graph[linear].args.clone();
    args[INPUT] = views::reshape(graph, permute, heads, &rows)?.into();
    graph.replace(permute, Op::FusedLinear, args);
    Some(())
}
