//! Tensors made from numbers.

use rushlight_runtime::internal::ops::factory::{Arange, Empty, Fill};
use rushlight_runtime::{Context, DType, Result, TensorMut};

use crate::compiler::{Arg, Kernel};
use crate::copy::transfer::transfer;
use crate::elementwise::map::{Function, Map, untyped};
use crate::launch::Call;
use crate::layout::loops::Loops;
use crate::types::data::Data;

pub static MAP: Kernel<Map> = Kernel::new("map", || {
    ["i64", "double"].map(|compute| untyped("Arange", Arg::Name(compute), [Arg::POSITION, Arg::ANY, Arg::ANY])).into()
})
.in_file("ops/factory/functions.cuh");

pub fn empty<const D: u32>(_: &mut Context<'_>, _: &Empty, _: &mut TensorMut<'_>) -> Result<()> {
    Ok(())
}

pub fn fill<const D: u32>(context: &mut Context<'_>, plan: &Fill, out: &mut TensorMut<'_>) -> Result<()> {
    transfer(&mut Call::new(context)?, Data::of_out(out), Data::constant(plan.value), &Loops::of([(out.numel(), [1])]))
}

pub fn arange<const D: u32>(context: &mut Context<'_>, plan: &Arange, out: &mut TensorMut<'_>) -> Result<()> {
    let dtype = if out.dtype().is_integer() { DType::I64 } else { DType::F64 };
    let operands = [Data::of_out(out), Data::positions(0), Data::constant(plan.start), Data::constant(plan.step)];
    Function(&MAP, "Arange").map(&mut Call::new(context)?, dtype, &Loops::of([(out.numel(), [1, 1])]), &operands)
}
