//! Keeping images channels-last from one fused convolution to the next.

use rushlight_runtime::Result;
use rushlight_runtime::internal::Graph;
use rushlight_runtime::internal::patterns::{call, floats, name};

use super::links::Link;
use crate::optimize::kernels::{FORMULA, FUSED_CONVOLUTION, MAX_POOL, channels_last};

/// What a node makes of channels-last images.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Taste {
    /// It works on them, and transposes anything else.
    Prefers,
    /// It is as fast on them, if its inputs and its output agree.
    Follows,
    /// It reads and writes either layout: it is a strided copy anyway, or its result is small.
    Converts,
}

fn taste(graph: &Graph<'_>, node: usize) -> Option<Taste> {
    let kernel = graph.kernel(node)?;
    let is = |fused| core::ptr::eq(kernel, fused);
    if is(&FUSED_CONVOLUTION) || is(&MAX_POOL) {
        return Some(Taste::Prefers);
    }
    if is(&FORMULA) || Link::find(graph, node).is_some() {
        return Some(Taste::Follows);
    }
    match name(graph, node).strip_prefix("aten::")? {
        "_adaptive_avg_pool2d.out"
        | "_native_batch_norm_legit_no_training.out"
        | "avg_pool2d.out"
        | "elu.out"
        | "exp.out"
        | "maximum.out"
        | "minimum.out"
        | "upsample_bilinear2d.vec_out"
        | "upsample_nearest2d.vec_out" => Some(Taste::Follows),
        "cat.out"
        | "constant_pad_nd.out"
        | "mean.out"
        | "permute_copy.out"
        | "slice_copy.Tensor_out"
        | "split_copy.Tensor_out"
        | "split_with_sizes_copy.out" => Some(Taste::Converts),
        _ => None,
    }
}

pub(in crate::optimize) fn keep_channels_last(graph: &mut Graph<'_>) -> Result<()> {
    for node in graph.nodes() {
        if let Some(args) = pooling(graph, node) {
            graph.replace(node, &MAX_POOL, &args)?;
        }
    }
    // Backwards, note the images that every reader would take channels-last.
    for node in graph.nodes().rev() {
        for out in graph.outputs(node).iter().copied() {
            let takes_it = |reader| match taste(graph, reader) {
                Some(Taste::Follows) => graph.first_output(reader).is_some_and(|next| is_welcome(graph, next)),
                taste => taste.is_some(),
            };
            if order(graph, out).is_some() && graph.is_read_only_by(out, takes_it) {
                graph.notes(out).into_iter().for_each(|notes| notes[0] = Some(out));
            }
        }
    }
    for node in graph.nodes() {
        for out in graph.outputs(node).iter().copied() {
            if let Some(order) = order(graph, out).filter(|_| is_welcome(graph, out) && is_natural(graph, node, out)) {
                graph.set_dim_order(out, order);
            }
        }
    }
    Ok(())
}

fn order(graph: &Graph<'_>, value: usize) -> Option<&'static [u8]> {
    channels_last(floats(graph, value)?.rank())
}

fn is_welcome(graph: &Graph<'_>, value: usize) -> bool {
    graph.noted(value)[0] == Some(value)
}

/// Whether `node` would rather write `out` channels-last.
fn is_natural(graph: &Graph<'_>, node: usize, out: usize) -> bool {
    let is_image = |value| {
        floats(graph, value).is_some_and(|meta| Some(meta.dim_order()) == order(graph, out) && !meta.is_contiguous())
    };
    if let Some([input, dims]) = call(graph, node, "aten::permute_copy.out") {
        // It moves no element if the last dim becomes the channels.
        let brings_channels = graph.ints(dims).is_some_and(|dims| matches!(*dims, [0, 3, 1, 2] | [0, 2, 1]));
        return brings_channels && floats(graph, input).is_some_and(|meta| meta.is_contiguous());
    }
    taste(graph, node).is_some_and(|taste| taste == Taste::Prefers || graph.reads_any(node, is_image))
}

/// The arguments of a max pool with a vector's worth of channels, if nothing reads its indices.
fn pooling(graph: &Graph<'_>, node: usize) -> Option<[usize; 7]> {
    let [input, size, stride, padding, dilation, ceil_mode, out, indices] =
        call(graph, node, "aten::max_pool2d_with_indices.out")?;
    let image = floats(graph, input).filter(|_| graph.is_unread(indices))?;
    (image.rank() == 4 && image.size(1) >= 8 && floats(graph, out).is_some())
        .then_some([input, size, stride, padding, dilation, ceil_mode, out])
}
