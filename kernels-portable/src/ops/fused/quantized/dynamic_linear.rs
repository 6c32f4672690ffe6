//! `fused::dynamic_linear.out`

use rushlight_runtime::internal::ops::fused::DynamicLinear;
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{Context, Result, ScratchSize, TensorMut};

use super::super::epilogue::{apply_in_place, read_epilogue};
use super::super::staging::Order;
use super::packing::{IntegerPacking, PackedWeight};
use super::unpacked;
use crate::gemm::{Activations, Epilogue, IntegerGemm, Sums};
use crate::microkernels::Grid;
use crate::microkernels::integer_gemm::Format;
use crate::simd::{Integers, for_each_piece, with_simd};

pub fn dynamic_linear<const D: u32>(
    context: &mut Context<'_>,
    plan: &DynamicLinear<'_>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    run(context, plan, out)
}

fn run(context: &mut Context<'_>, plan: &DynamicLinear<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    let threads = context.threads();
    let mut scratch = context.scratch();
    if let Some(scales) = plan.scales {
        unpacked::dynamic_linear(plan, scales, out.elements_mut());
        return apply_in_place(threads, &plan.epilogue, out);
    }
    let weight = PackedWeight::open(packing(plan), &plan.weight)?;
    let format = weight.packing.format();
    let dequantize = Dequantize {
        parameters: plan.parameters.elements().as_chunks().0,
        weight_sums: weight.list(0, 0),
        weight_scales: (format == Format::Int8).then(|| weight.list(0, 1)),
        epilogue: read_epilogue(threads, &plan.epilogue, Order::Contiguous, plan.n, &mut scratch)?,
    };
    let gemm = IntegerGemm { a: Activations::Dense(plan.input.elements()), b: weight.body(0), format, k: plan.k };
    gemm.compute(threads, scratch, Grid::new(out.elements_mut(), plan.n), &|sums, mut out| {
        with_simd!(simd => dequantize.write(simd, sums, &mut out));
        dequantize.epilogue.activation.apply_rest(out);
    })
}

pub fn dynamic_linear_scratch(context: &Context<'_>, plan: &DynamicLinear<'_>) -> ScratchSize {
    let size =
        |packing: IntegerPacking| IntegerGemm::scratch(context.threads(), packing.format(), [plan.m, plan.n, plan.k]);
    packing(plan).map_or(ScratchSize::NONE, size)
}

fn packing(plan: &DynamicLinear<'_>) -> Option<IntegerPacking> {
    IntegerPacking::from_id(plan.weight.packing, plan.n, plan.k)
}

/// From sums to floats.
struct Dequantize<'a> {
    /// Each row's scale and zero point.
    parameters: &'a [[f32; 2]],
    /// Of the same type as the sums.
    weight_sums: &'a [i32],
    /// There are none where the micro-kernel has applied them, and the sums are floats.
    weight_scales: Option<&'a [f32]>,
    epilogue: Epilogue<'a>,
}

impl Dequantize<'_> {
    #[inline(always)]
    fn write<S: Integers>(&self, simd: S, sums: &Sums<'_>, out: &mut Grid<'_, f32>) {
        let Epilogue { bias, residual, activation } = self.epilogue.from(sums.row, sums.column);
        let columns = out.columns();
        let weight_sums = &self.weight_sums[sums.column..];
        let weight_scales = self.weight_scales.map(|scales| &scales[sums.column..]);
        for (row, values) in sums.values.chunks_exact(sums.stride).enumerate() {
            let [scale, zero_point] = self.parameters[sums.row + row];
            let (scale, negated) = (simd.splat(scale), simd.splat(-zero_point));
            let offset = simd.splat_i32(i32::from(zero_point as i8) + sums.a_offset);
            let residual = residual.map(|view| view.from(row, 0).data);
            let out = out.row(row);
            for_each_piece!(S::LANES, columns, |first, count| {
                let sum = simd.read_i32(&values[first..][..S::LANES]);
                let weight_sum = simd.read_i32(&weight_sums[first..][..S::LANES]);
                let sum = match weight_scales {
                    Some(scales) => {
                        let centred = simd.i32_to_float(simd.sub_i32(sum, simd.mul_i32(weight_sum, offset)));
                        simd.mul(centred, simd.read(&scales[first..][..S::LANES]))
                    }
                    None => simd.fma(weight_sum, negated, sum),
                };
                let mut value = simd.mul(sum, scale);
                if let Some(bias) = bias {
                    value = simd.add(value, simd.read(&bias[first..][..count]));
                }
                if let Some(residual) = residual {
                    value = simd.add(value, simd.read(&residual[first..][..count]));
                }
                if let Some(bounds) = activation.clamp {
                    value = simd.clamp(value, bounds);
                }
                simd.write(&mut out[first..][..count], value);
            });
        }
    }
}
