//! A run's results.

#![allow(unsafe_code)]

use core::fmt;

use super::backend::Span;
use super::values::View;
use crate::ErrorKind::{DimOrder, InvalidArgument};
use crate::fault::Fault;
use crate::program::file::{Indices, Place, Slot, to_index};
use crate::tensor::Data;
use crate::{IS_SMALL_TARGET, Meta, Result, Scalar, Tensor};

/// Shows the results of a run on a device.
pub trait DeviceTensors {
    /// The tensor at `place`.
    fn tensor(&self, meta: &Meta, place: &Place<'_>) -> Result<Tensor<'_>>;

    /// Copies such a tensor's data to the host.
    fn read(&self, tensor: &Tensor<'_>, bytes: &mut [u8]) -> Result<()>;
}

/// Where a method's tensors are on the host.
#[derive(Clone, Copy)]
pub(super) struct Regions<'r> {
    /// The start of the arena, if that is kept apart for several methods to share.
    pub state: Span,
    pub arena: Span,
    pub inputs: &'r [Span],
    pub outputs: &'r [Span],
}

impl Regions<'_> {
    pub const NONE: Self = Self { state: Span::EMPTY, arena: Span::EMPTY, inputs: &[], outputs: &[] };

    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub fn at(&self, place: &Place<'_>) -> Span {
        match *place {
            Place::Arena(offset) if offset < self.state.len => self.state.skip(offset),
            Place::Arena(offset) => self.arena.skip(offset - self.state.len),
            Place::Constant(bytes) => Span::reading(bytes),
            Place::Input(position) => self.inputs.get(position).copied().unwrap_or(Span::EMPTY),
            Place::Output(position) => self.outputs.get(position).copied().unwrap_or(Span::EMPTY),
            Place::External(_) | Place::Unplanned => Span::EMPTY,
        }
    }
}

/// The results of a run, where they lie. The next run overwrites them.
#[derive(Clone, Copy)]
pub struct Outputs<'r> {
    indices: Indices<'r>,
    values: View<'r>,
    host: Regions<'r>,
    /// Where all the tensors are instead, after a run on a device.
    device: Option<&'r dyn DeviceTensors>,
}

impl<'r> Outputs<'r> {
    /// # Safety
    /// The memory of `host` must last for `'r`, and nothing may write to it meanwhile.
    pub(super) unsafe fn on_host(indices: Indices<'r>, values: View<'r>, host: Regions<'r>) -> Self {
        Self { indices, values, host, device: None }
    }

    pub(super) fn on_device(indices: Indices<'r>, values: View<'r>, device: &'r dyn DeviceTensors) -> Self {
        Self { indices, values, host: Regions::NONE, device: Some(device) }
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

    /// The output at `position`, which must be a tensor. It is in the dim order that it lies in.
    #[cfg_attr(target_os = "none", inline(never))]
    pub fn tensor(&self, position: usize) -> Result<Tensor<'r>> {
        let Some(Slot::Tensor(slot)) = self.slot(position) else {
            let fault = Fault::new(&(InvalidArgument, "output {} of {} is not a tensor"));
            return Err(fault.with(position).and(self.len()));
        };
        let mut tensor = Tensor::BLANK;
        self.values.describe(slot, tensor.meta_mut());
        // A method returns a view only if it has updated it in place, and PyTorch allows that only with strides.
        if slot.viewed.is_some() && tensor.meta_mut().order_as_view_of(&self.values.stored_meta(slot)).is_none() {
            Err(Fault::new(&(DimOrder, "output {} is a view that has no dim order")).with(position))?;
        }
        if let Some(device) = self.device.filter(|_| !IS_SMALL_TARGET) {
            return device.tensor(&tensor, &slot.place);
        }
        let start = self.host.at(&slot.place).first(tensor.nbytes(), false)?;
        // SAFETY: the bytes are a constant's, or else `on_host`'s caller vouched for them.
        tensor.set_memory(Data::Host(unsafe { core::slice::from_raw_parts(start, tensor.nbytes()) }));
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

/// For those who copy outputs from a device.
#[doc(hidden)]
pub trait OutputsExt<'r> {
    /// What holds the outputs, if they are on a device.
    fn device_tensors(&self) -> Option<&'r dyn DeviceTensors>;
}

impl<'r> OutputsExt<'r> for Outputs<'r> {
    fn device_tensors(&self) -> Option<&'r dyn DeviceTensors> {
        self.device
    }
}
