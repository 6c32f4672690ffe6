//! `fused::quantized_linear.out`

use rushlight_runtime::internal::ops::fused::QuantizedLinear;
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{Context, Result, ScratchSize, TensorMut};

use super::packing::{IntegerPacking, PackedWeight};
use super::requantize::Requantize;
use super::unpacked;
use crate::gemm::{Activations, IntegerGemm};
use crate::microkernels::Grid;
use crate::microkernels::integer_gemm::Format;

pub fn quantized_linear<const D: u32>(
    context: &mut Context<'_>,
    plan: &QuantizedLinear<'_>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    run(context, plan, out.elements_mut())
}

fn run(context: &mut Context<'_>, plan: &QuantizedLinear<'_>, out: &mut [i8]) -> Result<()> {
    if !plan.weight.is_packed() {
        unpacked::linear(plan, out);
        return Ok(());
    }
    let weight = PackedWeight::open(IntegerPacking::for_layer(&plan.weight.shape, 1), &plan.weight)?;
    let epilogue = Requantize::new(&plan.requantization, 0, weight.list(0, 0));
    let a = Activations::Dense(plan.input.elements());
    let gemm = IntegerGemm { a, b: weight.body(0), format: Format::Int8, k: plan.k };
    gemm.compute(context.threads(), context.scratch(), Grid::new(out, plan.n), &|sums, out| epilogue.write(sums, out))
}

pub fn quantized_linear_scratch(context: &Context<'_>, plan: &QuantizedLinear<'_>) -> ScratchSize {
    if !plan.weight.is_packed() {
        return ScratchSize::NONE;
    }
    IntegerGemm::scratch(context.threads(), Format::Int8, [plan.m, plan.n, plan.k])
}
