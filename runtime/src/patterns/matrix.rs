//! `input * weight + bias` with a constant weight, however it is spelt.

use super::{call, floats, is_number, made_by, origin};
use crate::program::Graph;
use crate::{Meta, Tensor};

/// All in float32.
pub struct ConstantProduct<'m> {
    pub input: usize,
    /// As the file holds it, before any transposing copy.
    pub weight: (usize, Tensor<'m>),
    /// The dim of the weight that runs along the output's columns.
    pub column_dim: usize,
    /// `None`, or a static row.
    pub bias: usize,
    pub out: usize,
}

impl<'m> ConstantProduct<'m> {
    pub fn find(graph: &Graph<'m>, node: usize) -> Option<Self> {
        let is_plain = |&[.., beta, alpha, _]: &[usize; 6]| is_number(graph, beta, 1.0) && is_number(graph, alpha, 1.0);
        let (input, mut weight, mut column_dim, bias, out) = if let Some([input, weight, out]) =
            call(graph, node, "aten::mm.out")
        {
            (input, weight, 1, graph.none(), out)
        } else if let Some([bias, input, weight, _, _, out]) = call(graph, node, "aten::addmm.out").filter(is_plain) {
            (input, weight, 1, bias, out)
        } else if let Some([input, weights, out]) = call(graph, node, "aten::bmm.out") {
            (input, repeated(graph, weights)?, 1, graph.none(), out)
        } else {
            call(graph, node, "aten::linear.out").map(|[input, weight, bias, out]| (input, weight, 0, bias, out))?
        };
        let swaps = |&[_, dims]: &[usize; 2]| graph.ints(dims).is_some_and(|dims| matches!(*dims, [1 | -1, 0 | -2]));
        let permuted = made_by(graph, weight, "aten::permute_copy.out").filter(swaps).map(|[source, _]| [source]);
        if let Some([source]) = permuted.or_else(|| made_by(graph, weight, "aten::t_copy.out")) {
            (weight, column_dim) = (source, 1 - column_dim);
        }
        let (matrix, left, result) = (floats(graph, weight)?, floats(graph, input)?, floats(graph, out)?);
        let ((&depth, rows), (&columns, out_rows)) = (left.shape().split_last()?, result.shape().split_last()?);
        let is_row = |bias: Meta| bias.numel() == columns && bias.shape().last() == Some(&columns);
        let fits = matrix.rank() == 2
            && [matrix.size(column_dim), matrix.size(1 - column_dim)] == [columns, depth]
            && rows == out_rows;
        if !fits || !(graph.is_none(bias) || graph.is_static(bias) && floats(graph, bias).is_some_and(is_row)) {
            return None;
        }
        Some(Self { input, weight: (weight, graph.constant(weight)?), column_dim, bias, out })
    }
}

/// The one matrix that a batch is copies of.
fn repeated(graph: &Graph<'_>, batch: usize) -> Option<usize> {
    let batch = origin(graph, batch)?;
    let matrix = origin(graph, made_by(graph, batch, "aten::expand_copy.out").map_or(batch, |[source]| source))?;
    floats(graph, batch)?.shape().ends_with(floats(graph, matrix)?.shape()).then_some(matrix)
}
