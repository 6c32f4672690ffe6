//! A run's inputs and outputs.

use core::fmt;

use super::memory::no_memory;
use super::values::View;
use super::{Executor, RemoteMemory, Step};
use crate::dispatch::glue;
use crate::program::file::{Indices, Place, Plan, Slot, TensorSlot, to_index};
use crate::tensor::relayout;
use crate::{Error, ErrorKind, Result, Scalar, Tensor, TensorMut, Value};

/// Errors hold static text only.
pub(super) fn input_name(position: usize) -> &'static str {
    const NAMES: &str = "input0input1input2input3input4input5input6input7input8input9";
    NAMES.get(6 * position..).and_then(|rest| rest.get(..6)).unwrap_or("a later input")
}

impl Executor<'_> {
    /// Checks the caller's tensors against the method, and takes the inputs in.
    pub(super) fn accept(&mut self, inputs: &[Value<'_, '_>], unplanned: &mut [TensorMut<'_>]) -> Result<()> {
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
            let error = Error::invalid("", "the method writes {} outputs to the caller's memory, but was given {}");
            return Err(error.with(wanted).with(unplanned.len()));
        }
        Ok(())
    }

    pub(super) fn require_input_count(&self, inputs: &[Value<'_, '_>]) -> Result<()> {
        if inputs.len() != self.plan.inputs.len() {
            let error = Error::invalid("", "the method takes {} inputs, but was given {}");
            return Err(error.with(self.plan.inputs.len()).with(inputs.len()));
        }
        Ok(())
    }

    pub(super) fn accept_input(&mut self, index: usize, input: &Value<'_, '_>) -> Result<()> {
        match (*self.values.get(index)?, input) {
            (Slot::Tensor(slot), Value::Tensor(tensor)) => self.accept_tensor(&slot, tensor),
            (Slot::Tensor(_), _) => Err(Error::invalid("", "must be a tensor")),
            (Slot::Scalar(stored), _) => match (stored, glue::scalar(input)) {
                (_, Some(given)) if given == stored => Ok(()),
                (Scalar::Int(_), Some(given @ Scalar::Int(_))) if self.reads(index) => {
                    self.values.set(index, Slot::Scalar(given));
                    Ok(())
                }
                (Scalar::Float(value), _) => Err(Error::invalid("", "was fixed as {float} at export").with(value)),
                (Scalar::Bool(_), _) => Err(Error::invalid("", "must be the bool that it was at export")),
                (Scalar::Int(value), _) => Err(Error::invalid("", "was fixed as the integer {} at export").with(value)),
            },
            (Slot::Str(stored), Value::Str(given)) if stored == *given => Ok(()),
            (Slot::None, Value::None) => Ok(()),
            _ => Err(Error::invalid("", "must be what it was at export")),
        }
    }

    /// Gives an input the shape of `tensor`, which must suit it.
    pub(super) fn take_shape(&mut self, slot: &TensorSlot<'_>, tensor: &Tensor<'_>) -> Result<()> {
        if tensor.dtype() != slot.dtype {
            return Err(Error::invalid("", "is {dtype}, but must be {dtype}").with(tensor.dtype()).with(slot.dtype));
        }
        if tensor.rank() != slot.rank() {
            return Err(Error::invalid("", "has {} dims, but must have {}").with(tensor.rank()).with(slot.rank()));
        }
        for (dim, (&size, bound)) in tensor.shape().iter().zip(slot.bound()).enumerate() {
            if size > bound || (size < bound && !slot.is_dynamic) {
                let message = match slot.is_dynamic {
                    true => "has size {} in dim {}, but may have at most {}",
                    false => "has size {} in dim {}, but must have {}",
                };
                return Err(Error::invalid("", message).with(size).with(dim).with(bound));
            }
        }
        self.values.resize(slot, tensor)
    }

    fn accept_tensor(&mut self, slot: &TensorSlot<'_>, tensor: &Tensor<'_>) -> Result<()> {
        self.take_shape(slot, tensor)?;
        if tensor.bytes().len() != tensor.nbytes() {
            return Err(Error::invalid("", "has no data on the CPU"));
        }
        let laid_out = self.values.meta(slot);
        if let Place::Arena(offset) = slot.place {
            let target = self.arena.get_mut(offset..).and_then(|rest| rest.get_mut(..tensor.nbytes()));
            relayout(tensor, tensor.bytes(), laid_out.dim_order(), target.ok_or_else(no_memory)?);
        } else if !laid_out.same_layout(tensor) {
            return Err(Error::new(
                ErrorKind::DimOrder,
                "",
                "is read in place, so it must be in the method's dim order",
            ));
        }
        Ok(())
    }

    /// Whether anything reads the integer at `index`. The exporter bakes in the value of one that it specialises on.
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
    ) -> Result<Self> {
        for (position, slot) in unplanned_outputs(plan.outputs, values) {
            unplanned.get_mut(position).into_iter().for_each(|out| out.restore(&values.meta(slot)));
        }
        Ok(Self { indices: plan.outputs, values, arena, inputs, unplanned, remote: None })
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
    pub fn tensor(&self, position: usize) -> Result<Tensor<'r>> {
        let Some(Slot::Tensor(slot)) = self.slot(position) else {
            return Err(Error::invalid("", "output {} of {} is not a tensor").with(position).with(self.len()));
        };
        if let Some(memory) = self.remote {
            return memory.tensor(&self.values.site(slot));
        }
        let bytes = match slot.place {
            Place::Constant(bytes) => Some(bytes),
            Place::Arena(offset) => self.arena.get(offset..),
            Place::Input(position) => self.inputs.get(position).copied(),
            Place::Output(position) => self.unplanned.get(position).map(TensorMut::bytes),
            Place::External(_) | Place::Unplanned => None,
        };
        Tensor::from_bytes(self.values.meta(slot), bytes.unwrap_or_default())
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
