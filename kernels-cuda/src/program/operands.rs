//! One call's tensors: where they are, and real ones in place of the executor's placeholders.

use std::iter;
use std::ops::Range;

use rushlight_runtime::internal::Site;
use rushlight_runtime::{Error, ErrorKind, Meta, ParamRole, Result, Schema, Tensor, TensorMut, Value};

use super::memory::Memory;

/// Each stand-in starts at a multiple of this.
const ALIGNMENT: usize = 256;

pub struct Operand {
    /// As the method has it.
    pub meta: Meta,
    pub addresses: Range<usize>,
    pub role: ParamRole,
    pub is_dynamic: bool,
    /// The offset of its copy in the default dim order, if the kernel refuses its own.
    pub stand_in: Option<usize>,
}

impl Operand {
    pub fn is_written(&self) -> bool {
        self.role != ParamRole::Input
    }

    /// Checks a result before it is copied here. A user's kernel may have put any tensor in the place of its output.
    pub fn require_room_for(&self, result: &Meta) -> Result<()> {
        if result.dtype() != self.meta.dtype() || result.nbytes() > self.addresses.len() {
            return Err(Error::invalid("", "replaced an output with a tensor that does not fit in its place"));
        }
        Ok(())
    }

    /// What the kernel is given, if the stand-ins start at `staging`.
    pub fn passed(&self, staging: usize) -> Result<(Meta, Range<usize>)> {
        let Some(offset) = self.stand_in else { return Ok((self.meta, self.addresses.clone())) };
        Ok((
            Meta::new(self.meta.dtype(), self.meta.shape())?,
            staging + offset..staging + offset + self.addresses.len(),
        ))
    }
}

/// The tensors among `values`, in order, and the bytes that their stand-ins take.
pub fn locate<'s>(
    memory: &Memory,
    schema: &Schema,
    values: &[Value<'_, '_>],
    sites: &mut dyn Iterator<Item = Site<'s>>,
) -> Result<(Vec<Operand>, usize)> {
    let params =
        iter::zip(schema.params(), values).flat_map(|(param, value)| iter::repeat_n(param, tensor_count(value)));
    let (mut operands, mut staged) = (Vec::new(), 0usize);
    for (param, Site { place, meta, room, is_dynamic }) in params.zip(sites) {
        let is_written = param.role() != ParamRole::Input;
        let addresses = memory.addresses(place, if is_written { room } else { meta.nbytes() }, is_written)?;
        // An output that is contiguous only by virtue of its sizes may not be once it is resized.
        let is_plain = meta.dim_order().is_sorted() || meta.is_contiguous() && !(is_written && is_dynamic);
        let stand_in = (!is_plain && !param.takes_any_dim_order()).then_some(staged);
        staged += stand_in.map_or(0, |_| addresses.len().next_multiple_of(ALIGNMENT));
        operands.push(Operand { meta, addresses, role: param.role(), is_dynamic, stand_in });
    }
    Ok((operands, staged))
}

fn tensor_count(value: &Value<'_, '_>) -> usize {
    match value {
        Value::Tensor(_) | Value::Out(_) => 1,
        Value::Tensors(tensors) => tensors.len(),
        Value::OptionalTensors(tensors) => tensors.iter().flatten().count(),
        Value::Outs(outs) => outs.len(),
        _ => 0,
    }
}

/// The file says where each tensor lies, and may be wrong or hostile. Each range comes with whether it is written.
pub fn require_apart(ranges: impl Iterator<Item = (Range<usize>, bool)>) -> Result<()> {
    let mut ranges: Vec<_> = ranges.filter(|(range, _)| !range.is_empty()).collect();
    ranges.sort_unstable_by_key(|(range, _)| range.start);
    let (mut used, mut written) = (0, 0);
    for (range, is_written) in ranges {
        if range.start < if is_written { used } else { written } {
            return Err(Error::new(ErrorKind::Program, "", "the memory plan puts an output over another operand"));
        }
        (used, written) = (used.max(range.end), if is_written { range.end } else { written });
    }
    Ok(())
}

/// Real tensors for a call, in order.
#[derive(Default)]
pub struct Tensors<'a> {
    pub inputs: Vec<Tensor<'a>>,
    pub outputs: Vec<TensorMut<'a>>,
}

impl<'a> Tensors<'a> {
    pub fn add_output(&mut self, operand: &Operand, out: TensorMut<'a>) {
        self.outputs.push(if operand.is_dynamic { out.into_bounded() } else { out });
    }

    /// Calls `work` on `values` with these tensors in them, and then gives the placeholders the outputs' shapes.
    pub fn stand_for<R>(
        &mut self,
        values: &mut [Value<'_, '_>],
        work: impl FnOnce(&mut [Value<'_, '_>]) -> Result<R>,
    ) -> Result<R> {
        let mut optional = Vec::new();
        let mut inputs = &self.inputs[..];
        for value in values.iter().filter(|value| !matches!(value, Value::Out(_) | Value::Outs(_))) {
            let mut own = inputs.split_off(..tensor_count(value)).unwrap_or_default().iter().copied();
            if let Value::OptionalTensors(list) = value {
                optional.extend(list.iter().map(|item| item.and_then(|_| own.next())));
            }
        }
        let (mut inputs, mut outputs, mut optional) = (&self.inputs[..], &mut self.outputs[..], &optional[..]);
        let real = values.iter_mut().map(|value| {
            let count = tensor_count(value);
            Some(match value {
                Value::Tensor(_) => Value::Tensor(inputs.split_off_first()?),
                Value::Tensors(_) => Value::Tensors(inputs.split_off(..count)?),
                Value::OptionalTensors(list) => {
                    Value::OptionalTensors(inputs.split_off(..count).and(optional.split_off(..list.len()))?)
                }
                Value::Out(_) => Value::Out(outputs.split_off_first_mut()?),
                Value::Outs(_) => Value::Outs(outputs.split_off_mut(..count)?),
                Value::ScalarOut(scalar) => Value::ScalarOut(scalar),
                Value::Bool(value) => Value::Bool(*value),
                Value::Int(value) => Value::Int(*value),
                Value::Float(value) => Value::Float(*value),
                Value::Str(value) => Value::Str(value),
                Value::Ints(items) => Value::Ints(items),
                Value::Floats(items) => Value::Floats(items),
                Value::Bools(items) => Value::Bools(items),
                // A file has no other kind of value.
                _ => Value::None,
            })
        });
        let result = work(&mut real.map(|value| value.unwrap_or(Value::None)).collect::<Vec<_>>())?;
        let placeholders = values.iter_mut().flat_map(|value| match value {
            Value::Out(out) => std::slice::from_mut(&mut **out),
            Value::Outs(outs) => outs,
            _ => &mut [],
        });
        placeholders.zip(&self.outputs).try_for_each(|(placeholder, out)| placeholder.resize(out.shape()))?;
        Ok(result)
    }
}

#[cfg(test)]
mod tests {
    use rushlight_runtime::DType;

    use super::*;

    #[test]
    fn a_result_must_have_the_operands_dtype_and_fit_its_memory() {
        let meta = |dtype, len| Meta::new(dtype, &[len]).unwrap();
        let (addresses, role) = (256..272, ParamRole::Output);
        let operand = Operand { meta: meta(DType::F32, 1), addresses, role, is_dynamic: true, stand_in: None };
        let results = [meta(DType::F32, 4), meta(DType::F32, 5), meta(DType::U8, 1)];
        assert_eq!(results.map(|result| operand.require_room_for(&result).is_ok()), [true, false, false]);
    }
}
