//! `_to_copy`, `_to_dim_order_copy`, `copy` and `copy_`

use rushlight_runtime::internal::ops::conversion::Convert;
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{Context, Result, TensorMut};

use crate::parts::fill_rows;
use crate::stream::Source;

pub fn convert<const D: u32>(context: &mut Context<'_>, plan: &Convert<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    let source = Source::between::<D>(plan.input.dtype(), plan.input.bytes(), out.dtype())?;
    let cost = out.nbytes().saturating_add(plan.input.nbytes());
    fill_rows(context.threads(), cost, out.bytes_mut(), source.width(), &|first, out| {
        source.read(&plan.walk, first, out)
    });
    Ok(())
}
