//! `fused::linear.out`

use rushlight_runtime::internal::ops::fused::FusedLinear;
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{Context, Result, ScratchSize, TensorMut};

use super::epilogue::{self, apply_in_place, read_epilogue};
use super::staging::{Order, bytes_for_floats};
use super::{Packing, match_weight, packing};
use crate::gemm::{Prepacked, Taps, View};
use crate::microkernels::Grid;
use crate::microkernels::gemm::{Rows, float_config};
use crate::ops::matrix::{multiply, multiply_scratch};

pub fn linear<const D: u32>(context: &mut Context<'_>, plan: &FusedLinear<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    if !plan.weight.is_packed() {
        multiply::<D>(context, &plan.as_matmul(), out)?;
        return apply_in_place(context.threads(), &plan.epilogue, out);
    }
    let FusedLinear { input, n, k, .. } = *plan;
    let packed = packing::open(Packing::for_gemm(input.dtype(), n, k), &plan.weight)?.body;
    let threads = context.threads();
    let mut scratch = context.scratch();
    let a = Rows::of(View::row_major(Order::Contiguous.read(threads, input, &mut scratch)?, k));
    let epilogue = read_epilogue(threads, &plan.epilogue, Order::Contiguous, n, &mut scratch)?;
    Order::Contiguous.write(threads, out, scratch, &mut |c, _| {
        match_weight!(input.dtype(), W, {
            let config = &float_config::<W>();
            let b = crate::cast::elements(packed);
            Prepacked { config, a, taps: Taps::dense(k), b, epilogue }.compute(threads, Grid::new(c, n));
            Ok(())
        })
    })
}

pub fn linear_scratch(context: &Context<'_>, plan: &FusedLinear<'_>) -> ScratchSize {
    if !plan.weight.is_packed() {
        return multiply_scratch(context, &plan.as_matmul());
    }
    if plan.input.dtype() == rushlight_runtime::DType::F32 {
        return ScratchSize::NONE;
    }
    let operands = [
        Order::Contiguous.staging_bytes(plan.input),
        epilogue::staging_bytes(&plan.epilogue, Order::Contiguous),
        bytes_for_floats(plan.m * plan.n),
    ];
    ScratchSize::exactly(operands.into_iter().fold(0, usize::saturating_add))
}
