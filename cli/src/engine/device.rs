//! All that differs between devices: their memory, their context and their models.

use std::ops::Range;
#[cfg(feature = "cuda")]
use std::sync::Arc;

use anyhow::{Result, bail};
#[cfg(feature = "cuda")]
use rushlight::cuda::{Buffer, Gpu};
use rushlight::{
    Context, DType, Device, Meta, Method, Model, ModelBuilder, ModelError, OwnedTensor, Tensor, TensorMut,
};

use super::settings::Settings;

pub enum Backend {
    Cpu,
    #[cfg(feature = "cuda")]
    Cuda(Arc<Gpu>),
}

pub enum Memory {
    Host(OwnedTensor),
    #[cfg(feature = "cuda")]
    Cuda(Arc<Gpu>, Buffer),
}

impl Backend {
    pub fn open(settings: &Settings) -> Result<Self> {
        match settings.device {
            Device::Cpu => Ok(Self::Cpu),
            #[cfg(feature = "cuda")]
            Device::Cuda => Ok(Self::Cuda(Gpu::open(0)?.with_tf32(settings.tf32).into())),
            other => bail!("this build has no {other} support"),
        }
    }

    pub fn device(&self) -> Device {
        match self {
            Self::Cpu => Device::Cpu,
            #[cfg(feature = "cuda")]
            Self::Cuda(_) => Device::Cuda,
        }
    }

    pub fn load<'p>(&self, builder: ModelBuilder<'_, 'p>) -> Result<Model<'p>, ModelError> {
        match self {
            Self::Cpu => builder.build(),
            #[cfg(feature = "cuda")]
            Self::Cuda(gpu) => builder.gpu(gpu).build(),
        }
    }

    /// Memory that holds the bytes of `tensor`.
    pub fn adopt(&self, tensor: OwnedTensor) -> Result<Memory> {
        match self {
            Self::Cpu => Ok(Memory::Host(tensor)),
            #[cfg(feature = "cuda")]
            Self::Cuda(gpu) => Ok(Memory::Cuda(gpu.clone(), gpu.upload(tensor.bytes())?)),
        }
    }

    /// `len` bytes, which may hold anything.
    pub fn allocate(&self, len: usize) -> rushlight::Result<Memory> {
        match self {
            Self::Cpu => OwnedTensor::zeros(Meta::new(DType::U8, &[len])?).map(Memory::Host),
            #[cfg(feature = "cuda")]
            Self::Cuda(gpu) => Ok(Memory::Cuda(gpu.clone(), gpu.allocate(len)?)),
        }
    }

    /// Copies a tensor's bytes from the device to the host.
    pub fn download(&self, tensor: &Tensor<'_>, bytes: &mut [u8]) -> rushlight::Result<()> {
        match self {
            Self::Cpu => bytes.copy_from_slice(tensor.bytes()),
            #[cfg(feature = "cuda")]
            Self::Cuda(gpu) => gpu.download(tensor, bytes)?,
        }
        Ok(())
    }
}

/// The instructions that a model on `device` leaves to the host, each as its index and its operator.
#[cfg_attr(not(feature = "cuda"), expect(unused_variables))]
pub fn host_instructions(device: Device, method: &Method<'_>) -> Result<Vec<(usize, &'static str)>> {
    match device {
        Device::Cpu => Ok(Vec::new()),
        #[cfg(feature = "cuda")]
        Device::Cuda => Ok(rushlight::cuda::host_instructions(method, &rushlight::registry())?),
        other => bail!("this build has no {other} support"),
    }
}

impl Memory {
    /// A context for this memory's device, with the memory as its scratch.
    pub fn context(&mut self) -> rushlight::Result<Context<'_>> {
        match self {
            Self::Host(scratch) => Ok(Context::new().with_scratch(scratch.bytes_mut())),
            #[cfg(feature = "cuda")]
            Self::Cuda(gpu, scratch) => gpu.context_with_scratch(scratch),
        }
    }

    pub fn fill(&mut self, byte: u8) -> rushlight::Result<()> {
        match self {
            Self::Host(memory) => memory.bytes_mut().fill(byte),
            #[cfg(feature = "cuda")]
            Self::Cuda(gpu, buffer) => gpu.fill(buffer, byte)?,
        }
        Ok(())
    }

    pub fn write(&mut self, offset: usize, bytes: &[u8]) -> rushlight::Result<()> {
        match self {
            Self::Host(memory) => memory.bytes_mut()[offset..][..bytes.len()].copy_from_slice(bytes),
            #[cfg(feature = "cuda")]
            Self::Cuda(gpu, buffer) => gpu.write(buffer, offset, bytes)?,
        }
        Ok(())
    }

    pub fn read(&self, offset: usize, bytes: &mut [u8]) -> rushlight::Result<()> {
        match self {
            Self::Host(memory) => bytes.copy_from_slice(&memory.bytes()[offset..][..bytes.len()]),
            #[cfg(feature = "cuda")]
            Self::Cuda(gpu, buffer) => gpu.read(buffer, offset, bytes)?,
        }
        Ok(())
    }

    pub fn tensor(&self, meta: Meta, range: Range<usize>) -> rushlight::Result<Tensor<'_>> {
        match self {
            Self::Host(memory) => Tensor::from_bytes(meta, &memory.bytes()[range]),
            #[cfg(feature = "cuda")]
            Self::Cuda(_, buffer) => buffer.tensor_at(range.start, meta),
        }
    }

    pub fn tensor_mut(&mut self, meta: Meta, range: Range<usize>) -> rushlight::Result<TensorMut<'_>> {
        match self {
            Self::Host(memory) => TensorMut::from_bytes(meta, &mut memory.bytes_mut()[range]),
            #[cfg(feature = "cuda")]
            Self::Cuda(_, buffer) => buffer.tensor_mut_in(range, meta),
        }
    }
}
