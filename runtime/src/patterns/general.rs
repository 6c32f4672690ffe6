//! Rules that need no kernel of their own.

use super::name;
use crate::Result;
use crate::program::Graph;

const RANDOM: &[&str] = &["aten::native_dropout.out", "aten::rand.out", "aten::randn.out"];

/// Copies that keep the shape, or else add elements. Each has the position of its output.
const COPIES: &[(&str, usize)] = &[
    ("aten::alias_copy.out", 1),
    ("aten::clone.out", 2),
    ("aten::expand_copy.out", 3),
    ("dim_order_ops::_clone_dim_order.out", 3),
    ("dim_order_ops::_to_dim_order_copy.out", 3),
];

/// Copies that keep the elements in row-major order. All have their output third.
const RESHAPES: &[&str] = &[
    "aten::squeeze_copy.dim_out",
    "aten::squeeze_copy.dims_out",
    "aten::unsqueeze_copy.out",
    "aten::view_copy.out",
    "executorch_prim::et_view.default",
];

fn is_pure(graph: &Graph<'_>, node: usize) -> bool {
    let name = name(graph, node);
    !name.is_empty() && !RANDOM.contains(&name)
}

pub fn remove_unread(graph: &mut Graph<'_>) {
    graph.remove_unread(is_pure);
}

/// Computes what depends only on constants, unless the result would be much larger than they are.
pub fn evaluate_constants(graph: &mut Graph<'_>, except: &[&str]) -> Result<()> {
    for node in graph.nodes() {
        if is_pure(graph, node) && !except.contains(&name(graph, node)) {
            graph.evaluate(node, |read, written| written <= read.saturating_mul(4).max(4096))?;
        }
    }
    graph.survey();
    Ok(())
}

/// Turns copies that move no element into views.
pub fn drop_copies(graph: &mut Graph<'_>) {
    for node in graph.nodes() {
        if let Some([from, to]) =
            copy(graph, node).or_else(|| reshape(graph, node).filter(|&[_, to]| graph.is_static(to)))
        {
            graph.make_view(node, from, to);
        }
    }
    graph.survey();
}

/// The input and output of a node that copies a tensor as it is, but perhaps for its dim order and dtype.
pub fn copy(graph: &Graph<'_>, node: usize) -> Option<[usize; 2]> {
    let [from, to] = match COPIES.iter().find(|copy| copy.0 == name(graph, node))?.1 {
        1 => graph.args(node)?,
        2 => graph.args(node).map(|[from, _, to]| [from, to])?,
        _ => graph.args(node).map(|[from, _, _, to]| [from, to])?,
    };
    (graph.meta(from)?.shape() == graph.meta(to)?.shape()).then_some([from, to])
}

/// The input and output of a node that changes only the shape.
pub fn reshape(graph: &Graph<'_>, node: usize) -> Option<[usize; 2]> {
    let [from, _, to] = graph.args(node).filter(|_| RESHAPES.contains(&name(graph, node)))?;
    let (old, new) = (graph.meta(from)?, graph.meta(to)?);
    (old.is_contiguous() && new.is_contiguous()).then_some([from, to])
}
