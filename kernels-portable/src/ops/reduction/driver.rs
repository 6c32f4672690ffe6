//! Runs a [`Reducer`] over a plan, and writes one or two outputs from the states.

use bytemuck::Pod;
use rushlight_runtime::internal::ops::reduction::Reduction;
use rushlight_runtime::internal::{Threads, Walk};
use rushlight_runtime::{Context, Meta, TensorMut};

use super::{Reducer, Slices};
use crate::parts::fill_together;
use crate::stream::{Source, carve, with_stack};

/// Stores the results for some states, from the given element of the bytes on.
type Write<'a, S> = &'a (dyn Fn(&[S], &mut [u8], usize) + Sync);

pub(super) struct Output<'a, S> {
    meta: Meta,
    bytes: &'a mut [u8],
    write: Write<'a, S>,
}

impl<'a, S> Output<'a, S> {
    #[inline]
    pub(super) fn new(tensor: &'a mut TensorMut<'_>, write: Write<'a, S>) -> Self {
        Self { meta: *tensor.meta(), bytes: tensor.bytes_mut(), write }
    }
}

/// `reduced` is one of the plan's two walks over a slice.
#[inline(never)]
pub(super) fn reduce<T: Pod, S: Pod + Send>(
    context: &Context<'_>,
    plan: &Reduction<'_>,
    reduced: &Walk,
    source: Source<'_>,
    reducer: &dyn Reducer<T, S>,
    first: Output<'_, S>,
    second: Option<Output<'_, S>>,
) {
    let (second_bytes, second_write): (&mut [u8], _) = match second {
        Some(second) if second.meta.same_layout(&first.meta) => (second.bytes, second.write),
        Some(second) => {
            // Outputs that lie differently are rare enough to get a pass each.
            reduce(context, plan, reduced, source, reducer, second, None);
            (&mut [], first.write)
        }
        None => (&mut [], first.write),
    };
    let slices = Slices { source, kept: &plan.kept(&first.meta), reduced };
    let (outer, inner) = match slices.are_few_and_long() {
        true => (Threads::SERIAL, context.threads()),
        false => (context.threads(), Threads::SERIAL),
    };
    let (count, writes) = (first.meta.numel(), [first.write, second_write]);
    fill_together(outer, slices.cost(), count, [first.bytes, second_bytes], &|part, mut outs| {
        with_stack(slices.cost().max(count).saturating_mul(2), &mut |mut stack| {
            let half = stack.len() / 2;
            let (buffer, states) = (carve::<T>(&mut stack, half), carve::<S>(&mut stack, half));
            for start in part.clone().step_by(states.len()) {
                let len = states.len().min(part.end - start);
                slices.reduce(inner, reducer, start, &mut states[..len], buffer);
                for (out, write) in outs.iter_mut().zip(writes).filter(|(out, _)| !out.is_empty()) {
                    write(&states[..len], out, start - part.start);
                }
            }
        });
    });
}
