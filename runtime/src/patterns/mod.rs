//! The ways in which exporters spell what a backend can fuse, and the rewrites that suit every backend.
//!
//! A backend's rules find a pattern here and call their own kernel in its place. Each leaves the nodes that it has
//! made needless to [`remove_unread`].

#![allow(missing_docs)]

mod attention;
mod convolution;
mod general;
mod matrix;

pub use attention::{Attention, AttentionSizes, mask_sizes, origin};
pub use convolution::{Chain, ConstantConvolution};
pub use general::{copy, drop_copies, evaluate_constants, remove_unread, reshape};
pub use matrix::ConstantProduct;

use crate::program::Graph;
use crate::{DType, Meta};

pub const TRANSPOSES: &[&str] = &["aten::permute_copy.out", "aten::t_copy.out"];

/// The operator that a node calls, or nothing if the kernel is not ours and so may do anything.
pub fn name(graph: &Graph<'_>, node: usize) -> &'static str {
    graph.kernel(node).filter(|kernel| kernel.is_built_in()).map_or("", |kernel| kernel.name())
}

/// A node's first arguments, if it calls `operator`.
pub fn call<const N: usize>(graph: &Graph<'_>, node: usize, operator: &str) -> Option<[usize; N]> {
    graph.args(node).filter(|_| name(graph, node) == operator)
}

/// The first arguments of the node that writes `value`, if it calls `operator`.
pub fn made_by<const N: usize>(graph: &Graph<'_>, value: usize, operator: &str) -> Option<[usize; N]> {
    call(graph, graph.producer(value)?, operator)
}

/// The metadata of a stable float32 tensor that is not empty.
pub fn floats(graph: &Graph<'_>, value: usize) -> Option<Meta> {
    graph.meta(value).filter(|meta| meta.dtype() == DType::F32 && !meta.is_empty())
}

/// A number, or the element of a float32 constant that has just one. It may be 0 when only sizes are wanted, so rules
/// must not decide anything by it.
pub fn number(graph: &Graph<'_>, value: usize) -> Option<f32> {
    if let Some(scalar) = graph.scalar(value) {
        return Some(scalar.to_f64() as f32);
    }
    let tensor = graph.constant(value).filter(|tensor| tensor.dtype() == DType::F32 && tensor.numel() == 1)?;
    Some(tensor.elements().first().copied().unwrap_or(0.0))
}

/// The float32 tensor that `value` is a multiple of, and the factor, which is a [`number`].
pub fn scaled(graph: &Graph<'_>, value: usize) -> Option<(usize, f32)> {
    let node = graph.producer(value)?;
    let [source, factor] = graph.args(node)?;
    let factor = match name(graph, node) {
        "aten::mul.out" | "aten::mul.Scalar_out" => number(graph, factor)?,
        "aten::div.out" | "aten::div.Scalar_out" => number(graph, factor)?.recip(),
        _ => return None,
    };
    (floats(graph, source)?.shape() == floats(graph, value)?.shape()).then_some((source, factor))
}

pub fn is_number(graph: &Graph<'_>, value: usize, number: f64) -> bool {
    graph.scalar(value).is_some_and(|scalar| scalar.to_f64() == number)
}
