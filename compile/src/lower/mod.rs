//! Choosing what runs each node: a layer with a constant plan where there is one, and else its general kernel.

mod arguments;
mod cortex_m;
mod float;
mod layers;
mod loops;
mod movement;
mod ports;
mod quantized;

use std::collections::BTreeMap;

use arguments::Arguments;
pub use layers::Layer;
pub use loops::make_stacks_static;
pub use ports::{Quantization, QuantizedPorts, make_ports_int8};
use rushlight::internal::graph::ir::{Arg, Graph, NodeId, Op, TensorType, ValueId};
use rushlight::internal::graph::memory::{copy_shared_targets, updated_in_place};
use rushlight::internal::micro::Isa;
use rushlight::internal::prelude::*;
use rushlight::{Meta, ParamRole};

use crate::check::{self, Call, Operand};
use crate::{Error, Result};

/// The nodes that are layers. Their arguments are just the tensors that they read from memory.
pub type Layers = BTreeMap<NodeId, Layer>;

/// A layer that can take a node's place.
struct Lowered {
    layer: Layer,
    inputs: Vec<ValueId>,
    /// Of the inputs, and of the output if that has as many dims.
    dim_order: Vec<u8>,
    /// The activation after the node, which the layer applies too.
    absorbed: Option<NodeId>,
}

/// Checks every call, and gives its tensors the dim orders that its layer or kernel takes.
pub fn run(graph: &mut Graph<'_>, isa: Isa) -> Result<Layers> {
    let mut layers = Layers::new();
    for node in graph.nodes() {
        if !graph.contains(node) || !is_call(graph, node) {
            continue;
        }
        float::unfuse(graph, node);
        let node = give_default_dim_orders(graph, node)?;
        check::scratch_bytes(graph, node)?;
        let arguments = Arguments::new(graph, node);
        if let Some(layer) = movement::lower(&arguments) {
            let input = graph[node].inputs().take(1).collect();
            graph.keep_alive(node, input);
            layers.insert(node, layer);
        } else if let Some(lowered) = cortex_m::lower(&arguments, isa)
            .or_else(|| quantized::lower(&arguments, isa))
            .or_else(|| float::lower(&arguments))
        {
            if let Some(activation) = lowered.absorbed {
                make_copy(graph, activation);
            }
            layers.insert(replace(graph, node, &lowered.inputs, &lowered.dim_order)?, lowered.layer);
        }
    }
    shorten_copies(graph);
    // Reading through copies may have made a value outlive an update in place.
    copy_shared_targets(graph);
    for node in graph.nodes().into_iter().filter(|&node| graph[node].op == Op::Copy) {
        layers.extend(movement::copy(&Arguments::new(graph, node)).map(|layer| (node, layer)));
    }
    Ok(layers)
}

/// Whether a node calls an operator other than a plain copy.
fn is_call(graph: &Graph<'_>, node: NodeId) -> bool {
    let op = graph[node].op;
    let is_control = matches!(op, Op::Load(_) | Op::Store(_) | Op::Label(_) | Op::JumpFalse(_) | Op::Return);
    !is_control && op != Op::Copy && !is_static_view(graph, node)
}

/// Whether a node is only a second description of the same memory.
pub fn is_static_view(graph: &Graph<'_>, node: NodeId) -> bool {
    graph[node].op.is_view() && !graph[node].may_fail
}

/// Makes a node a copy of its first argument. It is a new node, since the old one may count as one that can fail.
fn make_copy(graph: &mut Graph<'_>, node: NodeId) {
    let input = graph[node].arg(0).clone();
    let output = graph[node].outputs[0];
    graph.redefine(output, node, Op::Copy, vec![input]);
    graph.erase(node);
}

/// What `value` is a copy of, or else itself.
fn original(graph: &Graph<'_>, mut value: ValueId) -> ValueId {
    while let Some(source) = graph.made_by(value, Op::Copy).and_then(|copy| graph[copy].input(0)) {
        value = source;
    }
    value
}

/// `value` in `dim_order`, copied only if its original does not lie so.
fn in_dim_order(graph: &mut Graph<'_>, before: NodeId, value: ValueId, dim_order: &[u8]) -> Result<ValueId> {
    let source = original(graph, value);
    let Some(&meta) = graph.meta(source) else { return Ok(value) };
    let wanted = meta.with_dim_order(dim_order)?;
    let at_hand = [source, value].into_iter().find(|&it| graph.meta(it).is_some_and(|meta| meta.same_layout(&wanted)));
    Ok(at_hand.unwrap_or_else(|| graph.insert(before, Op::Copy, vec![source.into()], TensorType::fixed(wanted))))
}

