//! What the CPU offers the graph compiler.

use alloc::boxed::Box;

use rushlight_graph::ir::Op;
use rushlight_graph::{Call, IntegerWeight, Target};
use rushlight_runtime::{DType, Meta, Result, Tensor};

use crate::ops::fused::{IntegerPacking, Packing};

/// The CPU's fused kernels. Their layouts are the same with every instruction set.
pub struct Cpu;

impl Target for Cpu {
    fn fuses(&self, op: Op, dtype: DType) -> bool {
        if matches!(op, Op::FusedRmsNorm | Op::FusedRotary) {
            return dtype == DType::F32;
        }
        if op.is_quantized() { dtype == DType::I8 } else { matches!(dtype, DType::F32 | DType::F16 | DType::BF16) }
    }

    fn packing(&self, call: &Call<'_>) -> Option<Box<dyn rushlight_graph::Packing>> {
        Some(match call {
            Call::Linear(plan) => Box::new(Packing::for_linear(plan.weight.tensor, plan.m)?),
            Call::Convolution(plan) => Box::new(Packing::for_convolution(plan)?),
            Call::Integer(IntegerWeight { shape, groups, .. }) => Box::new(IntegerPacking::for_layer(shape, *groups)?),
            Call::Dynamic { weight, scales } => {
                Box::new(IntegerPacking::for_dynamic(weight.tensor, *weight.shape.first_chunk()?, scales)?)
            }
        })
    }
}

impl rushlight_graph::Packing for Packing {
    fn id(&self) -> i64 {
        Packing::id(self)
    }

    fn meta(&self) -> Result<Meta> {
        Meta::new(DType::U8, &[self.bytes()])
    }

    fn pack(&self, weight: &Tensor<'_>, packed: &mut [u8]) -> Result<()> {
        Packing::pack(self, weight, packed)
    }
}

impl rushlight_graph::Packing for IntegerPacking {
    fn id(&self) -> i64 {
        IntegerPacking::id(self)
    }

    fn meta(&self) -> Result<Meta> {
        Meta::new(DType::U8, &[self.bytes()])
    }

    fn pack(&self, weight: &Tensor<'_>, packed: &mut [u8]) -> Result<()> {
        IntegerPacking::pack(self, weight, None, packed)
    }

    fn pack_with_scales(&self, weight: &Tensor<'_>, scales: &Tensor<'_>, packed: &mut [u8]) -> Result<()> {
        IntegerPacking::pack(self, weight, Some(scales), packed)
    }
}
