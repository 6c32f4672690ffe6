//! `arange`

use rushlight_runtime::internal::ops::factory::Arange;
use rushlight_runtime::{Context, DTypeSet, Result, TensorMut};

use crate::cast::Cast;
use crate::select::has_any;
use crate::stream::{generate, tuned_for};

pub fn arange<const D: u32>(context: &mut Context<'_>, plan: &Arange, out: &mut TensorMut<'_>) -> Result<()> {
    if const { has_any(D, DTypeSet::INTEGER) } && out.dtype().is_integer() {
        let (start, step) = (plan.start.to_i64(), plan.step.to_i64());
        return generate::<D, i64>(context, out, &|first, values| {
            let mut next = start.wrapping_add(step.wrapping_mul(first as i64));
            for value in values {
                (*value, next) = (next, next.wrapping_add(step));
            }
        });
    }
    let (start, step) = (plan.start.to_f64(), plan.step.to_f64());
    match_float!(
        D,
        out.dtype(),
        T,
        generate::<D, T>(context, out, &|first, values| {
            tuned_for::<T, _>(
                #[inline(always)]
                move || {
                    // Counting within the block in 32 bits lets the conversion vectorise.
                    for (i, value) in (0..values.len() as i32).zip(values) {
                        *value = T::of(start + step * (first as f64 + f64::from(i)));
                    }
                },
            );
        })
    )
}
