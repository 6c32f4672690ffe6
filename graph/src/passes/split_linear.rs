//! One projection that is then sliced into queries, keys and values, as one projection for each. That saves copying
//! the slices out.

use alloc::vec;
use alloc::vec::Vec;

use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{Meta, Result};

use super::linear::{self, BIAS, INPUT, WEIGHT};
use super::{Context, each_node, views};
use crate::ir::{Graph, NodeId, Op, TensorType, ValueId};

/// Copying fewer elements takes less time than the further calls would.
const MIN_ELEMENTS: usize = 1 << 14;

const MAX_SLICES: usize = 4;

pub fn run(graph: &mut Graph<'_>, _: &mut Context<'_>) -> Result<()> {
    each_node(graph, split);
    Ok(())
}

fn split(graph: &mut Graph<'_>, node: NodeId) -> Option<()> {
    let matmul = graph[node].output().filter(|_| graph[node].op == Op::FusedLinear && !graph[node].may_fail)?;
    let whole = *graph.static_meta(matmul)?;
    let columns = *whole.shape().last()?;
    let follow =
        |value, op| graph.sole_user(value).filter(|&user| graph[user].op == op).and_then(|user| graph[user].output());
    let reshaped = follow(matmul, Op::Reshape).unwrap_or(matmul);
    let permuted = follow(reshaped, Op::Permute).unwrap_or(reshaped);
    let parts = *graph.static_meta(reshaped)?;
    let dims = if permuted == reshaped { (0..parts.rank()).collect() } else { views::permuted(graph, permuted)?.1 };

    // Each user must take a run of columns, and together they must take no more than there are.
    let mut slices = Vec::new();
    for user in graph.users(permuted).take(MAX_SLICES + 1) {
        let (dim, start) = views::sliced(graph, user).filter(|_| graph[user].block == graph[node].block)?;
        let len = graph.meta(graph[user].output()?)?.size(dim);
        let is_of_columns = parts.shape()[dims[dim]..].iter().product::<usize>() == columns;
        slices.push(Some((user, dims[dim], start, len)).filter(|_| is_of_columns && len > 0)?);
    }
    let taken: usize = slices.iter().map(|&(_, dim, _, len)| columns / parts.size(dim) * len).sum();
    if whole.numel() < MIN_ELEMENTS.max(2 * columns) || slices.len() > MAX_SLICES || taken > columns {
        return None;
    }

    let [input, weight, bias] = [INPUT, WEIGHT, BIAS].map(|position| graph[node].input(position));
    for (user, dim, start, len) in slices {
        let step = columns / parts.size(dim);
        let projected = project(graph, user, (input?, weight?, bias), start * step, len * step)?;
        let shape = TensorType::fixed(Meta::new(parts.dtype(), &parts.sizes().replaced(dim, len)).ok()?);
        let part = views::reshape(graph, user, projected, &shape)?;
        let part = views::permute(graph, user, part, &dims)?;
        graph.replace(user, Op::Clone, vec![part.into()]);
    }
    Some(())
}

/// `len` columns of a linear layer's result, from `start` on.
fn project(
    graph: &mut Graph<'_>,
    before: NodeId,
    (input, weight, bias): (ValueId, ValueId, Option<ValueId>),
    start: usize,
    len: usize,
) -> Option<ValueId> {
    let rows = *graph.static_meta(input)?;
    let last = rows.rank().checked_sub(1)?;
    let weight = views::slice(graph, before, weight, 0, start, start + len)?;
    let bias = match bias {
        Some(bias) => Some(views::slice(graph, before, bias, 0, start, start + len)?),
        None => None,
    };
    let result = Meta::new(rows.dtype(), &rows.sizes().replaced(last, len)).ok()?;
    let args = linear::arguments(input, weight, &[len, rows.size(last)], bias);
    Some(graph.insert(before, Op::FusedLinear, args, TensorType::fixed(result)))
}
