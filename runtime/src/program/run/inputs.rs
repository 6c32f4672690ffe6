//! Starting a run: checking its inputs, and taking them in.

use super::backend::Backend;
use super::interpreter::Interpreter;
use super::lender::Lender;
use super::step::LoadedInstruction;
use crate::ErrorKind::{DimOrder, InvalidArgument};
use crate::error::Number;
use crate::fault::Fault;
use crate::internal::prelude::*;
use crate::program::file::{Place, Slot, to_index};
use crate::tensor::Data;
use crate::{Device, Error, Result, Scalar, Tensor, Value};

/// Errors hold static text only.
fn input_name(position: usize) -> &'static str {
    const NAMES: &str = "input0input1input2input3input4input5input6input7input8input9";
    NAMES.get(6 * position..6 * position + 6).unwrap_or("a later input")
}

impl Interpreter<'_> {
    /// Starts a run. Each tensor is copied to its place, unless it is unplanned and the backend is the host.
    #[cfg_attr(target_os = "none", inline(never))]
    pub fn begin(&mut self, backend: &mut impl Backend, inputs: &[Value<'_, '_>]) -> Result<()> {
        if !self.is_over() {
            self.values.rewind(&self.plan)?;
        }
        (self.next, self.executed) = (0, 0);
        if inputs.len() != self.plan.inputs.len() {
            let fault = Fault::new(&(InvalidArgument, "the method takes {} inputs, but was given {}"));
            return Err(fault.with(self.plan.inputs.len()).and(inputs.len()));
        }
        for (position, (input, &index)) in inputs.iter().zip(self.plan.inputs).enumerate() {
            self.accept(backend, to_index(index), input).map_err(|error| error.in_argument(input_name(position)))?;
        }
        Ok(())
    }

    #[cfg_attr(target_os = "none", inline(never))]
    fn accept(&mut self, backend: &mut impl Backend, index: usize, input: &Value<'_, '_>) -> Result<()> {
        let (message, number) = match (self.values.get(index)?, input) {
            (Slot::Tensor(_), Value::Tensor(tensor)) => {
                self.take_shape(index, tensor)?;
                return self.take_data(backend, index, tensor).map_err(Into::into);
            }
            (Slot::Scalar(Scalar::Int(stored)), &Value::Int(given)) if given == *stored || self.reads(index) => {
                return Ok(self.values.set(index, Slot::Scalar(Scalar::Int(given)))?);
            }
            (Slot::Scalar(Scalar::Float(stored)), Value::Float(given)) if stored.to_bits() == given.to_bits() => {
                return Ok(());
            }
            (Slot::Scalar(Scalar::Bool(stored)), Value::Bool(given)) if stored == given => return Ok(()),
            (Slot::Str(stored), Value::Str(given)) if stored == given => return Ok(()),
            (Slot::None, Value::None) => return Ok(()),
            (Slot::Tensor(_), _) => ("must be a tensor", 0),
            (Slot::Scalar(Scalar::Int(stored)), _) => ("was fixed as the integer {} at export", *stored),
            (Slot::Scalar(Scalar::Float(stored)), _) => ("was fixed as {float} at export", stored.encode()),
            _ => ("must be what it was at export", 0),
        };
        Err(Error::invalid("", message).with(number))
    }

    /// Gives the input at `index` the shape of `tensor`, which must suit it.
    #[cfg_attr(target_os = "none", inline(never))]
    fn take_shape(&mut self, index: usize, tensor: &Tensor<'_>) -> Result<()> {
        let slot = self.values.tensor(index)?;
        if tensor.dtype() != slot.dtype {
            let fault = Fault::new(&(InvalidArgument, "is {dtype}, but must be {dtype}"));
            return Err(fault.with(tensor.dtype() as usize).and(slot.dtype as usize));
        }
        if tensor.rank() != slot.rank() {
            return Err(Fault::new(&(InvalidArgument, "has {} dims, but must have {}"))
                .with(tensor.rank())
                .and(slot.rank()));
        }
        for (dim, (&size, bound)) in tensor.shape().iter().zip(slot.bound()).enumerate() {
            if size > bound || (size < bound && !slot.is_dynamic) {
                let fault = Fault::new(if slot.is_dynamic {
                    &(InvalidArgument, "has size {} in dim {}, but may have at most {}")
                } else {
                    &(InvalidArgument, "has size {} in dim {}, but must have {}")
                });
                return Err(fault.with(size).and_both(dim, bound));
            }
        }
        Ok(self.values.resize(index, tensor)?)
    }

    #[cfg_attr(target_os = "none", inline(never))]
    fn take_data<B: Backend>(&mut self, backend: &mut B, index: usize, tensor: &Tensor<'_>) -> Result<(), B::Error> {
        let slot = self.values.tensor(index)?;
        let laid_out = self.values.meta(slot);
        let is_on_host = backend.device() == Device::Cpu;
        match tensor.memory() {
            Data::Host(_) => {}
            _ if tensor.is_empty() => return Ok(()),
            Data::Device(..) if !is_on_host => {}
            _ if is_on_host => Err(Fault::new(&(InvalidArgument, "has no data on the CPU")))?,
            _ => Err(Fault::new(&(InvalidArgument, "is a placeholder, with no data")))?,
        }
        if !is_on_host || matches!(slot.place, Place::Arena(_)) {
            Lender::new(backend).copy_in(tensor, tensor.memory(), laid_out.dim_order(), &slot.place)?;
        } else if !laid_out.same_layout(tensor) {
            Err(Fault::new(&(DimOrder, "is read in place, so it must be in the method's dim order")))?;
        }
        Ok(())
    }

    /// Whether anything reads the integer at `index`. The exporter bakes in the value of one that it specialises on.
    #[cfg_attr(target_os = "none", inline(never))]
    fn reads(&self, index: usize) -> bool {
        let is_it = |item: &[u8; 4]| to_index(*item) == index;
        let in_list =
            |slot: &Slot<'_>| matches!(slot, Slot::Ints(items) if items.contains(&(index as u64).to_le_bytes()));
        self.steps.iter().any(|step| matches!(step, LoadedInstruction::Call { args, .. } if args.iter().any(is_it)))
            || self.values.slots.iter().any(in_list)
    }
}
