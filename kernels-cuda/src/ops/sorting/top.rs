//! `sort` and `topk`

use rushlight_runtime::internal::ops::sorting::Top as Plan;
use rushlight_runtime::{Context, Result, ScratchSize, TensorMut};

use crate::collective::sort::{Sorter, key_types};
use crate::compiler::{Arg, Kernel, Mirror, Params, fields};
use crate::launch::{Call, Grid, out_address};
use crate::layout::loops::{DeviceLoops, Loop, Loops};
use crate::layout::walk::Divisor;
use crate::types::data::Data;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Top {
    input: Data,
    values: Data,
    indices: usize,
    entries: usize,
    descending: usize,
    stride: usize,
    len: Divisor,
    out_stride: usize,
    slices: DeviceLoops<2>,
}

impl Mirror for Top {
    fields!(input, values, indices, entries, descending, stride, len, out_stride, slices);
}

impl Params for Top {
    const FILE: &str = "ops/sorting/top.cu";
    const NAME: &str = "Top";
    const STARTS_EARLY: bool = true;
}

pub static RANK: Kernel<Top> = Kernel::new("rank_elements", key_types);
pub static TAKE: Kernel<Top> = Kernel::new("take_ranked", || {
    [1, 2, 4, 8].map(|width| [Arg::unsigned(width.max(4)), Arg::Number(width)].into()).into()
});

fn sorter(plan: &Plan<'_>) -> Sorter {
    let (slices, len) = (plan.axis.outer.count() * plan.axis.inner.count(), plan.axis.along.count());
    Sorter { slices, len, kept: plan.count, has_wide_keys: plan.input.dtype().size() == 8 }
}

pub fn top_scratch(_: &Context<'_>, plan: &Plan<'_>) -> ScratchSize {
    ScratchSize::exactly(sorter(plan).scratch())
}

pub fn top<const D: u32>(
    context: &mut Context<'_>,
    plan: &Plan<'_>,
    values: &mut TensorMut<'_>,
    indices: &mut TensorMut<'_>,
) -> Result<()> {
    let (call, sorter, inner) = (&mut Call::new(context)?, sorter(plan), plan.axis.inner.count());
    let past_slab = |Loop { size, strides: [out, input] }| Loop { size, strides: [out * plan.count * inner, input] };
    let [outer, within] = [&plan.axis.outer, &plan.axis.inner].map(Loops::beside);
    let params = Top {
        input: Data::of(plan.input),
        values: Data::of_out(values),
        indices: out_address(indices),
        entries: 0,
        descending: plan.descending.into(),
        stride: plan.axis.along.stride().unwrap_or(1),
        len: Divisor::new(sorter.len),
        out_stride: inner,
        slices: outer.iter().map(past_slab).chain(within.iter()).collect::<Loops<2>>().to_device(),
    };
    let buffers @ [entries, _] = sorter.take_buffers(call)?;
    call.launch(&RANK, [sorter.key()], Grid::for_each(plan.input.numel()), &Top { entries, ..params })?;
    let entries = sorter.sort(call, buffers)?;
    let args = [sorter.key(), Arg::Number(values.dtype().size())];
    call.launch(&TAKE, args, Grid::for_each(values.numel()), &Top { entries, len: Divisor::new(plan.count), ..params })
}
