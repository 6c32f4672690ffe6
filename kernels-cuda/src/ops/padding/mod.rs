//! Padding, as strided copies of the input and of its borders.

use rushlight_runtime::internal::ops::padding::{ConstantPad, EdgePad};
use rushlight_runtime::{Context, Result, TensorMut};

use super::copy::copy;
use crate::copy::transfer::planned;
use crate::launch::Call;
use crate::types::data::Data;

pub fn constant<const D: u32>(
    context: &mut Context<'_>,
    plan: &ConstantPad<'_>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    let call = &mut Call::new(context)?;
    copy(call, &plan.interior, out)?;
    plan.borders().try_for_each(|border| planned(call, Data::of_out(out), Data::constant(plan.value), &border))
}

/// Reflection and replication.
pub fn edge<const D: u32>(context: &mut Context<'_>, plan: &EdgePad<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    let call = &mut Call::new(context)?;
    plan.transfers().try_for_each(|block| planned(call, Data::of_out(out), Data::of(plan.input), &block))
}
