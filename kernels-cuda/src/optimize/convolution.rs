//! A convolution that takes in the batch norm, residual add and clamp that follow it. Its weight stays as it is.

use rushlight_runtime::internal::ops::convolution::{Convolution, convolution_out};
use rushlight_runtime::internal::ops::require_same_shape;
use rushlight_runtime::internal::patterns::{Chain, ConstantConvolution};
use rushlight_runtime::internal::{Graph, glue};
use rushlight_runtime::{
    Context, Device, Kernel, Param, ParamRole, ParamType, Result, Schema, ScratchSize, Tensor, TensorMut, Value,
};

use crate::common::data::Data;
use crate::common::product::Finish;
use crate::launch::Call;
use crate::ops::convolution::{convolution_scratch, convolve};

const PARAMS: &[Param] = &[
    Param::new("input", ParamType::Tensor).any_dim_order(),
    Param::new("weight", ParamType::Tensor).any_dim_order(),
    Param::new("stride", ParamType::Ints),
    Param::new("padding", ParamType::Ints),
    Param::new("dilation", ParamType::Ints),
    Param::new("groups", ParamType::Int),
    // Each filter's scale, each filter's shift, and the two bounds.
    Param::new("finish", ParamType::Tensor),
    Param::new("residual", ParamType::Tensor).any_dim_order().optional(),
    Param::new("out", ParamType::Tensor).any_dim_order().with_role(ParamRole::Output),
];

pub static FUSED: Kernel =
    Kernel::new(&Schema::new("fused::convolution.out", PARAMS), run).with_check(check).with_device(Device::Cuda);

pub fn fuse_convolutions(graph: &mut Graph<'_>) -> Result<()> {
    graph.nodes().try_for_each(|node| fuse(graph, node).unwrap_or(Ok(())))
}

fn fuse(graph: &mut Graph<'_>, node: usize) -> Option<Result<()>> {
    let (found, filters) = ConstantConvolution::find(graph, node, |plan| Some(plan.out_shape[1]))?;
    let mut chain = Chain::new(graph, node, found.out);
    chain.take_over(graph, Chain::batch_norm);
    // The residual must lie as the output does.
    let order = |graph: &Graph<'_>, value| graph.meta(value).map(|meta| meta.strides());
    chain.take_over(graph, |chain, graph, node| {
        let [left, right, _, out] = graph.args(node)?;
        (order(graph, left) == order(graph, out) && order(graph, right) == order(graph, out))
            .then(|| chain.add(graph, node))?
    });
    chain.take_over(graph, |chain, graph, node| {
        let fits = chain.residual == graph.none() || order(graph, graph.first_output(node)?) == order(graph, chain.out);
        fits.then(|| chain.clamp(graph, node))?
    });
    if chain.last == node {
        return None;
    }
    let finish = graph.add_constant(2 * filters + 2, |numbers| {
        for filter in 0..filters {
            (numbers[filter], numbers[filters + filter]) = found.affine(&chain, filter);
        }
        numbers[2 * filters..].copy_from_slice(&chain.bounds);
        Ok(())
    });
    let [stride, padding, dilation, groups] = found.geometry;
    let args =
        |finish| [found.input, found.weight.0, stride, padding, dilation, groups, finish, chain.residual, chain.out];
    Some(finish.and_then(|finish| graph.replace(chain.last, &FUSED, &args(finish))))
}

fn with_plan<R>(
    args: &mut [Value<'_, '_>],
    work: impl FnOnce(&Convolution<'_>, &Tensor<'_>, Option<&Tensor<'_>>, &TensorMut<'_>) -> Result<R>,
) -> Result<R> {
    super::require_float32(args)?;
    let [
        Value::Tensor(input),
        Value::Tensor(weight),
        lists @ ..,
        Value::Int(groups),
        Value::Tensor(finish),
        residual,
        Value::Out(out),
    ] = args
    else {
        return Err(glue::mismatch());
    };
    let list = |at: usize| lists.get(at).and_then(glue::ints).unwrap_or_default();
    let plan = convolution_out(input, weight, None, list(0), list(1), list(2), false, &[], *groups, out)?;
    require_same_shape("finish", finish.shape(), &[2 * out.size(1) + 2])?;
    let residual = glue::tensor(residual);
    residual.map_or(Ok(()), |residual| require_same_shape("residual", residual.shape(), out.shape()))?;
    work(&plan, finish, residual, out)
}

fn check(context: &mut Context<'_>, args: &mut [Value<'_, '_>]) -> Result<ScratchSize> {
    with_plan(args, |plan, _, _, out| {
        Ok(if out.is_empty() { ScratchSize::NONE } else { convolution_scratch(context, plan) })
    })
}

fn run(context: &mut Context<'_>, args: &mut [Value<'_, '_>]) -> Result<()> {
    with_plan(args, |plan, finish, residual, out| {
        let (scale, filters) = (Data::of(finish), out.size(1));
        let finish = Finish {
            scale,
            addend: scale.skip(filters),
            addend_strides: [1, 0],
            residual: residual.map_or(Data::ABSENT, Data::of),
            bounds: scale.skip(2 * filters).address(),
            ..Finish::default()
        };
        if out.is_empty() { Ok(()) } else { convolve(&mut Call::new(context)?, plan, finish, out) }
    })
}
