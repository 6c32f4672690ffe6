//! `native_group_norm`

use rushlight_runtime::internal::ops::Slabs;
use rushlight_runtime::internal::ops::normalization::GroupNorm;
use rushlight_runtime::{Context, Result, ScratchSize, TensorMut};

use super::statistics::Statistics;
use crate::copy::transfer::densely;
use crate::launch::Call;
use crate::layout::loops::Loops;

/// The output as `[samples, outer, groups, run, inner]` in memory, where a group has `run` channels.
fn sizes(plan: &GroupNorm<'_>) -> [usize; 5] {
    let Slabs { len, inner, .. } = plan.channels;
    let area = plan.plane.count();
    [plan.affine.input.numel() / (len * area), area / inner, plan.groups, len / plan.groups, inner]
}

fn group([_, outer, groups, run, inner]: [usize; 5]) -> Loops<1> {
    Loops::of([(outer, [groups * run * inner]), (run * inner, [1])])
}

pub fn group_norm_scratch(_: &Context<'_>, plan: &GroupNorm<'_>) -> ScratchSize {
    let sizes @ [samples, _, groups, ..] = sizes(plan);
    ScratchSize::exactly(Statistics::scratch(samples * groups, &group(sizes)))
}

pub fn group_norm<const D: u32>(
    context: &mut Context<'_>,
    plan: &GroupNorm<'_>,
    out: &mut TensorMut<'_>,
    mean: &mut TensorMut<'_>,
    rstd: &mut TensorMut<'_>,
) -> Result<()> {
    let call = &mut Call::new(context)?;
    let sizes @ [samples, outer, groups, run, inner] = sizes(plan);
    let input = densely(call, plan.affine.input, out)?;
    let block = run * inner;
    let slab = groups * run * inner;
    let slices = Loops::of([(samples, [groups, outer * slab]), (groups, [1, block])]);
    let measured = Statistics::measure(call, input, slices, group(sizes))?;
    let loops = Loops::of([
        (samples, [outer * slab, outer * slab, groups, 0]),
        (outer, [slab, slab, 0, 0]),
        (groups, [block, block, 1, run]),
        (run, [inner, inner, 0, 1]),
        (inner, [1, 1, 0, 0]),
    ]);
    measured.normalize(call, (&plan.affine, input), &loops, f64::INFINITY, [out, mean, rstd])
}
