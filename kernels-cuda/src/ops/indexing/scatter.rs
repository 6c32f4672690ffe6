//! `gather`, the `scatter`s and `index_add`.

use rushlight_runtime::internal::ops::indexing::{Gather, Picks, Scatter, ScatterReduce, Source};
use rushlight_runtime::{Context, Result, ScratchSize, TensorMut};

use super::picks::{Index, put_scratch, split};
use crate::launch::Call;
use crate::layout::loops::Loops;
use crate::ops::copy::copy;
use crate::types::data::Data;

fn index(picks: &Picks<'_>) -> Index {
    Index { data: Data::of(picks.index), size: picks.size, stride: picks.stride, wraps: false }
}

fn loops(picks: &Picks<'_>) -> Loops<3> {
    picks.nest.loops.iter().copied().collect()
}

pub fn gather<const D: u32>(context: &mut Context<'_>, plan: &Gather<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    index(&plan.picks).take(&mut Call::new(context)?, Data::of_out(out), Data::of(plan.input), &loops(&plan.picks))
}

pub fn scatter_scratch(_: &Context<'_>, plan: &Scatter<'_>) -> ScratchSize {
    ScratchSize::exactly(put_scratch(split(&loops(&plan.picks)).0.count(), plan.base.input.numel()))
}

pub fn scatter<const D: u32>(context: &mut Context<'_>, plan: &Scatter<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    let call = &mut Call::new(context)?;
    copy(call, &plan.base, out)?;
    if plan.picks.index.is_empty() {
        return Ok(());
    }
    let source = match plan.source {
        Source::Tensor(tensor) => Data::of(tensor),
        Source::Value(value) => Data::constant(value),
    };
    index(&plan.picks).put(call, plan.update, source, (Data::of_out(out), out.numel()), &loops(&plan.picks))
}

pub fn scatter_reduce_scratch(_: &Context<'_>, plan: &ScatterReduce<'_>) -> ScratchSize {
    ScratchSize::exactly(put_scratch(split(&loops(&plan.picks)).0.count(), plan.base.input.numel()))
}

pub fn scatter_reduce<const D: u32>(
    context: &mut Context<'_>,
    plan: &ScatterReduce<'_>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    let call = &mut Call::new(context)?;
    copy(call, &plan.base, out)?;
    if plan.picks.index.is_empty() {
        return Ok(());
    }
    let source = Data::of(plan.source);
    let target = (Data::of_out(out), out.numel());
    index(&plan.picks).reduce(call, plan.reduce, plan.includes_self, source, target, &loops(&plan.picks))
}
