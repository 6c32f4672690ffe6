//! `fused::linear` and `fused::convolution`. Each is one kernel, or else the plain operator and passes for the rest.

use rushlight_runtime::internal::ops::convolution::Convolution as PlainConvolution;
use rushlight_runtime::internal::ops::fused::{
    ElementwiseOp, Epilogue, ExpressionStep, FusedConvolution, FusedLinear, Operand as StepOperand, Weight,
};
use rushlight_runtime::{Context, DType, Error, Result, ScratchSize, TensorMut};

use crate::elementwise::expression::Expression;
use crate::elementwise::fused::evaluate;
use crate::gemm::Math;
use crate::gemm::convolution::{Convolution, Operand};
use crate::gemm::implicit;
use crate::launch::{Call, address, out_address};
use crate::layout::image::{Geometry, LIMIT};
use crate::ops::{convolution as plain_convolution, matrix};

pub(super) fn unknown_packing(weight: &Weight<'_>) -> Error {
    Error::invalid("packing", "is {}, but CUDA's kernels take only weights that are not packed").with(weight.packing)
}

/// Adds the residual to `out`, and applies the activation.
fn finish_in_place(call: &mut Call<'_>, epilogue: &Epilogue<'_>, out: &TensorMut<'_>) -> Result<()> {
    if let Some(residual) = epilogue.residual {
        let add = ExpressionStep { op: ElementwiseOp::Add, a: StepOperand::Input(0), b: StepOperand::Input(1) };
        evaluate(call, &Expression::new(&[add], &[]), &[out.as_tensor(), *residual], out)?;
    }
    if epilogue.activation.steps().is_empty() {
        return Ok(());
    }
    evaluate(call, &Expression::of(&epilogue.activation), &[out.as_tensor()], out)
}

pub fn convolution_scratch(context: &Context<'_>, plan: &FusedConvolution<'_>) -> ScratchSize {
    let needs_scratch = |plain: &PlainConvolution<'_>| !plain_convolution::has_fused_kernel(plain);
    plan.plain()
        .filter(needs_scratch)
        .map_or(ScratchSize::NONE, |plain| plain_convolution::convolution_scratch(context, &plain))
}

pub fn convolution<const D: u32>(
    context: &mut Context<'_>,
    plan: &FusedConvolution<'_>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    let plain = plan.plain().ok_or_else(|| unknown_packing(&plan.weight))?;
    let call = &mut Call::new(context)?;
    if !plain_convolution::has_fused_kernel(&plain) {
        plain_convolution::launch_general(call, &plain, out)?;
        return finish_in_place(call, &plan.epilogue, out);
    }
    let convolution = Convolution {
        residual: plan.epilogue.residual.map(Operand::of),
        activation: Expression::activation(&plan.epilogue.activation),
        ..Convolution::new(&plain, out)
    };
    plain_convolution::launch_fused(call, &convolution)
}

fn is_huge(plan: &FusedLinear<'_>) -> bool {
    plan.input.numel().max(plan.weight.tensor.numel()).max(plan.m * plan.n) >= LIMIT
}

pub fn linear_scratch(context: &Context<'_>, plan: &FusedLinear<'_>) -> ScratchSize {
    if is_huge(plan) && !plan.weight.is_packed() {
        matrix::multiply_scratch(context, &plan.as_matmul())
    } else {
        ScratchSize::NONE
    }
}

pub fn linear<const D: u32>(context: &mut Context<'_>, plan: &FusedLinear<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    if plan.weight.is_packed() {
        return Err(unknown_packing(&plan.weight));
    }
    let call = &mut Call::new(context)?;
    let plain = plan.as_matmul();
    // On the ordinary cores cuBLAS wins a large GEMM by more than the extra passes cost.
    let lacks_tensor_cores =
        out.dtype() == DType::F32 && Math::choose(DType::F32, call.card(), call.allows_tf32()) == Math::Fma;
    if is_huge(plan) || lacks_tensor_cores && matrix::suits_blas(&plain) {
        matrix::launch(call, &plain, out)?;
        return finish_in_place(call, &plan.epilogue, out);
    }
    let convolution = Convolution {
        dtype: out.dtype(),
        input: Operand::row_major(address(plan.input), plan.m, plan.k),
        weight: Operand::of(plan.weight.tensor),
        weight_group_stride: 0,
        groups: 1,
        geometry: [Geometry::POINT; 2],
        bias: plan.epilogue.bias.map(address),
        residual: plan.epilogue.residual.map(|residual| Operand::row_major(address(residual), plan.m, plan.n)),
        activation: Expression::activation(&plan.epilogue.activation),
        out: Operand::row_major(out_address(out), plan.m, plan.n),
    };
    implicit::launch(call, &convolution)
}
