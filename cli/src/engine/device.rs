//! All that differs between devices: their memory and their context.

use std::ops::Range;

use anyhow::{Result, bail};
use rushlight::{Context, DType, Device, Meta, OwnedTensor, Tensor, TensorMut};

use crate::host;

/// Fresh memory holds this, so that a kernel that skips an element, or trusts its scratch, gives a wrong result.
pub const POISON: u8 = 0xA5;

pub enum Backend {
    Cpu,
}

pub enum Memory {
    Host(OwnedTensor),
}

impl Backend {
    pub fn open(device: Device) -> Result<Self> {
        match device {
            Device::Cpu => Ok(Self::Cpu),
            other => bail!("this build has no {other} support"),
        }
    }

    pub fn device(&self) -> Device {
        match self {
            Self::Cpu => Device::Cpu,
        }
    }

    /// `len` bytes of [`POISON`].
    pub fn allocate(&self, len: usize) -> Result<Memory> {
        match self {
            Self::Cpu => {
                let mut bytes = host::zeros(Meta::new(DType::U8, &[len])?)?;
                bytes.bytes_mut().fill(POISON);
                Ok(Memory::Host(bytes))
            }
        }
    }

    pub fn context<'a>(&'a self, scratch: &'a mut Memory) -> Context<'a> {
        match (self, scratch) {
            (Self::Cpu, Memory::Host(scratch)) => Context::new().with_scratch(scratch.bytes_mut()),
        }
    }
}

impl Memory {
    pub fn write(&mut self, offset: usize, bytes: &[u8]) -> Result<()> {
        match self {
            Self::Host(memory) => memory.bytes_mut()[offset..][..bytes.len()].copy_from_slice(bytes),
        }
        Ok(())
    }

    pub fn read(&self, offset: usize, bytes: &mut [u8]) -> Result<()> {
        match self {
            Self::Host(memory) => bytes.copy_from_slice(&memory.bytes()[offset..][..bytes.len()]),
        }
        Ok(())
    }

    pub fn tensor(&self, meta: Meta, range: Range<usize>) -> rushlight::Result<Tensor<'_>> {
        match self {
            Self::Host(memory) => Tensor::from_bytes(meta, &memory.bytes()[range]),
        }
    }

    pub fn tensor_mut(&mut self, meta: Meta, range: Range<usize>) -> rushlight::Result<TensorMut<'_>> {
        match self {
            Self::Host(memory) => TensorMut::from_bytes(meta, &mut memory.bytes_mut()[range]),
        }
    }
}
