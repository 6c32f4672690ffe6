//! A run's inputs and outputs.

use core::fmt;

use super::memory::NO_MEMORY;
use super::values::View;
use super::{Executor, RemoteMemory, Step};
use crate::ErrorKind::InvalidArgument;
use crate::error::Number;
use crate::fault::Fault;
use crate::program::file::{Indices, Place, Plan, Slot, TensorSlot, to_index};
use crate::tensor::relayout;
use crate::{Error, ErrorKind, FAVOURS_SIZE, Result, Scalar, Tensor, TensorMut, Value};

/// Errors hold static text only.
pub(super) fn input_name(position: usize) -> &'static str {
    const NAMES: &str = "input0input1input2input3input4input5input6input7input8input9";
    NAMES.get(6 * position..6 * position + 6).unwrap_or("a later input")
}

impl Executor<'_> {
    /// Checks the caller's tensors against the method, and takes the inputs in.
    #[cfg_attr(target_os = "none", inline(never))]
    pub(super) fn accept(&mut self, inputs: &[Value<'_, '_>], unplanned: &mut [TensorMut<'_>]) -> Result<()> {
        self.start()?;
        self.require_input_count(inputs)?;
        for (position, (input, &index)) in inputs.iter().zip(self.plan.inputs).enumerate() {
            self.accept_input(to_index(index), input).map_err(|error| error.in_argument(input_name(position)))?;
        }
        let mut wanted = 0;
        for (position, slot) in unplanned_outputs(self.plan.outputs, self.values.view()) {
            wanted = wanted.max(position + 1);
            if let Some(out) = unplanned.get_mut(position) {
                out.prepare(slot.dtype, slot.largest_meta().shape())?;
            }
        }
        if unplanned.len() != wanted {
            const MISCOUNT: &str = "the method writes {} outputs to the caller's memory, but was given {}";
            return Err(Fault::new(&(InvalidArgument, MISCOUNT)).with(wanted).and(unplanned.len()));
        }
        Ok(())
    }

    pub(super) fn require_input_count(&self, inputs: &[Value<'_, '_>]) -> Result<()> {
        if inputs.len() != self.plan.inputs.len() {
            let fault = Fault::new(&(InvalidArgument, "the method takes {} inputs, but was given {}"));
            return Err(fault.with(self.plan.inputs.len()).and(inputs.len()));
        }
        Ok(())
    }

    #[cfg_attr(target_os = "none", inline(never))]
    pub(super) fn accept_input(&mut self, index: usize, input: &Value<'_, '_>) -> Result<()> {
        let (message, number) = match (self.values.get(index)?, input) {
            (Slot::Tensor(_), Value::Tensor(tensor)) => {
                return self.take_shape(index, tensor).and_then(|()| Ok(self.take_data(index, tensor)?));
            }
            (Slot::Scalar(Scalar::Int(stored)), &Value::Int(given)) if given == *stored || self.reads(index) => {
                self.values.set(index, Slot::Scalar(Scalar::Int(given)));
                return Ok(());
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
    pub(super) fn take_shape(&mut self, index: usize, tensor: &Tensor<'_>) -> Result<()> {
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
                let fault = Fault::new(match slot.is_dynamic {
                    true => &(InvalidArgument, "has size {} in dim {}, but may have at most {}"),
                    false => &(InvalidArgument, "has size {} in dim {}, but must have {}"),
                });
                return Err(fault.with(size).and_both(dim, bound));
            }
        }
        Ok(self.values.resize(index, tensor)?)
    }

    #[cfg_attr(target_os = "none", inline(never))]
    fn take_data(&mut self, index: usize, tensor: &Tensor<'_>) -> Result<(), Fault> {
        let (slot, data) = (self.values.tensor(index)?, tensor.bytes());
        if data.len() != tensor.nbytes() {
            return Err(Fault::new(&(InvalidArgument, "has no data on the CPU")));
        }
        let laid_out = self.values.meta(slot);
        if let Place::Arena(offset) = slot.place {
            let target = self.arena.get_mut(offset..).and_then(|rest| rest.get_mut(..data.len()));
            relayout(tensor, data, laid_out.dim_order(), target.ok_or(NO_MEMORY)?);
        } else if !laid_out.same_layout(tensor) {
            return Err(Fault::new(&(
                ErrorKind::DimOrder,
                "is read in place, so it must be in the method's dim order",
            )));
        }
        Ok(())
    }

    /// Whether anything reads the integer at `index`. The exporter bakes in the value of one that it specialises on.
    #[cfg_attr(target_os = "none", inline(never))]
    fn reads(&self, index: usize) -> bool {
        let is_it = |item: &[u8; 4]| to_index(*item) == index;
        let in_list =
            |slot: &Slot<'_>| matches!(slot, Slot::Ints(items) if items.contains(&(index as u64).to_le_bytes()));
        self.steps.iter().any(|step| matches!(step, Step::Call { args, .. } if args.iter().any(is_it)))
            || self.values.slots.iter().any(in_list)
    }
}

/// The outputs that live in the caller's tensors, each with its position among those.
fn unplanned_outputs<'v>(outputs: Indices<'v>, values: View<'v>) -> impl Iterator<Item = (usize, &'v TensorSlot<'v>)> {
    outputs.iter().filter_map(move |&index| match values.slots.get(to_index(index))? {
        Slot::Tensor(slot @ TensorSlot { place: Place::Output(position), is_alias: false, .. }) => {
            Some((*position, slot))
        }
        _ => None,
    })
}

