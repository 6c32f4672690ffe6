//! `convolution.out`.

use rushlight_runtime::internal::ops::convolution::Convolution;
use rushlight_runtime::{Context, DType, IS_SMALL_TARGET, Result, ScratchSize, TensorMut};

use super::correlation::{Correlation, Volume};
use super::direct;
use super::lowering::ConvolutionOperands;
use crate::gemm::{self, GemmElement};

pub fn convolution<const D: u32>(
    context: &mut Context<'_>,
    plan: &Convolution<'_>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    if const { !IS_SMALL_TARGET && D & 1 << DType::F32 as u32 != 0 } && direct::convolve(context, plan, out) {
        return Ok(());
    }
    match_dtype!(D, out.dtype(), T = { U8 | I8 | I16 | I32 | I64 => i64, F16 | BF16 | F32 => f32, F64 => f64 }, {
        convolve(context, plan, &ConvolutionOperands::<T>::new::<D>(plan.input, plan.weight, plan.bias)?, out);
        Ok(())
    })
}

/// The output's dim order is not known yet, so this serves either way round.
pub fn convolution_scratch(context: &Context<'_>, plan: &Convolution<'_>) -> ScratchSize {
    let product = |sizes: &[usize]| sizes.iter().copied().fold(1, usize::saturating_mul);
    let filters = plan.out_shape[1] / plan.groups;
    let pixels = product(&plan.out_shape[2..]);
    let k = product(&plan.weight.shape()[2..]).saturating_mul(plan.input.size(1) / plan.groups);
    let count = plan.out_shape[0].saturating_mul(plan.groups);
    let size = |shape| gemm::scratch(context, plan.input.dtype(), count, shape, true);
    let lowered = size([filters, pixels, k]).max(size([pixels, filters, k]));
    if IS_SMALL_TARGET { lowered } else { lowered.max(direct::scratch(context, plan)) }
}

fn convolve<T: GemmElement>(
    context: &mut Context<'_>,
    plan: &Convolution<'_>,
    operands: &ConvolutionOperands<'_, T>,
    out: &mut TensorMut<'_>,
) {
    let volumes = [plan.input.meta(), plan.weight.meta(), out.meta()].map(Volume::new);
    if plan.transposed {
        Correlation::transposed(volumes, &plan.slides, plan.groups, &mut |phase| {
            operands.correlate(context, phase, out)
        });
    } else {
        operands.correlate(context, &Correlation::forward(volumes, &plan.slides, plan.groups), out);
    }
}
