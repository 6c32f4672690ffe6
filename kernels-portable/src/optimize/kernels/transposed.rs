//! A transposed convolution, as an ordinary one for each phase of its stride.

use rushlight_runtime::internal::ops::convolution::Slide;
use rushlight_runtime::internal::{Scratch, Threads};
use rushlight_runtime::{Context, Result, ScratchSize};

use super::convolution::{Layer, multiply};
use super::{Filters, bytes_for_floats, take_floats};
use crate::gemm;
use crate::ops::convolution::{Correlation, Volume};

/// The most pixels and terms that a phase has.
fn largest_phase(whole: &Correlation, slides: &[Slide; 3]) -> [usize; 2] {
    let [y, x] = [1, 2]
        .map(|axis| [whole.axes[axis].outputs, whole.axes[axis].taps].map(|all| all.div_ceil(slides[axis].stride)));
    [y[0] * x[0], y[1] * x[1] * whole.channels]
}

pub(super) fn scratch(context: &Context<'_>, whole: &Correlation, slides: &[Slide; 3]) -> ScratchSize {
    let [pixels, depth] = largest_phase(whole, slides);
    let stage = bytes_for_floats(whole.images * pixels * whole.filters);
    let workspace = gemm::gathering_scratch(context, whole.images, [pixels, whole.filters, depth]);
    ScratchSize::new(stage, stage.saturating_add(workspace.preferred()))
}

/// Computes each phase in scratch, and spreads its pixels over `out`.
pub(super) fn convolve(
    layer: &Layer<'_>,
    filters: Filters,
    [input, mut weight, image]: [Volume; 3],
    slides: &[Slide; 3],
    threads: Threads<'_>,
    mut scratch: Scratch<'_>,
    out: &mut [f32],
) -> Result<()> {
    let (whole, width) = (&layer.correlation, weight.sizes[4]);
    let stage = take_floats(&mut scratch, whole.images * largest_phase(whole, slides)[0] * whole.filters)?;
    // With these strides, where a phase's weights start is the number of its first tap.
    weight.strides = [0, 0, 0, width, 1];
    Correlation::transposed([input, weight, image], slides, 1, &mut |phase| {
        let (start, [_, y, x]) =
            (filters.phase([phase.weight_start / width, phase.weight_start % width]).0, phase.axes);
        let stage = &mut stage[..whole.images * phase.pixels() * whole.filters];
        let part = Layer { correlation: *phase, weights: &layer.weights[start..], ..*layer };
        multiply(&part, filters, threads, scratch.reborrow(), stage);
        for (row, pixels) in stage.chunks_exact(x.outputs * whole.filters).enumerate() {
            let first = phase.out_start + row / y.outputs * phase.out_strides[0] + row % y.outputs * y.out_stride;
            for (across, pixel) in pixels.chunks_exact(whole.filters).enumerate() {
                out[first + across * x.out_stride..][..whole.filters].copy_from_slice(pixel);
            }
        }
    });
    Ok(())
}
