//! A product with a transposed weight, which reads the weight as the file has it.

use rushlight_runtime::internal::ops::matrix::{MatrixProduct, linear_out};
use rushlight_runtime::internal::patterns::ConstantProduct;
use rushlight_runtime::internal::{Graph, glue};
use rushlight_runtime::{
    Context, Device, Kernel, Param, ParamRole, ParamType, Result, Schema, ScratchSize, TensorMut, Value,
};

use crate::ops::matrix::{multiply, multiply_scratch};

const PARAMS: &[Param] = &[
    Param::new("input", ParamType::Tensor),
    Param::new("weight", ParamType::Tensor).any_dim_order(),
    Param::new("bias", ParamType::Tensor).any_dim_order().optional(),
    Param::new("out", ParamType::Tensor).with_role(ParamRole::Output),
];

pub static FUSED: Kernel =
    Kernel::new(&Schema::new("fused::linear.out", PARAMS), run).with_check(check).with_device(Device::Cuda);

pub fn fuse_transposes(graph: &mut Graph<'_>) -> Result<()> {
    for node in graph.nodes() {
        if let Some(ConstantProduct { input, weight: (weight, _), column_dim: 0, bias, out, .. }) =
            ConstantProduct::find(graph, node)
        {
            graph.replace(node, &FUSED, &[input, weight, bias, out])?;
        }
    }
    Ok(())
}

/// Does no `work` for an empty output.
fn with_plan<R: Default>(
    args: &mut [Value<'_, '_>],
    work: impl FnOnce(&MatrixProduct<'_>, &mut TensorMut<'_>) -> Result<R>,
) -> Result<R> {
    super::require_float32(args)?;
    let [Value::Tensor(input), Value::Tensor(weight), bias, Value::Out(out)] = args else {
        return Err(glue::mismatch());
    };
    let plan = linear_out(input, weight, glue::tensor(bias), out)?;
    if out.is_empty() { Ok(R::default()) } else { work(&plan, out) }
}

fn check(context: &mut Context<'_>, args: &mut [Value<'_, '_>]) -> Result<ScratchSize> {
    with_plan(args, |plan, _| Ok(multiply_scratch(context, plan)))
}

fn run(context: &mut Context<'_>, args: &mut [Value<'_, '_>]) -> Result<()> {
    with_plan(args, |plan, out| multiply::<0>(context, plan, out))
}
