//! `fused::quantize_rows.out`

use rushlight_runtime::internal::Threads;
use rushlight_runtime::internal::ops::quantized::Choose;
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{Context, Result, TensorMut};

use crate::cast::elements_mut;
use crate::parts::{fill_rows, fill_together};
use crate::simd::{Integers, Simd, for_each_piece, with_simd};

pub fn quantize_rows<const D: u32>(
    context: &mut Context<'_>,
    plan: &Choose<'_>,
    values: &mut TensorMut<'_>,
    parameters: &mut TensorMut<'_>,
) -> Result<()> {
    run(context.threads(), plan, values.bytes_mut(), parameters.bytes_mut());
    Ok(())
}

fn run(threads: Threads<'_>, plan: &Choose<'_>, values: &mut [u8], parameters: &mut [u8]) {
    let input = plan.input.elements::<f32>();
    let cost = size_of_val(input);
    let bounds = plan.bounds.map(|bound| bound as f32);
    if input.len() == plan.len {
        let chosen = with_simd!(simd => choose(simd, plan, input));
        elements_mut(parameters).fill(chosen);
        return fill_rows(threads, cost, elements_mut(values), 1, &|first, values| {
            with_simd!(simd => quantize(simd, &input[first..], chosen, bounds, values));
        });
    }
    fill_together(threads, cost, input.len() / plan.len, [values, parameters], &|rows, [values, parameters]| {
        let outs = elements_mut::<i8>(values).chunks_exact_mut(plan.len).zip(elements_mut::<[f32; 2]>(parameters));
        for (row, (values, parameters)) in input[rows.start * plan.len..].chunks_exact(plan.len).zip(outs) {
            with_simd!(simd => {
                *parameters = choose(simd, plan, row);
                quantize(simd, row, *parameters, bounds, values);
            });
        }
    });
}

/// The scale and the zero point. The scale is NaN unless it and every value are finite, and so is all that comes of it.
#[inline(always)]
fn choose<S: Simd>(simd: S, plan: &Choose<'_>, values: &[f32]) -> [f32; 2] {
    /// Enough to hide the latency of `max`.
    const CHAINS: usize = 2;
    let zero = simd.splat(0.0);
    let (mut lows, mut highs, mut poison) = ([zero; CHAINS], [zero; CHAINS], [zero; CHAINS]);
    for_each_piece!(CHAINS * S::LANES, values.len(), |first, count| {
        let piece = &values[first..][..count];
        for chain in 0..CHAINS {
            let x = simd.read(&piece[count.min(chain * S::LANES)..]);
            lows[chain] = simd.min(lows[chain], x);
            highs[chain] = simd.max(highs[chain], x);
            poison[chain] = simd.fma(x, zero, poison[chain]);
        }
    });
    let low = -simd.reduce_max(simd.sub(zero, simd.min(lows[0], lows[1])));
    let (scale, zero_point) = plan.parameters(low, simd.reduce_max(simd.max(highs[0], highs[1])));
    let is_finite = scale.is_finite() && simd.reduce_add(simd.add(poison[0], poison[1])) == 0.0;
    if is_finite { [scale as f32, zero_point as f32] } else { [f32::NAN, 0.0] }
}

#[inline(always)]
fn quantize<S: Integers>(simd: S, values: &[f32], [scale, zero_point]: [f32; 2], bounds: [f32; 2], out: &mut [i8]) {
    if scale.is_nan() {
        return out.fill(0);
    }
    let (factor, zero_point) = (simd.splat(scale.recip()), simd.splat(zero_point));
    for_each_piece!(S::LANES, out.len(), |first, count| {
        let scaled = simd.fma(simd.read(&values[first..][..count]), factor, zero_point);
        simd.write_i8(&mut out[first..][..count], simd.clamp(scaled, bounds));
    });
}
