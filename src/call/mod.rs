//! Calling an operator by name, with outputs and scratch that are allocated to suit.

mod allocating;
mod allocator;
mod arguments;

use alloc::vec::Vec;

pub use allocating::{AllocatingCall, Argument, OutSpec, Written};
use allocator::Heap;
pub use allocator::{Allocator, Block};
pub use arguments::default_of;

use crate::{Context, ModelError, Output, Registry, Value};

/// Calls the built-in operator `name` on CPU tensors, and returns its results in the order of its schema.
///
/// Arguments go by their names in the schema. Leave out the outputs, and any that have a default or are optional. An
/// operator that works in place is given a copy. A list of results is spread out among the others.
///
/// ```
/// # use rushlight::Tensor;
/// let votes = Tensor::new(&[1i64, 2, 2, 3, 3, 1], &[2, 3])?;
/// let results = rushlight::call("aten::mode.values", &[("self", (&votes).into()), ("dim", 1.into())])?;
/// assert_eq!(results[0].tensor()?.data::<i64>()?, [2, 3]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn call(name: &str, args: &[(&str, Value<'_, '_>)]) -> Result<Vec<Output>, ModelError> {
    call_with(&crate::registry(), &mut Context::new(), name, args)
}

/// [`call`] with the kernels of `registry`, and the threads and random sequence of `context`.
pub fn call_with(
    registry: &Registry<'_>,
    context: &mut Context<'_>,
    name: &str,
    args: &[(&str, Value<'_, '_>)],
) -> Result<Vec<Output>, ModelError> {
    let (schema, arguments) = arguments::bind(registry, name, args)?;
    let mut call = AllocatingCall::new(registry, schema, arguments, Heap(context))?;
    let mut outputs = Vec::new();
    for (_, written) in call.run()? {
        match written {
            Written::Tensors(tensors) => outputs.extend(tensors.into_iter().map(Output::Tensor)),
            Written::Number(number) => outputs.push(Output::Scalar(number)),
        }
    }
    Ok(outputs)
}
