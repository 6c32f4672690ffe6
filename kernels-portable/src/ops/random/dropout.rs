//! `native_dropout`

use rushlight_runtime::internal::ops::broadcast_walk;
use rushlight_runtime::internal::ops::conversion::Convert;
use rushlight_runtime::internal::ops::random::Dropout;
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{Bool, Context, Result, TensorMut};

use super::philox::{BATCH, Philox};
use crate::cast::{Cast, elements, elements_mut};
use crate::ops::conversion::convert;
use crate::stream::{Input, Sink, Source, generate, lockstep, tuned_for};

pub fn dropout<const D: u32>(
    context: &mut Context<'_>,
    plan: &Dropout<'_>,
    out: &mut TensorMut<'_>,
    mask: &mut TensorMut<'_>,
) -> Result<()> {
    let walk = broadcast_walk(plan.input, out);
    if plan.keep == 1.0 {
        mask.bytes_mut().fill(1);
        return convert::<D>(context, &Convert { input: plan.input, walk }, out);
    }
    let philox = Philox::reserve(context, mask.numel(), 1);
    let threshold = (plan.keep * (1u64 << 32) as f64) as u32;
    generate::<D, Bool>(context, mask, &|first, kept| {
        for (batch, kept) in (first / BATCH..).zip(kept.chunks_mut(BATCH)) {
            kept.iter_mut().zip(&philox.batch(batch)).for_each(|(kept, &word)| *kept = (word < threshold).into());
        }
    })?;
    let kept = Input { source: Source::new::<D, Bool>(&mask.as_tensor())?, walk: broadcast_walk(mask, out) };
    match_float!(D, out.dtype(), T, {
        let inputs = [Input { source: Source::new::<D, T>(plan.input)?, walk }, kept];
        let scale = T::of(plan.scale);
        lockstep(context.threads(), &inputs, Sink::new::<D, T>(out.dtype())?, out, &|[input, kept, _], out| {
            tuned_for::<T, _>(
                #[inline(always)]
                move || {
                    for ((out, &x), &kept) in elements_mut::<T>(out).iter_mut().zip(elements::<T>(input)).zip(*kept) {
                        *out = x * T::from(kept) * scale;
                    }
                },
            );
            Ok(())
        })
    })
}
