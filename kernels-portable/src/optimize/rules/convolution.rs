//! A convolution with packed weights, which takes in the batch norm, residual add and activation that follow it.

use rushlight_runtime::internal::Graph;
use rushlight_runtime::internal::ops::convolution::Convolution;
use rushlight_runtime::internal::patterns::{Chain, ConstantConvolution};
use rushlight_runtime::{Result, Scalar};

use super::formula::Formula;
use crate::optimize::kernels::{FUSED_CONVOLUTION, Filters, Method};

/// Winograd's weights take four times the memory. This bounds what they add to a method.
const WINOGRAD_BYTES: usize = 28 << 20;

type Link<'m> = fn(&mut Chain<'m>, &Graph<'m>, usize) -> Option<usize>;

pub(in crate::optimize) fn fuse_convolutions(graph: &mut Graph<'_>) -> Result<()> {
    let mut spare = WINOGRAD_BYTES;
    for node in graph.nodes() {
        let choose = |plan: &Convolution<'_>| Some(Filters::new(Method::choose(plan, &mut spare)?, plan));
        if let Some((found, filters)) = ConstantConvolution::find_either(graph, node, choose)
            && let Some([.., output_padding]) = graph.args::<8>(node)
        {
            fuse(graph, node, &found, output_padding, filters)?;
        }
    }
    graph.survey();
    Ok(())
}

fn fuse<'m>(
    graph: &mut Graph<'m>,
    node: usize,
    found: &ConstantConvolution<'m>,
    output_padding: usize,
    filters: Filters,
) -> Result<()> {
    let mut chain = Chain::new(graph, node, found.out);
    let add = (filters.method != Method::Transposed).then_some(Chain::add as _);
    for link in [Some(Chain::batch_norm as Link<'m>), add, Some(Chain::clamp)].into_iter().flatten() {
        chain.take_over(graph, link);
    }
    let ((weight, weights), [stride, padding, dilation, groups]) = (found.weight, found.geometry);
    let packed = graph.add_constant(filters.len(), |packed| {
        filters.pack(&weights, &|filter| found.affine(&chain, filter), chain.bounds, packed)
    })?;
    let method = graph.add_scalar(Scalar::Int(filters.method as i64))?;
    let (mut last, mut out, mut steps) = (chain.last, chain.out, graph.none());
    if let Some(formula) = Formula::after(graph, last, out, out) {
        graph.remove(last);
        (last, out, steps) = (formula.last().node, formula.last().out, formula.take_over(graph)?);
    }
    let args = [
        found.input,
        weight,
        stride,
        padding,
        dilation,
        output_padding,
        groups,
        method,
        packed,
        chain.residual,
        steps,
        out,
    ];
    graph.replace(last, &FUSED_CONVOLUTION, &args)
}
