//! Calls of ExecuTorch's XNNPACK delegate, as ordinary nodes among the program's own.
//!
//! A quantized node becomes its float operator between `dequantize` and `quantize` nodes, as in a program without the
//! delegate, so the same passes find the integer kernels for both.

mod builder;
mod delegates;
mod format;
mod images;
mod nodes;
mod schema;
mod tensors;

use alloc::vec::Vec;

pub use delegates::{BACKEND, Delegates, missing};
pub use format::Subgraph;
use rushlight_runtime::internal::Shape;
use rushlight_runtime::{Error, ErrorKind, Result};

use crate::ir::{Graph, TensorType, ValueId};

/// A delegate's data that no exporter would write.
fn damaged(what: &'static str) -> Error {
    Error::new(ErrorKind::Program, BACKEND, what)
}

/// Appends the nodes of `subgraph`, and returns its results. The types are those that the program gives its arguments.
pub fn inline<'p>(
    graph: &mut Graph<'p>,
    subgraph: &Subgraph<'p>,
    inputs: &[(ValueId, TensorType)],
    outputs: &[TensorType],
) -> Result<Vec<ValueId>> {
    // The delegate sees each of its arguments with the dims in the order that they have in memory.
    let in_memory =
        |declared: &TensorType| declared.meta.dim_order().iter().map(|&dim| usize::from(dim)).collect::<Shape>();
    let mut tensors = tensors::Tensors::new(graph, subgraph);
    for (port, (value, declared)) in subgraph.inputs.iter().zip(inputs) {
        let permuted = tensors.builder.permute(*value, &in_memory(declared))?;
        tensors.define(port.id, permuted)?;
    }
    for node in &subgraph.nodes {
        nodes::append(&mut tensors, node)?;
    }

    let result = |(port, declared): (&format::Port, &TensorType)| {
        let mut value = tensors.stored(port.id)?;
        let order = in_memory(declared);
        // It has no tensors without dims.
        if declared.meta.rank() == 0 {
            value = tensors.builder.reshape(value, &[])?;
        }
        let value = tensors.builder.permute(value, &crate::ir::inverse_permutation(&order))?;
        let found = tensors.builder.tensor_type(value)?;
        let has_shape = !found.is_static() || !declared.is_static() || found.meta.shape() == declared.meta.shape();
        if !has_shape || found.meta.dtype() != declared.meta.dtype() || found.meta.rank() != declared.meta.rank() {
            return Err(damaged("gives a result that is not of the dtype or shape that was planned for it"));
        }
        Ok(value)
    };
    subgraph.outputs.iter().zip(outputs).map(result).collect()
}
