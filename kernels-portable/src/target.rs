//! What the CPU offers the graph compiler.

use alloc::boxed::Box;

use rushlight_graph::ir::Op;
use rushlight_graph::{Call, Target};
use rushlight_runtime::{DType, Meta, Result, Tensor};

use crate::ops::fused::Packing;

/// The CPU's fused kernels. Their layouts are the same with every instruction set.
pub struct Cpu;

impl Target for Cpu {
    fn fuses(&self, _: Op, dtype: DType) -> bool {
        matches!(dtype, DType::F32 | DType::F16 | DType::BF16)
    }

    fn packing(&self, call: &Call<'_>) -> Option<Box<dyn rushlight_graph::Packing>> {
        let packing = match call {
            Call::Linear(plan) => Packing::for_linear(plan.weight.tensor, plan.m),
            Call::Convolution(plan) => Packing::for_convolution(plan),
        };
        Some(Box::new(packing?))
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
