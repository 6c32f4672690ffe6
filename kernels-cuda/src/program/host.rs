//! The instructions that have no CUDA kernel.

use std::iter;
use std::ops::Range;

use rushlight_runtime::{Context, Device, Error, ErrorKind, Kernel, Meta, ParamRole, Result, Tensor, TensorMut, Value};

use super::operands::{Operand, Tensors};
use crate::Gpu;

/// Whether a kernel only does arithmetic on sizes, or makes a view, and so has finished once it is checked.
pub fn needs_no_data(kernel: &Kernel) -> bool {
    let name = kernel.name();
    let is_primitive = name.starts_with("executorch_prim::") && name != "executorch_prim::et_copy_index.tensor";
    kernel.device() == Device::Cpu && (is_primitive || matches!(name, "aten::sym_size.int" | "aten::sym_numel"))
}

/// Whether a call of `kernel` brings its tensors to the host.
pub fn runs_on_host(kernel: &Kernel) -> bool {
    kernel.device() == Device::Cpu && !needs_no_data(kernel)
}

/// Zeroed bytes that are aligned for any dtype.
pub struct HostBytes {
    words: Vec<u128>,
    len: usize,
}

impl HostBytes {
    pub fn zeroed(len: usize) -> Result<Self> {
        let words = bytemuck::allocation::try_zeroed_vec(len.div_ceil(size_of::<u128>()))
            .map_err(|()| Error::new(ErrorKind::Memory, "", "could not allocate {} bytes").with(len))?;
        Ok(Self { words, len })
    }

    pub fn bytes(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.words)[..self.len]
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut bytemuck::cast_slice_mut(&mut self.words)[..self.len]
    }
}

/// Downloads what a CPU kernel reads, calls it, and uploads what it wrote. Returns the outputs' new metadata.
pub fn call(
    gpu: &Gpu,
    context: &mut Context<'_>,
    kernel: &Kernel,
    values: &mut [Value<'_, '_>],
    operands: &[Operand],
    passed: &[(Meta, Range<usize>)],
) -> Result<Vec<Meta>> {
    let mut copies =
        passed.iter().map(|(_, addresses)| HostBytes::zeroed(addresses.len())).collect::<Result<Vec<_>>>()?;
    let mut tensors = Tensors::default();
    for ((operand, (meta, addresses)), copy) in iter::zip(operands, passed).zip(&mut copies) {
        if operand.role != ParamRole::Output {
            gpu.read_at(addresses.start, copy.bytes_mut())?;
        }
        match operand.is_written() {
            true => tensors.add_output(operand, TensorMut::from_bytes(*meta, copy.bytes_mut())?),
            false => tensors.inputs.push(Tensor::from_bytes(*meta, copy.bytes())?),
        }
    }
    tensors.stand_for(values, |values| kernel.call(context, values))?;
    let targets = iter::zip(operands, passed).filter(|(operand, _)| operand.is_written());
    let upload = |((operand, (_, addresses)), out): ((&Operand, &(_, Range<usize>)), &TensorMut<'_>)| {
        operand.require_room_for(out)?;
        gpu.write_at(addresses.start, out.bytes()).map(|()| *out.meta())
    };
    targets.zip(&tensors.outputs).map(upload).collect()
}
