//! Softmax, in float32 as its definition is.

use rushlight_runtime::internal::ops::cortex_m::Softmax;
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{Context, Result, TensorMut};

use super::elementwise::quantized;
use super::fill_rows;

pub fn softmax<const D: u32>(context: &mut Context<'_>, plan: &Softmax<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    let input = plan.input.elements::<i8>();
    let slab = plan.len * plan.inner;
    fill_rows(context, out.numel().saturating_mul(64), out.elements_mut(), slab, |first, mut out| {
        let mut input = input.get(first * slab..).debug_unwrap();
        while let (Some(input @ [_, ..]), Some(out)) = (input.split_off(..slab), out.split_off_mut(..slab)) {
            (0..plan.inner).for_each(|lane| one_lane(plan, input, lane, out));
        }
    });
    Ok(())
}

fn one_lane(plan: &Softmax<'_>, input: &[i8], lane: usize, out: &mut [i8]) {
    let places = || (0..plan.len).map(|index| lane + index * plan.inner);
    let value = |at: usize| input.get(at).copied().unwrap_or(0);
    let real = |value: i8| (i32::from(value) - plan.zero_point) as f32 * plan.scale;
    let most = real(places().map(value).fold(i8::MIN, i8::max));
    let weight = |at| libm::expf(real(value(at)) - most);
    let share = places().map(weight).sum::<f32>().recip();
    for at in places() {
        out.get_mut(at).into_iter().for_each(|slot| *slot = quantized(&plan.output, weight(at) * share) as i8);
    }
}
