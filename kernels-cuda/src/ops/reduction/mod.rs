//! Sums, extremes and variances of slices, and running totals.

pub mod driver;
mod scan;

use driver::Job;
use rushlight_runtime::internal::ops::broadcast_walk;
use rushlight_runtime::internal::ops::reduction::{Reduction, Variance};
use rushlight_runtime::{Context, DType, Result, ScratchSize, TensorMut};
#[cfg(test)]
pub use scan::SCAN;
pub use scan::{running_total, running_total_scratch};

use crate::launch::Call;
use crate::layout::loops::Loops;
use crate::types::data::Data;

/// Names a template of `reducers.cuh`, or an operation of `scan.cu`, for `functions.yaml`.
pub trait Reducer {
    const NAME: &str;
}

macro_rules! reducers {
    ($($name:ident),*) => {$(
        pub struct $name;

        impl Reducer for $name {
            const NAME: &str = stringify!($name);
        }
    )*};
}

reducers!(ArgMax, ArgMin, LogSumExp, Max, Mean, Min, Product, Sum);

fn job(reducer: &'static str, plan: &Reduction<'_>, out: &TensorMut<'_>) -> Job {
    Job {
        reducer,
        input: Data::of(plan.input),
        // As on the CPU, floats that are totalled as integers pass through int64.
        dtype: if plan.dtype.is_integer() && plan.input.dtype().real().is_float() { DType::I64 } else { plan.dtype },
        slices: Loops::beside(&plan.kept(out)),
        slice: Loops::from(&plan.reduced()),
        outs: [Data::of_out(out), Data::ABSENT],
        second: None,
        divisor: plan.count() as f64,
    }
}

fn with_second(job: Job, first: &TensorMut<'_>, second: &TensorMut<'_>) -> Job {
    Job {
        outs: [job.outs[0], Data::of_out(second)],
        second: Some(Loops::beside(&broadcast_walk(second, first))),
        ..job
    }
}

fn scratch_for(plan: &Reduction<'_>, slice: &Loops<1>) -> ScratchSize {
    ScratchSize::exactly(driver::scratch(plan.input.numel() / plan.count().max(1), slice))
}

pub fn scratch(_: &Context<'_>, plan: &Reduction<'_>) -> ScratchSize {
    scratch_for(plan, &Loops::from(&plan.reduced()))
}

pub fn indices_scratch(_: &Context<'_>, plan: &Reduction<'_>) -> ScratchSize {
    scratch_for(plan, &Loops::from(&plan.reduced_in_order()))
}

pub fn var_scratch(context: &Context<'_>, plan: &Variance<'_>) -> ScratchSize {
    scratch(context, &plan.reduction)
}

pub fn values<const D: u32, R: Reducer>(
    context: &mut Context<'_>,
    plan: &Reduction<'_>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    job(R::NAME, plan, out).run(&mut Call::new(context)?)
}

pub fn indices<const D: u32, R: Reducer>(
    context: &mut Context<'_>,
    plan: &Reduction<'_>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    let slice = Loops::from(&plan.reduced_in_order());
    let outs = [Data::ABSENT, Data::of_out(out)];
    Job { slice, outs, ..job(R::NAME, plan, out) }.run(&mut Call::new(context)?)
}

pub fn values_and_indices<const D: u32, R: Reducer>(
    context: &mut Context<'_>,
    plan: &Reduction<'_>,
    values: &mut TensorMut<'_>,
    indices: &mut TensorMut<'_>,
) -> Result<()> {
    with_second(job(R::NAME, plan, values), values, indices).run(&mut Call::new(context)?)
}

pub fn var<const D: u32>(context: &mut Context<'_>, plan: &Variance<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    Job { divisor: plan.divisor, ..job("Moments", &plan.reduction, out) }.run(&mut Call::new(context)?)
}

pub fn var_mean<const D: u32>(
    context: &mut Context<'_>,
    plan: &Variance<'_>,
    variance: &mut TensorMut<'_>,
    mean: &mut TensorMut<'_>,
) -> Result<()> {
    let job = Job { divisor: plan.divisor, ..job("Moments", &plan.reduction, variance) };
    with_second(job, variance, mean).run(&mut Call::new(context)?)
}
