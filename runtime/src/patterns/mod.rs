//! The ways in which exporters spell what a backend can fuse, and the rewrites that suit every backend.
//!
//! A backend's rules find a pattern here and call their own kernel in its place. Each leaves the nodes that it has
//! made needless to [`remove_unread`].

#![allow(missing_docs)]

mod attention;
mod convolution;
mod general;
mod matrix;

pub use attention::Attention;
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

pub fn is_number(graph: &Graph<'_>, value: usize, number: f64) -> bool {
    graph.scalar(value).is_some_and(|scalar| scalar.to_f64() == number)
}
