//! `_to_copy`, `_to_dim_order_copy`, `copy` and `copy_`

use rushlight_runtime::internal::ops::conversion::Convert;
use rushlight_runtime::{Context, Result, TensorMut};

use crate::copy::transfer::transfer;
use crate::launch::Call;
use crate::layout::loops::Loops;
use crate::types::data::Data;

pub fn convert<const D: u32>(context: &mut Context<'_>, plan: &Convert<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    transfer(&mut Call::new(context)?, Data::of_out(out), Data::of(plan.input), &Loops::beside(&plan.walk))
}
