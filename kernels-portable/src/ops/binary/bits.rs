//! The bitwise operators and shifts.

use rushlight_runtime::internal::ops::binary::Binary;
use rushlight_runtime::{Bool, Context, DType, Result, TensorMut};

use crate::number::Integer;
use crate::stream::{broadcast_raw, each2, map2};

pub trait Gate {
    fn apply(a: u8, b: u8) -> u8;
}

pub struct And;
pub struct Or;
pub struct Xor;

impl Gate for And {
    #[inline(always)]
    fn apply(a: u8, b: u8) -> u8 {
        a & b
    }
}

impl Gate for Or {
    #[inline(always)]
    fn apply(a: u8, b: u8) -> u8 {
        a | b
    }
}

impl Gate for Xor {
    #[inline(always)]
    fn apply(a: u8, b: u8) -> u8 {
        a ^ b
    }
}

pub fn bitwise<const D: u32, G: Gate>(
    context: &mut Context<'_>,
    plan: &Binary<'_>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    if const { D & 1 << DType::Bool as u32 != 0 } && plan.dtype == DType::Bool {
        return logical::<D, G>(context, plan, out);
    }
    // Bytes don't affect each other, so one loop serves every width.
    broadcast_raw::<D, 2>(context, plan, [plan.dtype; 2], out, &|[a, b, _], out| {
        each2(a, b, out, G::apply);
        Ok(())
    })
}

pub fn logical<const D: u32, G: Gate>(
    context: &mut Context<'_>,
    plan: &Binary<'_>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    map2::<D, Bool, Bool>(context, plan, out, |a, b| Bool::from(G::apply(a.get().into(), b.get().into()) != 0))
}

pub fn shift_left<const D: u32>(context: &mut Context<'_>, plan: &Binary<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    match_dtype!(D, plan.dtype, T = integer, map2::<D, T, T>(context, plan, out, T::shifted_left))
}

pub fn shift_right<const D: u32>(context: &mut Context<'_>, plan: &Binary<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    match_dtype!(D, plan.dtype, T = integer, map2::<D, T, T>(context, plan, out, T::shifted_right))
}
