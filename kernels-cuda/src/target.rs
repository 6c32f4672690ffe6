//! What CUDA offers the graph compiler. Asking needs no GPU.

use rushlight_graph::ir::Op;
use rushlight_graph::{Call, Packing, Reordering, Target};
use rushlight_runtime::DType;

/// The fused kernels on a GPU. They read a weight in any dim order, and are fastest in those chosen here.
pub struct Cuda;

impl Target for Cuda {
    fn fuses(&self, op: Op, dtype: DType) -> bool {
        match op {
            Op::DynamicLinear => dtype == DType::I8,
            Op::FusedRmsNorm | Op::FusedRotary => dtype == DType::F32,
            _ => matches!(dtype, DType::F32 | DType::F16 | DType::BF16),
        }
    }

    fn waits_for_numbers(&self) -> bool {
        true
    }

    fn packing(&self, call: &Call<'_>) -> Option<Box<dyn Packing>> {
        let (weight, dim_order): (_, &[u8]) = match call {
            Call::Linear(plan) => (plan.weight.tensor, &[0, 1]),
            Call::Convolution(plan) => {
                let is_depthwise = plan.groups > 1 && plan.weight.shape[1] == 1;
                match (plan.weight.shape.len(), plan.transposed || is_depthwise) {
                    (3, false) => (plan.weight.tensor, &[0, 2, 1]),
                    (3, true) => (plan.weight.tensor, &[1, 2, 0]),
                    (_, false) => (plan.weight.tensor, &[0, 2, 3, 1]),
                    (_, true) => (plan.weight.tensor, &[1, 2, 3, 0]),
                }
            }
            Call::Integer(_) | Call::Dynamic { .. } => return None,
        };
        Some(Box::new(Reordering::new(weight, dim_order)?))
    }
}
