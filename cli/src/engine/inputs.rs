//! A call's input tensors on the device, and the arguments that view them.

use rushlight::internal::call::{self, Allocator, Block};
use rushlight::{OwnedTensor, Param, ParamRole, ParamType, Result, Tensor, Value};

use super::guarded::Guarded;
use crate::arguments::Argument;

/// One argument's tensors.
pub struct Placed<'a>(Vec<Option<(&'a OwnedTensor, Option<Guarded>)>>);

/// Views of them, with the gaps of an optional list and without.
pub struct Views<'a> {
    all: Vec<Option<Tensor<'a>>>,
    present: Vec<Tensor<'a>>,
}

impl<'a> Placed<'a> {
    /// A tensor that is changed in place stays on the host, since the call makes its own copy.
    pub fn new(param: &Param, argument: &'a Argument, allocator: &mut impl Allocator<Block = Guarded>) -> Result<Self> {
        let mut place = |tensor: &'a OwnedTensor| {
            if param.role() == ParamRole::InPlace {
                return Ok((tensor, None));
            }
            let mut block = allocator.allocate(tensor)?;
            block.write(tensor.bytes())?;
            Ok((tensor, Some(block)))
        };
        Ok(Self(match argument {
            Argument::Tensor(tensor) => vec![Some(place(tensor)?)],
            Argument::Tensors(list) => {
                list.iter().map(|item| item.as_ref().map(&mut place).transpose()).collect::<Result<_>>()?
            }
            _ => Vec::new(),
        }))
    }

    pub fn views(&self) -> Result<Views<'_>> {
        let mut all = Vec::new();
        for item in &self.0 {
            all.push(match item {
                Some((tensor, Some(block))) => Some(block.tensor(***tensor)?),
                Some((tensor, None)) => Some(tensor.as_tensor()),
                None => None,
            });
        }
        Ok(Views { present: all.iter().flatten().copied().collect(), all })
    }
}

impl<'a> Views<'a> {
    pub fn argument(&'a self, param: &Param, argument: &'a Argument) -> call::Argument<'a> {
        call::Argument::Input(match argument {
            Argument::Out(spec) => return call::Argument::Out(spec.clone()),
            Argument::Outs(spec, list) => return call::Argument::Outs(spec.clone(), list.clone()),
            Argument::Tensor(_) if param.role() == ParamRole::InPlace => {
                return call::Argument::InPlace(&self.present[0]);
            }
            Argument::Tensor(_) => Value::Tensor(&self.present[0]),
            Argument::Tensors(_) if param.kind() == ParamType::OptionalTensors => Value::OptionalTensors(&self.all),
            Argument::Tensors(_) => Value::Tensors(&self.present),
            Argument::None => Value::None,
            Argument::Scalar(scalar) => (*scalar).into(),
            Argument::Str(text) => Value::Str(text),
            Argument::DType(dtype) => Value::DType(*dtype),
            Argument::MemoryFormat(format) => Value::MemoryFormat(*format),
            Argument::Ints(items) => Value::Ints(items),
            Argument::Floats(items) => Value::Floats(items),
            Argument::Bools(items) => Value::Bools(items),
        })
    }
}
