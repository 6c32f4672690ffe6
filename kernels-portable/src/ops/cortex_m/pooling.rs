//! Average and maximum pooling.

use rushlight_runtime::internal::ops::cortex_m::{AveragePool, Pooling};
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{Context, Result, TensorMut};

use super::pixels::fill_pixels;
use crate::microkernels::cortex_m::{CHANNELS, each_strided};
use crate::number::Float;

/// The definition averages real values in float32, whose rounding errors decide the ties. So does this.
pub fn average_pool<const D: u32>(
    context: &mut Context<'_>,
    plan: &AveragePool<'_>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    let (scale, output) = (plan.scale, plan.pool.output);
    let add = |sum: f32, value: i8| sum + (i32::from(value) - output.zero_point) as f32 * scale;
    pool(context, &plan.pool, out, 0.0, add, |sum, count| (sum / count as f32 / scale).nearest() as i32);
    Ok(())
}

pub fn max_pool<const D: u32>(context: &mut Context<'_>, plan: &Pooling<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    pool(context, plan, out, i8::MIN, i8::max, |most, _| most.into());
    Ok(())
}

fn pool<T: Copy + Sync>(
    context: &Context<'_>,
    plan: &Pooling<'_>,
    out: &mut TensorMut<'_>,
    start: T,
    fold: impl Fn(T, i8) -> T + Sync,
    finish: impl Fn(T, usize) -> i32 + Sync,
) {
    let input = plan.input.elements::<i8>();
    let step = plan.from.strides[3];
    let channels = plan.to.channels();
    let [y_taps, x_taps] = &plan.taps;
    fill_pixels(context, &plan.to, 16, out, &|out| {
        for place @ [image, row, column] in out.range.clone().map(|pixel| plan.to.locate(pixel)) {
            let ((rows, top), (columns, left)) = (y_taps.inside(row), x_taps.inside(column));
            for first in (0..channels).step_by(CHANNELS) {
                let totals = &mut [start; CHANNELS][..CHANNELS.min(channels - first)];
                for row in (0..rows.len()).map(|tap| top + tap * y_taps.dilation) {
                    for column in (0..columns.len()).map(|tap| left + tap * x_taps.dilation) {
                        let source = input.get(plan.from.offset([image, row, column]) + first * step..);
                        each_strided(totals, source.debug_unwrap(), step, |total, value| *total = fold(*total, value));
                    }
                }
                let count = rows.len() * columns.len();
                out.write(&place, first, totals.len(), |values| {
                    let pairs = values.iter_mut().zip(&*totals);
                    pairs.for_each(|(value, &total)| *value = plan.output.apply(finish(total, count)));
                });
            }
        }
    });
}
