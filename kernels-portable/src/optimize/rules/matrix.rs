//! Products with a constant right factor, which is packed once. They take in the add and the activation that follow.

use rushlight_runtime::internal::patterns::{ConstantProduct, call, floats, is_number};
use rushlight_runtime::internal::{Graph, Step};
use rushlight_runtime::{Meta, Result, Tensor};

use super::formula::Formula;
use crate::cast::Reader;
use crate::gemm::{Depth, Matrix, Packed};
use crate::optimize::kernels::{F32, PACKED_PRODUCT};

pub(in crate::optimize) fn pack_matrices(graph: &mut Graph<'_>) -> Result<()> {
    for node in graph.nodes() {
        // With fewer columns, most of each panel would be padding.
        let found = ConstantProduct::find(graph, node).filter(|found| found.weight.1.size(found.column_dim) >= 8);
        let Some(ConstantProduct { input, weight, column_dim, bias, out }) = found else { continue };
        let packed = pack(graph, weight, column_dim)?;
        let [term, steps] = take_followers(graph, node, out)?;
        graph.replace(node, &PACKED_PRODUCT, &[input, packed, bias, term, steps, out])?;
    }
    graph.survey();
    Ok(())
}

fn pack(graph: &mut Graph<'_>, (value, weight): (usize, Tensor<'_>), column_dim: usize) -> Result<usize> {
    // An unrolled recurrent layer uses one weight at every step.
    if let Some(packed) = graph.notes(value).and_then(|notes| notes[column_dim]) {
        return Ok(packed);
    }
    let (columns, depth) = (weight.size(column_dim), weight.size(1 - column_dim));
    let packed = graph.add_constant(Packed::<f32>::len(columns, depth), |panels| {
        let terms = Depth::new(&[Step { size: depth, stride: weight.stride(1 - column_dim) }]);
        let data = Reader::new::<F32>(&weight)?;
        let matrix = Matrix { data, start: 0, line_stride: weight.stride(column_dim), depth: terms };
        Packed::fill(&matrix, columns, depth, panels);
        Ok(())
    })?;
    graph.notes(value).into_iter().for_each(|notes| notes[column_dim] = Some(packed));
    Ok(packed)
}

/// Returns the term that the product must add, and the steps of its formula. Either may be `None`.
///
/// Exporters reshape a product before they use it. So it keeps its own output, and what followed becomes a view of that.
fn take_followers(graph: &mut Graph<'_>, node: usize, out: usize) -> Result<[usize; 2]> {
    let (none, mut first) = (graph.none(), None);
    let is_seen_one_way = graph.is_seen_only_by(out, |reader, view| {
        let (earliest, seen) = first.get_or_insert((reader, view));
        *earliest = reader.min(*earliest);
        *seen == view
    });
    let Some((reader, view)) = first.filter(|_| is_seen_one_way) else { return Ok([none; 2]) };
    let sum = added(graph, node, out, reader, view);
    let formula = match sum {
        Some([_, sum]) => Formula::after(graph, reader, sum, sum),
        None => Formula::after(graph, reader - 1, out, view),
    };
    let (last, result) = match (formula, sum) {
        (Some(formula), _) => (formula.last().node, formula.last().out),
        (None, Some([_, sum])) => (reader, sum),
        (None, None) => return Ok([none; 2]),
    };
    graph.make_view(last, view, result);
    if graph.kernel(last).is_some() {
        return Ok([none; 2]);
    }
    graph.remove(reader);
    Ok([sum.map_or(none, |[term, _]| term), formula.map_or(Ok(none), |formula| formula.take_over(graph))?])
}

/// The other term and the result of `reader`, if it alone reads `out`, and adds a row or as many elements to `view`.
fn added(graph: &Graph<'_>, node: usize, out: usize, reader: usize, view: usize) -> Option<[usize; 2]> {
    let [left, right, alpha, sum] = call(graph, reader, "aten::add.out")?;
    let term = if left == view { right } else { left };
    let [product, seen, other, result] = [out, view, term, sum].map(|value| floats(graph, value));
    let (product, other, last) = (product?, other?, |meta: &Meta| meta.shape().last().copied());
    let is_row = [last(&other), last(&seen?), last(&product)] == [Some(other.numel()); 3];
    let fits = (is_row || other.numel() == product.numel())
        && result?.numel() == product.numel()
        && [product, seen?, other, result?].iter().all(|meta| meta.is_contiguous())
        && [out, view, term, sum].iter().all(|&value| graph.is_static(value));
    let is_alone = graph.is_seen_only_by(out, |each, _| each == reader);
    (fits && is_alone && is_number(graph, alpha, 1.0) && graph.is_ready_before(term, node)).then_some([term, sum])
}
