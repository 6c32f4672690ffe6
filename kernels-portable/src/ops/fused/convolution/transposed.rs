//! A transposed convolution, as an ordinary one for each phase of its stride.

use rushlight_runtime::internal::ops::fused::FusedConvolution;
use rushlight_runtime::internal::{Scratch, Threads};
use rushlight_runtime::{Result, ScratchSize};

use super::band::Geometry;
use super::{Layer, indirect, volumes};
use crate::activation::evaluate;
use crate::gemm::Epilogue;
use crate::microkernels::gemm::GemmWeight;
use crate::ops::convolution::Correlation;
use crate::ops::fused::Packing;
use crate::ops::fused::staging::{bytes_for_floats, enlarged, take_floats};
use crate::parts::{div_rem, fill_rows};

fn for_each_phase(plan: &FusedConvolution<'_>, visit: &mut dyn FnMut(&Correlation)) {
    Correlation::transposed(volumes(plan), &plan.slides, plan.groups, visit);
}

fn output_len(phase: &Correlation) -> usize {
    phase.images * phase.pixels() * phase.groups * phase.filters
}

pub(super) fn scratch(plan: &FusedConvolution<'_>, threads: Threads<'_>) -> ScratchSize {
    let mut size = ScratchSize::NONE;
    for_each_phase(plan, &mut |phase| {
        let own = indirect::scratch(&Geometry::of(phase), threads);
        size = size.max(enlarged(own, bytes_for_floats(output_len(phase))));
    });
    size
}

/// Computes each phase in scratch, and spreads its pixels over `out`.
pub(super) fn convolve<W: GemmWeight>(
    whole: &Layer<'_, W>,
    plan: &FusedConvolution<'_>,
    packing: &Packing,
    threads: Threads<'_>,
    mut scratch: Scratch<'_>,
    out: &mut [f32],
) -> Result<()> {
    let kernel_width = plan.weight.shape[plan.weight.shape.len() - 1];
    // A residual lies as the whole output does, so then the activation has to wait for it.
    let residual = whole.epilogue.residual;
    let epilogue =
        if residual.is_some() { Epilogue { bias: whole.epilogue.bias, ..Epilogue::NONE } } else { whole.epilogue };
    let mut convolve_phase = |phase: &Correlation| {
        let mut scratch = scratch.reborrow();
        let pixels = take_floats(&mut scratch, output_len(phase))?;
        let (start, _) = packing.phase(div_rem(phase.weight_start, kernel_width).into());
        let layer = Layer { geometry: Geometry::of(phase), weights: &whole.weights[start..], epilogue, ..*whole };
        indirect::convolve(&layer, threads, scratch, pixels)?;
        spread(phase, pixels, out);
        Ok(())
    };
    let mut outcome: Result<()> = Ok(());
    for_each_phase(plan, &mut |phase| outcome = outcome.and_then(|()| convolve_phase(phase)));
    outcome?;

    if let Some(residual) = residual {
        fill_rows(threads, size_of_val(out).saturating_mul(3), out, 1, &|first, sums| {
            sums.iter_mut().zip(&residual.data[first..]).for_each(|(sum, addend)| *sum += addend);
            evaluate(&plan.epilogue.activation, &[], sums);
        });
    }
    Ok(())
}

fn spread(phase: &Correlation, pixels: &[f32], out: &mut [f32]) {
    let [_, y, x] = &phase.axes;
    let pixel_len = phase.groups * phase.filters;
    for (index, row) in pixels.chunks_exact(x.outputs * pixel_len).enumerate() {
        let (image, row_number) = div_rem(index, y.outputs);
        let start = phase.out_start + image * phase.out_strides[0] + row_number * y.out_stride;
        for (column, pixel) in row.chunks_exact(pixel_len).enumerate() {
            out[start + column * x.out_stride..][..pixel_len].copy_from_slice(pixel);
        }
    }
}
