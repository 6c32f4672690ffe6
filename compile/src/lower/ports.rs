//! Taking the quantizing of inputs and the dequantizing of outputs out of a model.

use std::collections::BTreeMap;

use rushlight::DType::{self, F32, I8};
use rushlight::internal::graph::ir::{Graph, NodeId, Op, ValueId};

use super::arguments::Arguments;
use super::make_copy;
use crate::{Error, Result};

/// An int8 `value` stands for `(value - zero_point) * scale`.
#[derive(Clone, Copy, Debug)]
pub struct Quantization {
    pub scale: f32,
    pub zero_point: i8,
}

/// The inputs and outputs that were made int8.
pub type QuantizedPorts = BTreeMap<ValueId, Quantization>;

/// Makes int8 of each input that is only moved and then quantized, and of each output that is dequantized and moved.
pub fn make_ports_int8(graph: &mut Graph<'_>) -> Result<QuantizedPorts> {
    let mut ports = QuantizedPorts::new();
    for input in graph.inputs.iter().filter_map(|input| input.value()).collect::<Vec<_>>() {
        let next = |&value: &ValueId| graph[graph.sole_user(value).filter(|&user| only_moves(graph, user))?].output();
        let chain: Vec<_> = std::iter::successors(Some(input), next).collect();
        let user = chain.last().and_then(|&last| graph.sole_user(last));
        ports.extend(remove(graph, user, [F32, I8], &chain)?.map(|quantization| (input, quantization)));
    }
    for output in graph[Graph::RETURN].inputs().collect::<Vec<_>>() {
        let previous =
            |&value: &ValueId| graph[graph.producer(value).filter(|&node| only_moves(graph, node))?].input(0);
        let chain: Vec<_> = std::iter::successors(Some(output), previous).collect();
        let is_private = chain.iter().all(|&value| graph.sole_user(value).is_some());
        let producer = chain.last().and_then(|&first| graph.producer(first)).filter(|_| is_private);
        ports.extend(remove(graph, producer, [I8, F32], &chain)?.map(|quantization| (output, quantization)));
    }
    if ports.is_empty() {
        return Err(Error::new("has no input that it only quantizes to int8, and no output that it dequantizes"));
    }
    Ok(ports)
}

fn only_moves(graph: &Graph<'_>, node: NodeId) -> bool {
    matches!(graph[node].op, Op::Copy | Op::View(0) | Op::PermuteView | Op::Permute | Op::Reshape)
}

/// If `node` converts between `dtypes`, makes it a copy, and int8 of the float32 `values` on its other side.
fn remove(
    graph: &mut Graph<'_>,
    node: Option<NodeId>,
    dtypes: [DType; 2],
    values: &[ValueId],
) -> Result<Option<Quantization>> {
    let Some((node, quantization)) = node.and_then(|node| Some((node, conversion(graph, node, dtypes)?))) else {
        return Ok(None);
    };
    for &value in values {
        debug_assert!(graph.meta(value).is_some(), "a conversion takes and gives tensors");
        let dim_order = graph.meta(value).map(|meta| meta.dim_order().to_vec()).unwrap_or_default();
        graph.set_dtype(value, I8)?;
        graph.set_dim_order(value, &dim_order)?;
    }
    make_copy(graph, node);
    Ok(Some(quantization))
}

fn conversion(graph: &Graph<'_>, node: NodeId, [from, to]: [DType; 2]) -> Option<Quantization> {
    let arguments = Arguments::new(graph, node);
    let quantization =
        Quantization { scale: arguments.float("scale")? as f32, zero_point: arguments.int("zero_point")? };
    let converts = arguments.operator().ends_with("quantize_per_tensor.out") && arguments.converts(from, to);
    (converts && quantization.scale.is_normal()).then_some(quantization)
}