/// Puts a node on `inputs` in the place of `node`. The old result becomes a copy of the new, until no one needs that.
fn replace(graph: &mut Graph<'_>, node: NodeId, inputs: &[ValueId], dim_order: &[u8]) -> Result<NodeId> {
    let args = inputs.iter().map(|&input| in_dim_order(graph, node, input, dim_order).map(Arg::Value));
    let args = args.collect::<Result<_>>()?;
    let lay_out = |meta: &Meta| match meta.rank() == dim_order.len() {
        true => meta.with_dim_order(dim_order),
        false => Meta::new(meta.dtype(), meta.shape()),
    };
    let result = graph.meta(graph[node].outputs[0]).map(lay_out).transpose()?;
    Ok(reinsert(graph, node, args, result.into_iter().collect()))
}

/// Calls the same operator on `args`, for results that are laid out as `results`.
fn reinsert<'p>(graph: &mut Graph<'p>, node: NodeId, args: Vec<Arg<'p>>, results: Vec<Meta>) -> NodeId {
    let types = results.into_iter().map(|meta| TensorType::fixed(meta).into()).collect();
    let new = graph.insert_call(node, Op::Other, graph[node].name, args, types);
    for (old, result) in graph[node].outputs.clone().into_iter().zip(graph[new].outputs.clone()) {
        if graph.is_used(old) {
            graph.redefine(old, node, Op::Copy, vec![result.into()]);
        }
    }
    graph.erase(node);
    new
}

/// Passes the tensors that a kernel would refuse through copies, as the interpreter does. Gives the node's successor.
fn give_default_dim_orders(graph: &mut Graph<'_>, node: NodeId) -> Result<NodeId> {
    let is_permuted = |graph: &Graph<'_>, value: ValueId| graph.meta(value).is_some_and(|meta| !meta.is_contiguous());
    let mut refused_inputs = Vec::new();
    let mut refuses_output = false;
    for (position, (param, operand)) in Call::new(graph, node)?.operands.iter().enumerate() {
        match operand {
            _ if param.takes_any_dim_order() => {}
            Operand::Read(arg) => {
                refused_inputs.extend(arg.values().any(|it| is_permuted(graph, it)).then_some(position))
            }
            Operand::Written(values) if !values.iter().any(|&value| is_permuted(graph, value)) => {}
            Operand::Written(_) if param.role() == ParamRole::Output && updated_in_place(graph, node).is_empty() => {
                refuses_output = true;
            }
            Operand::Written(_) => {
                return Err(Error::new(format!("`{}` can't update a tensor in its dim order", graph[node].name)));
            }
        }
    }
    let plain = |meta: &Meta| Meta::new(meta.dtype(), meta.shape()).unwrap_or(*meta);
    for position in refused_inputs {
        let mut arg = graph[node].arg(position).clone();
        arg.map_values(&mut |value| match graph.meta(value).filter(|meta| !meta.is_contiguous()).map(plain) {
            Some(meta) => graph.insert(node, Op::Copy, vec![value.into()], TensorType::fixed(meta)),
            None => value,
        });
        graph.set_arg(node, position, arg);
    }
    if !refuses_output {
        return Ok(node);
    }
    let results = graph[node].outputs.iter().filter_map(|&output| graph.meta(output)).map(plain).collect();
    Ok(reinsert(graph, node, graph[node].args.clone(), results))
}

/// Makes each copy read the original, and a view of those that then move nothing.
fn shorten_copies(graph: &mut Graph<'_>) {
    for node in graph.nodes().into_iter().rev() {
        if !graph.contains(node) || graph[node].op != Op::Copy {
            continue;
        }
        let Some((source, copy)) = graph[node].input(0).map(|it| original(graph, it)).zip(graph[node].output()) else {
            continue;
        };
        let is_same = graph.meta(source).zip(graph.meta(copy)).is_some_and(|(a, b)| a.same_layout(b));
        graph.replace(node, if is_same { Op::View(0) } else { Op::Copy }, vec![source.into()]);
    }
}
