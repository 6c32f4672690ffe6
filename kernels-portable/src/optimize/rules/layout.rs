//! Keeping images channels-last from one fused convolution to the next.

use rushlight_runtime::Result;
use rushlight_runtime::internal::Graph;
use rushlight_runtime::internal::patterns::{call, floats, name};

use crate::optimize::kernels::{FUSED_CONVOLUTION, MAX_POOL, channels_last};

/// Operators that are as fast channels-last, if their first input and their output agree.
const INDIFFERENT: &[&str] = &[
    "aten::_native_batch_norm_legit_no_training.out",
    "aten::add.out",
    "aten::clamp.out",
    "aten::div.out",
    "aten::gelu.out",
    "aten::hardtanh.out",
    "aten::leaky_relu.out",
    "aten::mul.out",
    "aten::relu.out",
    "aten::sigmoid.out",
    "aten::tanh.out",
];

/// Operators whose result is small, or in an order of its own anyway.
const READERS: &[&str] = &["aten::max_pool2d_with_indices.out", "aten::mean.out", "aten::permute_copy.out"];

pub(in crate::optimize) fn keep_channels_last(graph: &mut Graph<'_>) -> Result<()> {
    for node in graph.nodes() {
        if let Some(args) = pooling(graph, node) {
            graph.replace(node, &MAX_POOL, &args)?;
        }
        let Some(out) = image_made(graph, node) else { continue };
        let takes_it = |reader| {
            is_fused(graph, reader) || [INDIFFERENT, READERS].iter().any(|names| names.contains(&name(graph, reader)))
        };
        if let Some(order) = floats(graph, out).and_then(|meta| channels_last(meta.rank()))
            && graph.is_read_only_by(out, takes_it)
        {
            graph.set_dim_order(out, order);
        }
    }
    Ok(())
}

fn is_fused(graph: &Graph<'_>, node: usize) -> bool {
    graph
        .kernel(node)
        .is_some_and(|kernel| core::ptr::eq(kernel, &FUSED_CONVOLUTION) || core::ptr::eq(kernel, &MAX_POOL))
}

fn is_channels_last(graph: &Graph<'_>, value: usize) -> bool {
    floats(graph, value).is_some_and(|meta| channels_last(meta.rank()) == Some(meta.dim_order()))
}

/// The output of a node that would rather write it channels-last.
fn image_made(graph: &Graph<'_>, node: usize) -> Option<usize> {
    let [input] = graph.args(node)?;
    let follows = INDIFFERENT.contains(&name(graph, node)) && is_channels_last(graph, input);
    graph.first_output(node).filter(|_| is_fused(graph, node) || follows)
}

/// The arguments of a max pool of a channels-last image, if nothing reads its indices.
fn pooling(graph: &Graph<'_>, node: usize) -> Option<[usize; 7]> {
    let [input, size, stride, padding, dilation, ceil_mode, out, indices] =
        call(graph, node, "aten::max_pool2d_with_indices.out")?;
    let image = floats(graph, input).filter(|_| is_channels_last(graph, input) && graph.is_unread(indices))?;
    (image.rank() == 4 && floats(graph, out).is_some())
        .then_some([input, size, stride, padding, dilation, ceil_mode, out])
}
