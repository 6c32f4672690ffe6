//! Adding a call of an operator to a graph, so that passes can trust what it says.

use alloc::vec::Vec;

use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{Meta, Param, TensorMut};

use crate::ir::{Arg, Graph, NodeId, Op, TensorType, Type, ValueId};

/// Their results depend on the dim order of their input.
const READ_THE_DIM_ORDER: [&str; 2] = ["aten::as_strided_copy.out", "cortex_m::pad.out"];

/// Appends a call of the operator `name`. One that its check refuses is kept from the passes, and fails in a run.
pub fn append_call<'p>(
    graph: &mut Graph<'p>,
    name: &'static str,
    mut args: Vec<Arg<'p>>,
    results: Vec<Type>,
) -> NodeId {
    let is_built_in = graph.registry().find(name).all(|kernel| kernel.is_built_in());
    let op = match Op::from_name(name) {
        _ if !is_built_in => Op::Custom,
        // Passes rely on having made the others themselves.
        op if name.starts_with("fused::") && op != Op::DequantizeInt4 => Op::Other,
        op => op,
    };
    if op == Op::Custom || READ_THE_DIM_ORDER.contains(&name) {
        args.iter_mut().for_each(|arg| arg.map_values(&mut |value| pin_dim_order(graph, value)));
    }
    let node = graph.insert_call(Graph::RETURN, op, name, args, results.clone());
    if !matches!(op, Op::Custom | Op::Other) && !is_sound(graph, node) {
        graph.make_opaque(node, results);
    }
    node
}

/// `value`, in the dim order that it has now whatever the passes do.
pub fn pin_dim_order(graph: &mut Graph<'_>, value: ValueId) -> ValueId {
    match graph.tensor_type(value).filter(|tensor| !tensor.meta.is_contiguous()).cloned() {
        Some(tensor) => graph.insert(Graph::RETURN, Op::Copy, [value.into()].into(), tensor),
        None => value,
    }
}

fn is_sound(graph: &Graph<'_>, id: NodeId) -> bool {
    let node = &graph[id];
    let declared: Vec<&TensorType> = node.outputs.iter().filter_map(|&output| graph.tensor_type(output)).collect();
    // The executor passes an output in another dim order through a copy.
    let keeps_order =
        graph.schema(id).and_then(|schema| schema.params().last()).is_some_and(Param::takes_any_dim_order);
    let placeholder = |&TensorType { meta, .. }: &TensorType| {
        TensorMut::placeholder_like(if keeps_order {
            meta
        } else {
            Meta::new(meta.dtype(), meta.shape()).unwrap_or(meta)
        })
    };
    let mut outs: Vec<_> = declared.iter().copied().map(placeholder).collect();
    let outcome = graph.check(node.name, &node.args, &mut outs);
    let agrees = |(found, declared): (&TensorMut<'_>, &&TensorType)| {
        found.rank() == declared.meta.rank() && (!declared.is_static() || found.shape() == declared.meta.shape())
    };
    // Upper bounds that are loose may not suit a reshape that every run's sizes do.
    let is_dynamic_reshape = node.op == Op::Reshape && node.may_fail;
    match outcome {
        Some(Ok(())) if outs.iter().zip(&declared).all(agrees) => true,
        Some(_) if !is_dynamic_reshape => false,
        _ => is_sound_unchecked(graph, id),
    }
}

/// Whether the passes can take a node whose check needs numbers that only a run has.
fn is_sound_unchecked(graph: &Graph<'_>, node: NodeId) -> bool {
    let node = &graph[node];
    let dtype = |value: Option<ValueId>| graph.dtype(value?);
    let keeps_dtype = dtype(node.input(0)).is_some() && dtype(node.input(0)) == dtype(node.output());
    match node.op {
        Op::Reshape | Op::Expand => keeps_dtype && matches!(node.arg(1), Arg::Ints(_)),
        Op::Slice | Op::Select | Op::SliceScatter | Op::SelectScatter | Op::Sdpa => keeps_dtype,
        Op::SymSize | Op::SymAdd | Op::SymMul => true,
        _ => false,
    }
}
