//! A [`Formula`] as a kernel of its own.

use rushlight_runtime::internal::ops::{broadcast_shapes, broadcast_walk};
use rushlight_runtime::internal::{Shape, glue};
use rushlight_runtime::{Context, DType, Kernel, Param, Result, Schema, ScratchSize, Value};

use super::formula::Formula;
use super::{F32, OUT, tensor};
use crate::cast::{elements, elements_mut};
use crate::stream::{Input, Sink, Source, lockstep};

const OPERAND: Param = tensor("operand").optional();

pub(in crate::optimize) const FORMULA_INPUTS: usize = 3;

const ANY: Param = OPERAND.any_dim_order();
const PARAMS: &[Param] = &[ANY, ANY, ANY, tensor("steps"), OUT.any_dim_order()];

/// Takes operands of any size and dim order, and broadcasts them.
pub(in crate::optimize) static FORMULA: Kernel =
    Kernel::new(&Schema::new("fused::formula.out", PARAMS), run).with_check(check);

fn check(_: &mut Context<'_>, args: &mut [Value<'_, '_>]) -> Result<ScratchSize> {
    let [operands @ .., _, Value::Out(out)] = args else { return Err(glue::mismatch()) };
    let mut shape = Shape::new();
    for operand in operands.iter().filter_map(glue::tensor) {
        shape = broadcast_shapes(&shape, "operand", operand.shape())?;
    }
    out.prepare(DType::F32, &shape).map(|()| ScratchSize::NONE)
}

fn run(context: &mut Context<'_>, args: &mut [Value<'_, '_>]) -> Result<()> {
    let [Value::Tensor(first), second, third, Value::Tensor(steps), Value::Out(out)] = args else {
        return Err(glue::mismatch());
    };
    let (formula, operands) =
        (Formula::new(steps.elements()), [Some(*first), glue::tensor(second), glue::tensor(third)]);
    let input = |index: usize| {
        let operand = operands[index].unwrap_or(first);
        Source::new::<F32, f32>(operand).map(|source| Input { source, walk: broadcast_walk(operand, out) })
    };
    let (inputs, count) = ([input(0)?, input(1)?, input(2)?], operands.iter().flatten().count());
    if out.is_empty() {
        return Ok(());
    }
    lockstep(context.threads(), &inputs[..count], Sink::new::<F32, f32>(DType::F32)?, out, &|blocks, results| {
        formula.evaluate(&blocks.map(elements)[..count], elements_mut(results));
        Ok(())
    })
}

pub(in crate::optimize) const SMALL_FORMULA_INPUTS: usize = 8;

/// An input of [`SMALL_FORMULA`]: which operand it is in, where its first row starts, and the distance between rows.
pub(in crate::optimize) type Piece = [u32; 3];

const SMALL_PARAMS: &[Param] =
    &[OPERAND, OPERAND, OPERAND, OPERAND, OPERAND, OPERAND, OPERAND, OPERAND, tensor("pieces"), tensor("steps"), OUT];

/// For static tensors so small that a call costs as much as its work, as in a recurrent cell. It reads slices in place.
///
/// `pieces` holds the length of a row, and then each input's [`Piece`].
pub(in crate::optimize) static SMALL_FORMULA: Kernel =
    Kernel::new(&Schema::new("fused::formula.small_out", SMALL_PARAMS), run_small).with_check(check_small);

fn check_small(_: &mut Context<'_>, args: &mut [Value<'_, '_>]) -> Result<ScratchSize> {
    let [.., Value::Out(out)] = args else { return Err(glue::mismatch()) };
    out.prepare(DType::F32, &out.sizes()).map(|()| ScratchSize::NONE)
}

fn run_small(_: &mut Context<'_>, args: &mut [Value<'_, '_>]) -> Result<()> {
    let [operands @ .., Value::Tensor(pieces), Value::Tensor(steps), Value::Out(out)] = args else {
        return Err(glue::mismatch());
    };
    let (&len, pieces) =
        bytemuck::cast_slice::<f32, u32>(pieces.elements()).split_first().ok_or_else(glue::mismatch)?;
    let (pieces, mut inputs): (&[Piece], _) = (pieces.as_chunks().0, [&[][..]; SMALL_FORMULA_INPUTS]);
    for (row, out) in out.elements_mut::<f32>().chunks_mut(len as usize).enumerate() {
        for (input, piece) in inputs.iter_mut().zip(pieces) {
            let [operand, start, stride] = piece.map(|word| word as usize);
            let rest =
                glue::tensor(&operands[operand]).and_then(|operand| operand.elements().get(start + row * stride..));
            *input = rest.and_then(|rest| rest.get(..out.len())).ok_or_else(glue::mismatch)?;
        }
        Formula::new(steps.elements()).evaluate(&inputs[..pieces.len()], out);
    }
    Ok(())
}
