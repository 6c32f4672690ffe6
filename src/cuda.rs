//! Kernels and memory on NVIDIA GPUs. [`ModelBuilder::gpu`](crate::ModelBuilder::gpu) runs whole programs there.

use alloc::vec::Vec;

use rushlight_kernels_cuda::internal::runs_on_host;
#[doc(inline)]
pub use rushlight_kernels_cuda::{Buffer, Gpu, KERNELS, typed as ops};

use crate::model::loaded::Steps;
use crate::{Device, Method, Registry, Result};

/// The instructions of `method` that have no CUDA kernel in `registry`, each as its index and its operator.
///
/// A model on a GPU runs them on the host, and copies their tensors there and back. Asking needs no GPU.
pub fn host_instructions<'p>(method: &Method<'p>, registry: &Registry<'p>) -> Result<Vec<(usize, &'static str)>> {
    let steps = Steps::new(method, Device::Cuda, registry)?;
    let named = |index| {
        let kernel = steps.interpreter.instruction(index)?.kernel()?;
        runs_on_host(kernel).then_some((index, kernel.name()))
    };
    Ok((0..method.instruction_count()).filter_map(named).collect())
}
