//! The six relations, in three loops: `a > b` is `b < a`, and `!=` is `==` flipped.

use rushlight_runtime::internal::ops::binary::Binary;
use rushlight_runtime::{Bool, Context, Result, TensorMut};

use crate::stream::map2;

pub fn eq<const D: u32>(context: &mut Context<'_>, plan: &Binary<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    equality::<D>(context, plan, out, true)
}

pub fn ne<const D: u32>(context: &mut Context<'_>, plan: &Binary<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    equality::<D>(context, plan, out, false)
}

pub fn lt<const D: u32>(context: &mut Context<'_>, plan: &Binary<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    match_real!(D, plan.dtype, T, map2::<D, T, Bool>(context, plan, out, |a, b| (a < b).into()))
}

pub fn le<const D: u32>(context: &mut Context<'_>, plan: &Binary<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    match_real!(D, plan.dtype, T, map2::<D, T, Bool>(context, plan, out, |a, b| (a <= b).into()))
}

pub fn gt<const D: u32>(context: &mut Context<'_>, plan: &Binary<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    lt::<D>(context, &swapped(plan), out)
}

pub fn ge<const D: u32>(context: &mut Context<'_>, plan: &Binary<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    le::<D>(context, &swapped(plan), out)
}

fn equality<const D: u32>(
    context: &Context<'_>,
    plan: &Binary<'_>,
    out: &mut TensorMut<'_>,
    wanted: bool,
) -> Result<()> {
    match_real!(D, plan.dtype, T, map2::<D, T, Bool>(context, plan, out, move |a, b| ((a == b) == wanted).into()))
}

fn swapped<'a>(&Binary { operands: [a, b], dtype }: &Binary<'a>) -> Binary<'a> {
    Binary { operands: [b, a], dtype }
}
