//! `input * weight + bias`, with the weight packed.

use rushlight_runtime::internal::glue;
use rushlight_runtime::{Context, Kernel, Result, Schema, ScratchSize, Value};

use super::{OUT, tensor};
use crate::gemm::{Batch, Finish, Packed, Product, View};
use crate::simd::Grid;

const SCHEMA: Schema =
    Schema::new("fused::packed_product.out", &[tensor("input"), tensor("packed"), tensor("bias").optional(), OUT]);

/// The output brings its own number of columns, since padding hides that of the weight.
pub(in crate::optimize) static PACKED_PRODUCT: Kernel = Kernel::new(&SCHEMA, run).with_check(check);

fn check(_: &mut Context<'_>, args: &mut [Value<'_, '_>]) -> Result<ScratchSize> {
    let [Value::Tensor(input), Value::Tensor(packed), _, Value::Out(out)] = args else { return Err(glue::mismatch()) };
    let last = input.rank().saturating_sub(1);
    if Packed::<f32>::len(out.size(last), input.size(last)) != packed.numel() {
        return Err(glue::mismatch());
    }
    let shape = input.sizes().replaced(last, out.size(last));
    out.prepare(input.dtype(), &shape).map(|()| ScratchSize::NONE)
}

fn run(context: &mut Context<'_>, args: &mut [Value<'_, '_>]) -> Result<()> {
    let [Value::Tensor(input), Value::Tensor(packed), bias, Value::Out(out)] = args else {
        return Err(glue::mismatch());
    };
    let last = input.rank().saturating_sub(1);
    let (columns, depth) = (out.size(last), input.size(last));
    let (left, right) = (View { data: input.elements::<f32>(), down: depth, across: 1 }, Packed(packed.elements()));
    let start = glue::tensor(bias).map(|bias| View { data: bias.elements(), down: 0, across: 1 });
    let products = |_, compute: &mut dyn FnMut(&Product<'_, f32>)| {
        compute(&Product { left: &left, right: &right, start, finish: Finish::NONE })
    };
    let batch = Batch { count: 1, shape: [out.numel() / columns, columns, depth], products: &products };
    batch.multiply(context.threads(), context.scratch(), Grid::new(out.elements_mut(), columns));
    Ok(())
}
