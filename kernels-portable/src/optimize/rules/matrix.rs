//! Products with a constant right factor, which is packed once.

use rushlight_runtime::internal::{Graph, Step};
use rushlight_runtime::{Result, Tensor};

use super::{call, floats, is_number, made_by};
use crate::cast::Reader;
use crate::gemm::{Depth, Matrix, Packed};
use crate::optimize::kernels::{F32, PACKED_PRODUCT};

struct Found<'m> {
    input: usize,
    weight: (usize, Tensor<'m>),
    /// The dim of the weight that runs along the output's columns.
    column_dim: usize,
    bias: usize,
    out: usize,
}

pub(in crate::optimize) fn pack_matrices(graph: &mut Graph<'_>) -> Result<()> {
    for node in graph.nodes() {
        let Some(Found { input, weight: (value, weight), column_dim, bias, out }) = find(graph, node) else { continue };
        let (columns, depth) = (weight.size(column_dim), weight.size(1 - column_dim));
        // An unrolled recurrent layer uses one weight at every step.
        let packed = match graph.notes(value).and_then(|notes| notes[column_dim]) {
            Some(packed) => packed,
            None => graph.add_constant(Packed::<f32>::len(columns, depth), |panels| {
                let terms = Depth::new(&[Step { size: depth, stride: weight.stride(1 - column_dim) }]);
                let data = Reader::new::<F32>(&weight)?;
                Packed::fill(
                    &Matrix { data, start: 0, line_stride: weight.stride(column_dim), depth: terms },
                    columns,
                    depth,
                    panels,
                );
                Ok(())
            })?,
        };
        graph.notes(value).into_iter().for_each(|notes| notes[column_dim] = Some(packed));
        graph.replace(node, &PACKED_PRODUCT, &[input, packed, bias, out])?;
    }
    Ok(())
}

fn find<'m>(graph: &Graph<'m>, node: usize) -> Option<Found<'m>> {
    let is_plain = |&[.., beta, alpha, _]: &[usize; 6]| is_number(graph, beta, 1.0) && is_number(graph, alpha, 1.0);
    let (input, mut weight, mut column_dim, bias, out) =
        if let Some([input, weight, out]) = call(graph, node, "aten::mm.out") {
            (input, weight, 1, graph.none(), out)
        } else if let Some([bias, input, weight, _, _, out]) = call(graph, node, "aten::addmm.out").filter(is_plain) {
            (input, weight, 1, bias, out)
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
    let is_row = |bias: rushlight_runtime::Meta| bias.numel() == columns && bias.shape().last() == Some(&columns);
    let fits = matrix.rank() == 2
        && [matrix.size(column_dim), matrix.size(1 - column_dim)] == [columns, depth]
        && rows == out_rows;
    // With fewer columns, most of each panel would be padding.
    if !fits
        || columns < 8
        || !(graph.is_none(bias) || graph.is_static(bias) && floats(graph, bias).is_some_and(is_row))
    {
        return None;
    }
    Some(Found { input, weight: (weight, graph.constant(weight)?), column_dim, bias, out })
}
