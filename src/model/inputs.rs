//! Unplanned inputs that come in another dim order than the method reads them in.

use alloc::vec::Vec;

use rushlight_runtime::internal::prelude::*;

use crate::internal::glue;
use crate::{Meta, OwnedTensor, Result, Tensor, Value};

/// A copy of each such input, with its position. What else is wrong with an input is left for the run to say.
pub(super) fn reordered_inputs(
    wanted: &[(usize, Meta)],
    inputs: &[Value<'_, '_>],
) -> Result<Vec<(usize, OwnedTensor)>> {
    let mut copies = Vec::new();
    for (position, meta) in wanted {
        if let Some(Value::Tensor(given)) = inputs.get(*position)
            && given.bytes().len() == given.nbytes()
            && given.meta().with_dim_order(meta.dim_order()).is_ok_and(|laid_out| !laid_out.same_layout(given))
        {
            copies.push((*position, OwnedTensor::reordered(given, meta.dim_order())?));
        }
    }
    Ok(copies)
}

/// `inputs`, with `tensors` at their positions.
pub(super) fn with_tensors<'v>(
    inputs: &[Value<'v, '_>],
    tensors: &'v [(usize, Tensor<'v>)],
) -> Vec<Value<'v, 'static>> {
    let mut values: Vec<_> = inputs.iter().map(glue::input).collect();
    tensors.iter().for_each(|(position, tensor)| values[*position] = Value::Tensor(tensor));
    values
}