/// The results of a run, where they lie. The next run overwrites them.
#[derive(Clone, Copy)]
pub struct Outputs<'r> {
    indices: Indices<'r>,
    values: View<'r>,
    arena: &'r [u8],
    inputs: &'r [&'r [u8]],
    unplanned: &'r [TensorMut<'r>],
    /// Where all the tensors are instead, after a run on a device.
    remote: Option<&'r dyn RemoteMemory>,
}

impl<'r> Outputs<'r> {
    /// Gives the caller's tensors their final shapes.
    pub(super) fn new(
        plan: &Plan<'r>,
        values: View<'r>,
        arena: &'r [u8],
        inputs: &'r [&'r [u8]],
        unplanned: &'r mut [TensorMut<'_>],
    ) -> Self {
        for (position, slot) in unplanned_outputs(plan.outputs, values) {
            unplanned.get_mut(position).into_iter().for_each(|out| *out.meta_mut() = values.meta(slot));
        }
        Self { indices: plan.outputs, values, arena, inputs, unplanned, remote: None }
    }

    pub(super) fn remote(plan: &Plan<'r>, values: View<'r>, memory: &'r dyn RemoteMemory) -> Self {
        Self { indices: plan.outputs, values, arena: &[], inputs: &[], unplanned: &[], remote: Some(memory) }
    }

    #[doc(hidden)]
    pub fn remote_memory(&self) -> Option<&'r dyn RemoteMemory> {
        self.remote
    }

    /// How many outputs there are.
    pub fn len(&self) -> usize {
        self.indices.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.indices.is_empty()
    }

    /// Whether the output at `position` is a tensor.
    pub fn is_tensor(&self, position: usize) -> bool {
        matches!(self.slot(position), Some(Slot::Tensor(_)))
    }

    /// The output at `position`, which must be a tensor. It is in the dim order that the exporter chose.
    #[cfg_attr(target_os = "none", inline(never))]
    pub fn tensor(&self, position: usize) -> Result<Tensor<'r>> {
        let Some(Slot::Tensor(slot)) = self.slot(position) else {
            return Err(Fault::new(&(InvalidArgument, "output {} of {} is not a tensor"))
                .with(position)
                .and(self.len()));
        };
        if let Some(memory) = self.remote.filter(|_| !FAVOURS_SIZE) {
            return memory.tensor(&self.values.site(slot));
        }
        let bytes = match slot.place {
            Place::Constant(bytes) => Some(bytes),
            Place::Arena(offset) => self.arena.get(offset..),
            Place::Input(position) => self.inputs.get(position).copied(),
            Place::Output(position) => self.unplanned.get(position).map(TensorMut::bytes),
            Place::External(_) | Place::Unplanned => None,
        };
        let mut tensor = Tensor::BLANK;
        self.values.describe(slot, tensor.meta_mut());
        tensor.set_bytes(bytes.unwrap_or_default().get(..tensor.nbytes()).ok_or(NO_MEMORY)?);
        Ok(tensor)
    }

    /// The output at `position`, if it is a number or a bool.
    pub fn scalar(&self, position: usize) -> Option<Scalar> {
        if let Slot::Scalar(scalar) = self.slot(position)? { Some(*scalar) } else { None }
    }

    /// The output at `position`, if it is a string.
    pub fn str(&self, position: usize) -> Option<&'r str> {
        if let Slot::Str(text) = self.slot(position)? { Some(text) } else { None }
    }

    fn slot(&self, position: usize) -> Option<&'r Slot<'r>> {
        self.values.slots.get(to_index(*self.indices.get(position)?))
    }
}

impl fmt::Debug for Outputs<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Outputs({})", self.len())
    }
}
