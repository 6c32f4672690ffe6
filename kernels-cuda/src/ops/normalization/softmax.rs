//! `_softmax` and `_log_softmax`

use rushlight_runtime::internal::ops::Slabs;
use rushlight_runtime::internal::ops::normalization::Softmax;
use rushlight_runtime::{Context, Result, ScratchSize, TensorMut};

use super::MAP;
use super::held::{self, Held, SOFTMAX};
use crate::compiler::Arg;
use crate::copy::transfer::densely;
use crate::elementwise::map::Function;
use crate::launch::{Call, scratch_bytes};
use crate::layout::loops::Loops;
use crate::ops::reduction::driver::{self, Job};
use crate::types::data::{Data, compute};

pub fn softmax_scratch(_: &Context<'_>, plan: &Softmax<'_>) -> ScratchSize {
    let Slabs { len, inner, .. } = plan.slabs;
    if held::fits(len, inner) {
        return ScratchSize::NONE;
    }
    let slices = plan.input.numel() / len;
    let sums = scratch_bytes([slices * compute(plan.input.dtype()).size(); 2]);
    ScratchSize::exactly(sums + driver::scratch(slices, &Loops::of([(len, [inner])])))
}

pub fn softmax<const D: u32>(context: &mut Context<'_>, plan: &Softmax<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    run(&mut Call::new(context)?, plan, out, false)
}

pub fn log_softmax<const D: u32>(context: &mut Context<'_>, plan: &Softmax<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    run(&mut Call::new(context)?, plan, out, true)
}

fn run(call: &mut Call<'_>, plan: &Softmax<'_>, out: &TensorMut<'_>, logarithm: bool) -> Result<()> {
    let Slabs { len, inner, .. } = plan.slabs;
    let input = densely(call, plan.input, out)?;
    let slices = out.numel() / len;
    let dtype = compute(out.dtype());
    if held::fits(len, inner) {
        return Held::new(input, Data::of_out(out), slices, len, inner).launch(call, &SOFTMAX, Arg::flag(logarithm));
    }
    let outer = slices / inner;
    let slab = len * inner;
    let (peaks, sums) = (Data::in_scratch(call, slices, dtype)?, Data::in_scratch(call, slices, dtype)?);
    Job {
        reducer: "Exponentials",
        input,
        dtype,
        slices: Loops::of([(outer, [inner, slab]), (inner, [1, 1])]),
        slice: Loops::of([(len, [inner])]),
        outs: [peaks, sums],
        second: None,
        divisor: 1.0,
    }
    .run(call)?;
    let loops = Loops::of([(outer, [slab, slab, inner, inner]), (len, [inner, inner, 0, 0]), (inner, [1; 4])]);
    let function = Function(&MAP, if logarithm { "LogSoftmax" } else { "Softmax" });
    function.map(call, dtype, &loops, &[Data::of_out(out), input, peaks, sums])
}
