//! `input @ weight.T + bias` with a constant weight, however it is spelt, as `fused::linear`.

use alloc::vec;
use alloc::vec::Vec;

use rushlight_runtime::internal::Shape;
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{Meta, Result};

use super::{Context, each_node, views};
use crate::ir::pattern::{Pattern, call, either, maybe, number, var};
use crate::ir::{Arg, Dim, Graph, Int, NodeId, Op, TensorType, ValueId};

/// The positions of the arguments of `fused::linear`.
pub const INPUT: usize = 0;
pub const WEIGHT: usize = 1;
pub const BIAS: usize = 4;
pub const RESIDUAL: usize = 5;

pub fn run(graph: &mut Graph<'_>, context: &mut Context<'_>) -> Result<()> {
    let (input, transposed) = (|| var("input"), || var("transposed"));
    let matmul = either([
        call(Op::Linear, [input(), var("weight"), var("bias")]),
        call(Op::Mm, [input(), transposed()]),
        call(Op::Addmm, [var("bias"), input(), transposed(), number(1.0), number(1.0)]),
        call(Op::Bmm, [input(), maybe(Op::Reshape, call(Op::Expand, [transposed()]))]),
        call(Op::Bmm, [input(), transposed()]),
    ]);
    let linear = || call(Op::FusedLinear, []).named("linear");
    let biased = linear() + var("bias");
    let reshaped = call(Op::Reshape, [linear()]);
    each_node(graph, |graph, node| match graph[node].op {
        Op::Add => add_bias(graph, node, &biased),
        Op::Reshape => reshape_input(graph, node, &reshaped),
        _ if context.fuses(graph, Op::FusedLinear, node) => fuse(graph, node, &matmul),
        _ => None,
    });
    Ok(())
}

/// The arguments of a call with no epilogue. `weight` is `[N, K]`.
pub fn arguments(input: ValueId, weight: ValueId, weight_size: &[usize], bias: Option<ValueId>) -> Vec<Arg<'static>> {
    let packing = Arg::from_int(0);
    let residual = Arg::None;
    let steps = Arg::Ints(vec![]);
    let constants = Arg::Floats(vec![]);
    vec![input.into(), weight.into(), Arg::from_sizes(weight_size), packing, bias.into(), residual, steps, constants]
}

fn fuse(graph: &mut Graph<'_>, node: NodeId, pattern: &Pattern) -> Option<()> {
    let found = pattern.find(graph, node)?;
    let input = found.value("input")?;
    let output = graph[node].output()?;
    let weight = match found.value("transposed") {
        Some(transposed) => transpose(graph, transposed)?,
        None => found.value("weight").filter(|&weight| graph.data(weight).is_some())?,
    };
    let &[columns, k] = graph.meta(weight)?.shape() else { return None };
    let is_batch_of_one_matrix = graph[node].op != Op::Bmm || is_repeated(graph, node, k, columns);
    if !is_batch_of_one_matrix || columns == 0 || k == 0 || graph.dtype(input) != graph.dtype(output) {
        return None;
    }
    let bias = match found.value("bias") {
        Some(bias) => Some(row(graph, node, bias, output)?),
        None => None,
    };
    graph.replace(node, Op::FusedLinear, arguments(input, weight, &[columns, k], bias));
    Some(())
}

/// Whether a `Bmm`'s second factor is its constant matrix for each of the first factor's, in every run.
fn is_repeated(graph: &Graph<'_>, bmm: NodeId, k: usize, columns: usize) -> bool {
    let [a, b] = [0, 1].map(|position| graph.dims(graph[bmm].input(position)?));
    let expanded = graph[bmm].input(1).map(|b| views::reshaped(graph, b).unwrap_or(b));
    let matrix = [Dim::fixed(k), Dim::fixed(columns)];
    let keeps_matrix = expanded.and_then(|expanded| graph.dims(expanded)).is_some_and(|dims| dims.ends_with(&matrix));
    keeps_matrix && a.zip(b).is_some_and(|(a, b)| a.first() == b.first() && b.ends_with(&matrix))
}

/// The transpose of a constant that is one matrix.
fn transpose(graph: &mut Graph<'_>, value: ValueId) -> Option<ValueId> {
    let meta = graph.meta(value)?;
    let &[.., rows, columns] = meta.shape() else { return None };
    if meta.numel() != rows * columns {
        return None;
    }
    let order = if meta.is_contiguous() { [1, 0] } else { [0, 1] };
    let transposed = Meta::new(meta.dtype(), &[columns, rows]).ok()?.with_dim_order(&order).ok()?;
    Some(graph.add_constant(transposed, graph.data(value)?.clone()))
}

/// `bias` as a vector, if it is one row of `output`.
fn row(graph: &mut Graph<'_>, before: NodeId, bias: ValueId, output: ValueId) -> Option<ValueId> {
    let meta = graph.static_meta(bias)?;
    let result = graph.meta(output)?;
    let columns = *result.shape().last()?;
    let is_row = meta.numel() == columns && meta.shape().last() == Some(&columns) && meta.rank() <= result.rank();
    if !is_row || meta.dtype() != result.dtype() {
        return None;
    }
    let vector = TensorType::fixed(Meta::new(meta.dtype(), &[columns]).ok()?);
    views::reshape(graph, before, bias, &vector)
}

fn add_bias(graph: &mut Graph<'_>, node: NodeId, pattern: &Pattern) -> Option<()> {
    let found = pattern.find(graph, node).filter(|found| found.is_closed(graph))?;
    let (matmul, bias) = (found.value("linear")?, found.value("bias")?);
    let linear = graph.producer(matmul)?;
    if graph[linear].input(BIAS).is_some()
        || graph.data(bias).is_none()
        || !graph.are_alike(matmul, graph[node].output()?)
    {
        return None;
    }
    let mut args = graph[linear].args.clone();
    args[BIAS] = row(graph, node, bias, matmul)?.into();
    graph.take_over_errors(node, found.nodes);
    graph.replace(node, Op::FusedLinear, args);
    Some(())
}

/// Exporters flatten the rows before a matmul and restore them after it. Reshaping the input instead of the result
/// puts the matmul next to what follows it.
fn reshape_input(graph: &mut Graph<'_>, node: NodeId, pattern: &Pattern) -> Option<()> {
    let found = pattern.find(graph, node).filter(|found| found.is_closed(graph))?;
    let matmul = found.value("linear")?;
    let mut args = graph[graph.producer(matmul)?].args.clone();
    let input = args[INPUT].value()?;
    let k = graph.dims(input)?.last()?.as_fixed()?;
    let result = graph.tensor_type(graph[node].output()?)?;
    let Arg::Ints(mut sizes) = graph[node].arg(1).clone() else { return None };
    if result.dims().last()? != graph.dims(matmul)?.last()? {
        return None;
    }

    let last = sizes.len().checked_sub(1)?;
    sizes[last] = Int::Fixed(k as i64);
    let bound: Shape = result.meta.sizes().replaced(last, k);
    let rows = TensorType::new(result.meta.dtype(), &bound, &result.dims().replaced(last, Dim::fixed(k))).ok()?;
    args[INPUT] = graph.insert(node, Op::Reshape, vec![input.into(), Arg::Ints(sizes)], rows).into();
    graph.take_over_errors(node, found.nodes);
    graph.replace(node, Op::FusedLinear, args);
    Some(())
}
