//! A convolution with packed weights, which takes in the batch norm, residual add and clamp that follow it.

use rushlight_runtime::Result;
use rushlight_runtime::internal::Graph;
use rushlight_runtime::internal::patterns::{Chain, ConstantConvolution, remove_unread};

use crate::optimize::kernels::{FUSED_CONVOLUTION, Filters, Method};

/// Winograd's weights take four times the memory. This bounds what they add to a method.
const WINOGRAD_BYTES: usize = 30 << 20;

pub(in crate::optimize) fn fuse_convolutions(graph: &mut Graph<'_>) -> Result<()> {
    let mut spare = WINOGRAD_BYTES;
    graph.nodes().try_for_each(|node| fuse(graph, node, &mut spare).unwrap_or(Ok(())))
}

fn fuse(graph: &mut Graph<'_>, node: usize, spare: &mut usize) -> Option<Result<()>> {
    let (found, method) = ConstantConvolution::find(graph, node, |plan| Method::choose(plan, spare))?;
    let mut chain = Chain::new(graph, node, found.out);
    for link in [Chain::batch_norm, Chain::add, Chain::clamp] {
        chain.extend(graph, link);
    }
    let ((weight, weights), [stride, padding, dilation, groups]) = (found.weight, found.geometry);
    let packed = graph.add_constant(Filters::len(method, &weights), |packed| {
        Filters::pack(method, &weights, &|filter| found.affine(&chain, filter), chain.bounds, packed)
    });
    let args = |packed| [found.input, weight, stride, padding, dilation, groups, packed, chain.residual, chain.out];
    let replaced = packed.and_then(|packed| graph.replace(chain.last, &FUSED_CONVOLUTION, &args(packed)));
    // The residual may come from a convolution too, which must not take in the same add.
    if chain.residual != graph.none() {
        remove_unread(graph);
    }
    Some(replaced)
}
