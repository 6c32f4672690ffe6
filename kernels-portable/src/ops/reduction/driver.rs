//! Runs a reducer over a plan, and writes one or two outputs from the states.

use rushlight_runtime::internal::ops::reduction::Reduction;
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::internal::{Threads, Walk};
use rushlight_runtime::{Context, Meta, TensorMut};

use super::{AnyReducer, Slices};
use crate::parts::fill_together;
use crate::stream::{Source, with_stack};

/// Stores the results for the bytes of some states, from the given element of the output on.
type Write<'a> = &'a (dyn Fn(&[u8], &mut [u8], usize) + Sync);

pub(super) struct Output<'a> {
    meta: Meta,
    bytes: &'a mut [u8],
    write: Write<'a>,
}

impl<'a> Output<'a> {
    #[inline]
    pub(super) fn new(tensor: &'a mut TensorMut<'_>, write: Write<'a>) -> Self {
        Self { meta: *tensor.meta(), bytes: tensor.bytes_mut(), write }
    }
}

/// `reduced` is one of the plan's two walks over a slice.
#[inline(never)]
pub(super) fn reduce(
    context: &Context<'_>,
    plan: &Reduction<'_>,
    reduced: &Walk,
    source: Source<'_>,
    reducer: &AnyReducer,
    first: Output<'_>,
    second: Option<Output<'_>>,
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
    let count = first.meta.numel();
    let writes = [first.write, second_write];
    fill_together(outer, slices.cost(), count, [first.bytes, second_bytes], &|part, mut outs| {
        with_stack(slices.cost().max(count).saturating_mul(2), &mut |stack| {
            let (buffer, states) = stack.split_at_mut(stack.len() / 2);
            let room = states.len() / reducer.state_size;
            for start in part.clone().step_by(room) {
                let states = &mut states[..room.min(part.end - start) * reducer.state_size];
                slices.reduce(inner, reducer, start, states, buffer);
                for (out, write) in outs.iter_mut().zip(writes).filter(|(out, _)| !out.is_empty()) {
                    write(states, out, start - part.start);
                }
            }
        });
    });
}
