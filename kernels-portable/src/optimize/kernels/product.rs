//! `formula(input * weight + bias + term)`, with the weight packed.

use rushlight_runtime::internal::glue;
use rushlight_runtime::{Context, Kernel, Result, Schema, ScratchSize, Value};

use super::formula::Formula;
use super::{OUT, tensor};
use crate::gemm::{Batch, Finish, Packed, Product, View};
use crate::simd::Grid;

/// `bias` is a row, and `term` is a row or has as many elements as the output.
const SCHEMA: Schema = Schema::new(
    "fused::packed_product.out",
    &[
        tensor("input"),
        tensor("packed"),
        tensor("bias").optional(),
        tensor("term").optional(),
        tensor("steps").optional(),
        OUT,
    ],
);

/// The output brings its own number of columns, since padding hides that of the weight.
pub(in crate::optimize) static PACKED_PRODUCT: Kernel = Kernel::new(&SCHEMA, run).with_check(check);

fn check(_: &mut Context<'_>, args: &mut [Value<'_, '_>]) -> Result<ScratchSize> {
    let [Value::Tensor(input), Value::Tensor(packed), .., Value::Out(out)] = args else { return Err(glue::mismatch()) };
    let last = input.rank().saturating_sub(1);
    if Packed::<f32>::len(out.size(last), input.size(last)) != packed.numel() {
        return Err(glue::mismatch());
    }
    let shape = input.sizes().replaced(last, out.size(last));
    out.prepare(input.dtype(), &shape).map(|()| ScratchSize::NONE)
}

fn run(context: &mut Context<'_>, args: &mut [Value<'_, '_>]) -> Result<()> {
    let [Value::Tensor(input), Value::Tensor(packed), bias, term, steps, Value::Out(out)] = args else {
        return Err(glue::mismatch());
    };
    let last = input.rank().saturating_sub(1);
    let (columns, depth) = (out.size(last), input.size(last));
    let (left, right) = (View { data: input.elements::<f32>(), down: depth, across: 1 }, Packed(packed.elements()));
    let [start, residual] = [bias, term].map(|rows| {
        let data = glue::tensor(rows)?.elements();
        Some(View { data, down: if data.len() == columns { 0 } else { columns }, across: 1 })
    });
    Formula::in_place(glue::tensor(steps), |then| {
        let products = |_, compute: &mut dyn FnMut(&Product<'_, f32>)| {
            compute(&Product { left: &left, right: &right, start, finish: Finish { residual, bounds: None, then } })
        };
        let batch = Batch { count: 1, shape: [out.numel() / columns, columns, depth], products: &products };
        batch.multiply(context.threads(), context.scratch(), Grid::new(out.elements_mut(), columns));
    });
    Ok(())
}
