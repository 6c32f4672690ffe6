//! Average and maximum pooling.

use rushlight_runtime::internal::ops::cortex_m::{AveragePool, Pool};
use rushlight_runtime::{Context, Result, TensorMut};

use super::pixels::fill_pixels;
use crate::number::Float;
use crate::simd::int8::CHANNELS;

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

pub fn max_pool<const D: u32>(context: &mut Context<'_>, plan: &Pool<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    pool(context, plan, out, i8::MIN, i8::max, |most, _| most.into());
    Ok(())
}

fn pool<T: Copy + Sync>(
    context: &Context<'_>,
    plan: &Pool<'_>,
    out: &mut TensorMut<'_>,
    start: T,
    fold: impl Fn(T, i8) -> T + Sync,
    finish: impl Fn(T, usize) -> i32 + Sync,
) {
    let (input, step, channels) = (plan.input.elements::<i8>(), plan.from.strides[3].max(1), plan.to.channels());
    fill_pixels(context, &plan.to, 16, out, &|out| {
        for place in out.range.clone().map(|pixel| plan.to.locate(pixel)) {
            for first in (0..channels).step_by(CHANNELS) {
                let (mut totals, len) = ([start; CHANNELS], CHANNELS.min(channels - first));
                let count = visit_window(plan, place, &mut |pixel| {
                    let source = input.get(pixel + first * step..).unwrap_or_default();
                    let take = |(total, &value): (&mut T, &i8)| *total = fold(*total, value);
                    match step {
                        1 => totals[..len].iter_mut().zip(source).for_each(take),
                        _ => totals[..len].iter_mut().zip(source.iter().step_by(step)).for_each(take),
                    }
                });
                out.write(place, first, len, |values| {
                    values
                        .iter_mut()
                        .zip(&totals)
                        .for_each(|(value, &total)| *value = plan.output.apply(finish(total, count)));
                });
            }
        }
    });
}

/// Calls `visit` with the offset of each input pixel in the window for `place`, and counts them.
fn visit_window(plan: &Pool<'_>, [image, row, column]: [usize; 3], visit: &mut dyn FnMut(usize)) -> usize {
    let ([down, across], mut count) = (&plan.windows, 0);
    let columns = across.taps(column);
    for row in down.taps(row).map(|tap| down.origin(row) + tap * down.dilation) {
        for column in columns.clone().map(|tap| across.origin(column) + tap * across.dilation) {
            visit(plan.from.offset([image, row as usize, column as usize]));
            count += 1;
        }
    }
    count
}
