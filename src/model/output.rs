//! Results that outlast the next run.

use alloc::string::String;
use alloc::vec::Vec;

use rushlight_runtime::internal::prelude::*;

use crate::{Device, Error, Outputs, OwnedTensor, Result, Scalar};

/// One result of [`Model::run`](crate::Model::run).
#[derive(Debug)]
#[non_exhaustive]
#[allow(clippy::large_enum_variant, reason = "nearly every output is a tensor")]
pub enum Output {
    /// A tensor, in the default dim order.
    Tensor(OwnedTensor),
    /// A number or a bool.
    Scalar(Scalar),
    /// A string.
    Str(String),
    /// `None`.
    None,
}

impl Output {
    /// A copy on the host of each of `outputs`.
    pub fn copies(outputs: &Outputs<'_>) -> Result<Vec<Self>> {
        let copy = |position| match (outputs.is_tensor(position), outputs.scalar(position), outputs.str(position)) {
            (true, ..) => copy_tensor(outputs, position).map(Self::Tensor),
            (_, Some(scalar), _) => Ok(Self::Scalar(scalar)),
            (.., text) => Ok(text.map_or(Self::None, |text| Self::Str(text.into()))),
        };
        (0..outputs.len()).map(copy).collect()
    }

    /// The output, which must be a tensor.
    pub fn tensor(&self) -> Result<&OwnedTensor> {
        if let Self::Tensor(tensor) = self { Ok(tensor) } else { Err(Error::invalid("", "the output is not a tensor")) }
    }
}

fn copy_tensor(outputs: &Outputs<'_>, position: usize) -> Result<OwnedTensor> {
    let tensor = outputs.tensor(position)?;
    let Some(memory) = outputs.device_tensors() else { return OwnedTensor::contiguous(&tensor) };
    let mut copy = OwnedTensor::zeros(tensor.with_device(Device::Cpu))?;
    memory.read(&tensor, copy.bytes_mut())?;
    if copy.dim_order().is_sorted() { Ok(copy) } else { OwnedTensor::contiguous(&copy.as_tensor()) }
}
