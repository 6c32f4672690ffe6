//! Softmax, in float32 as its definition is.

use rushlight_runtime::internal::ops::cortex_m::Softmax;
use rushlight_runtime::{Context, Result, TensorMut};

use super::elementwise::quantized;
use crate::parts::fill_rows;

pub fn softmax<const D: u32>(context: &mut Context<'_>, plan: &Softmax<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    let (inner, slab) = (plan.inner.max(1), (plan.len * plan.inner).max(1));
    let real = |value: i8| (i32::from(value) - plan.zero_point) as f32 * plan.scale;
    fill_rows::<i8>(context.threads(), out.numel().saturating_mul(64), out.elements_mut(), slab, &|first, out| {
        let input = plan.input.elements::<i8>().get(first * slab..).unwrap_or_default();
        for (input, out) in input.chunks(slab).zip(out.chunks_mut(slab)) {
            for lane in 0..inner {
                let values = || input.iter().copied().skip(lane).step_by(inner);
                let most = real(values().fold(i8::MIN, i8::max));
                let weight = |value| libm::expf(real(value) - most);
                let share = values().map(weight).sum::<f32>().recip();
                for (slot, value) in out.iter_mut().skip(lane).step_by(inner).zip(values()) {
                    *slot = quantized(&plan.output, weight(value) * share) as i8;
                }
            }
        }
    });
    Ok(())
}
