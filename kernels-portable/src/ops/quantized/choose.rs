//! `choose_qparams`, per tensor and per token.

use rushlight_runtime::internal::ops::quantized::Choose;
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{Context, Result, TensorMut};

use super::BLOCK;
use crate::cast::Reader;
use crate::number::Real;

pub fn choose<const D: u32>(
    _: &mut Context<'_>,
    plan: &Choose<'_>,
    scales: &mut TensorMut<'_>,
    zero_points: &mut TensorMut<'_>,
) -> Result<()> {
    let input = Reader::<f32>::new::<D>(plan.input)?;
    let mut buffer = [0.0; BLOCK];
    for (run, (scale, zero_point)) in scales.elements_mut().iter_mut().zip(zero_points.elements_mut()).enumerate() {
        // An extreme for each place in a block keeps the loop free of dependencies, so that it vectorises.
        let (mut lows, mut highs) = ([0f32; BLOCK], [0f32; BLOCK]);
        for done in (0..plan.len).step_by(BLOCK) {
            let values = input.view(run * plan.len + done, 1, &mut buffer[..BLOCK.min(plan.len - done)]);
            for ((low, high), &value) in lows.iter_mut().zip(&mut highs).zip(values) {
                (*low, *high) = (low.lesser(value), high.greater(value));
            }
        }
        let (lows, highs) = (lows.into_iter().take(plan.len), highs.into_iter().take(plan.len));
        (*scale, *zero_point) = plan.parameters(lows.fold(0.0, Real::lesser), highs.fold(0.0, Real::greater));
    }
    Ok(())
}
