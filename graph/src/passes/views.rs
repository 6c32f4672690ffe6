//! Building reshapes and permutations in their simplest form: at most one of each, the reshape first.

use alloc::vec;
use alloc::vec::Vec;

use rushlight_runtime::Meta;
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::internal::{Dims, Shape};

use crate::ir::{Arg, Dim, Graph, Int, NodeId, Op, TensorType, ValueId, inverse_permutation, params, wrap_dim};

/// The input of the `Permute` that computes `value`, and which of its dims each of the result's is.
pub fn permuted(graph: &Graph<'_>, value: ValueId) -> Option<(ValueId, Shape)> {
    let node = &graph[graph.made_by(value, Op::Permute)?];
    let dims = node.arg(1).ints()?;
    Some((node.input(0)?, dims.iter().map(|&dim| wrap_dim(dim, dims.len())).collect::<Option<_>>()?))
}

/// The input of the node that computes `value`, if that only changes its shape and can't fail.
pub fn reshaped(graph: &Graph<'_>, value: ValueId) -> Option<ValueId> {
    let node = &graph[graph.producer(value)?];
    node.input(0).filter(|_| matches!(node.op, Op::Reshape | Op::Squeeze | Op::Unsqueeze) && !node.may_fail)
}

/// `value` with its dim `dims[i]` as dim `i`.
pub fn permute(graph: &mut Graph<'_>, before: NodeId, mut value: ValueId, dims: &[usize]) -> Option<ValueId> {
    let result = graph.tensor_type(value)?.permuted(dims).ok()?;
    let mut dims = Shape::from_slice(dims).ok()?;
    if let Some((source, earlier)) = permuted(graph, value) {
        value = source;
        dims = dims.iter().map(|&dim| earlier[dim]).collect();
    }
    if dims.is_sorted() {
        return Some(value);
    }
    if graph.static_meta(value).is_some_and(|meta| dims.iter().filter(|&&dim| meta.size(dim) != 1).is_sorted()) {
        return reshape(graph, before, value, &result);
    }
    Some(graph.insert(before, Op::Permute, vec![value.into(), Arg::from_sizes(&dims)], result))
}

/// `value` in the shape of `wanted`, which must have as many elements in every run.
///
/// It gives `None` if the sizes are not at hand when a run gets to `before`.
pub fn reshape(graph: &mut Graph<'_>, before: NodeId, mut value: ValueId, wanted: &TensorType) -> Option<ValueId> {
    // `simplify` leaves no long chains.
    for _ in 0..4 {
        if graph.dims(value)? == wanted.dims() {
            return Some(value);
        }
        let Some(source) = reshaped(graph, value) else { break };
        value = source;
    }
    let result = wanted.cast(graph.dtype(value)?).ok()?;
    if result.is_static()
        && let Some(hoisted) = split_before_permuting(graph, before, value, &result.meta)
    {
        return Some(hoisted);
    }
    let sizes = sizes(graph, before, &result.dims())?;
    Some(graph.insert(before, Op::Reshape, vec![value.into(), sizes], result))
}

/// The argument that asks a reshape for `dims`.
pub fn sizes(graph: &Graph<'_>, before: NodeId, dims: &[Dim]) -> Option<Arg<'static>> {
    let unknown = dims.iter().filter(|dim| dim.as_fixed().is_none()).count();
    let can_infer = unknown == 1 && !dims.contains(&Dim::fixed(0));
    let size = |&dim: &Dim| match dim.as_fixed() {
        Some(size) => Some(Int::Fixed(size.try_into().ok()?)),
        None if can_infer => Some(Int::Fixed(-1)),
        None => graph.computed_size(dim, before).map(Int::Value),
    };
    dims.iter().map(size).collect::<Option<Vec<_>>>().map(Arg::Ints)
}

/// A reshape of a permutation, as a permutation of a reshape. That takes a reshape which joins no dims.
fn split_before_permuting(graph: &mut Graph<'_>, before: NodeId, value: ValueId, wanted: &Meta) -> Option<ValueId> {
    let (source, dims) = permuted(graph, value)?;
    let meta = *graph.static_meta(value).filter(|meta| !meta.is_empty())?;
    graph.static_meta(source)?;

    // For each wanted dim, the source's dim that it is part of.
    let mut parents = Shape::new();
    let (mut dim, mut covered) = (0, 1);
    for &size in wanted.shape() {
        while size != 1 && covered == meta.size(dim) && dim + 1 < meta.rank() {
            dim += 1;
            covered = 1;
        }
        covered *= size;
        if !meta.size(dim).is_multiple_of(covered) {
            return None;
        }
        parents.push(*dims.get(dim)?).ok()?;
    }

    let mut order: Dims<usize> = (0..wanted.rank()).collect();
    order.sort_by_key(|&part| parents[part]);
    let split = TensorType::fixed(*wanted).permuted(&order).ok()?;
    let split = reshape(graph, before, source, &split)?;
    permute(graph, before, split, &inverse_permutation(&order))
}

/// The elements from `start` up to `end` along `dim`, of a static tensor.
pub fn slice(
    graph: &mut Graph<'_>,
    before: NodeId,
    value: ValueId,
    dim: usize,
    start: usize,
    end: usize,
) -> Option<ValueId> {
    let meta = graph.static_meta(value).filter(|meta| start <= end && end <= meta.size(dim))?;
    let result = Meta::new(meta.dtype(), &meta.sizes().replaced(dim, end - start)).ok()?;
    if result.shape() == meta.shape() {
        return Some(value);
    }
    let numbers = [dim, start, end, 1].map(|number| Arg::from_int(number as i64));
    let args = [value.into()].into_iter().chain(numbers).collect();
    Some(graph.insert(before, Op::Slice, args, TensorType::fixed(result)))
}

/// The dim and the first index of a `Slice` of a static tensor that takes neighbouring elements.
pub fn sliced(graph: &Graph<'_>, node: NodeId) -> Option<(usize, usize)> {
    let node = Some(&graph[node])
        .filter(|node| node.op == Op::Slice && !node.may_fail && node.arg(params::slice::STEP).is(1.0))?;
    let input = graph.static_meta(node.input(0)?)?;
    graph.static_meta(node.output()?)?;
    let dim = wrap_dim(node.arg(params::slice::DIM).int()?, input.rank())?;
    let size = input.size(dim) as i64;
    let start = if *node.arg(params::slice::START) == Arg::None { 0 } else { node.arg(params::slice::START).int()? };
    Some((dim, if start < 0 { (start + size).max(0) } else { start.min(size) } as usize))
}
