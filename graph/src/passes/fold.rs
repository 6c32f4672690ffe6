//! Constant folding: running the nodes that read only constants, once, with the CPU's kernels.

use alloc::string::String;
use alloc::vec::Vec;
use alloc::{format, vec};

use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::internal::{Dims, relayout};
use rushlight_runtime::{Error, Kernel, Meta, ParamRole, Result, Tensor, TensorMut, Value};

use super::{Context, views};
use crate::Buffer;
use crate::ir::{Data, Graph, NodeId, Op, ValueId, inverse_permutation};

/// A result may be this many times as large as what it is computed from, as dequantized weights are.
const MAX_GROWTH: usize = 8;

/// A result that is larger still is folded only up to this size, which masks and tables of positions fit.
const SMALL_BYTES: usize = 1 << 20;

pub fn run(graph: &mut Graph<'_>, context: &mut Context<'_>) -> Result<()> {
    for node in graph.nodes() {
        if graph.contains(node) && !matches!(graph[node].op, Op::Custom | Op::Copy) && !repeats_a_weight(graph, node) {
            fold(graph, context, node)?;
        }
    }
    Ok(())
}

/// Makes a node's results constants and erases it, if that can be done and is worth its memory.
///
/// A node that fails is left to fail in a run.
pub fn fold(graph: &mut Graph<'_>, context: &mut Context<'_>, node: NodeId) -> Result<()> {
    if !graph[node].inputs().all(|input| graph.data(input).is_some()) {
        return Ok(());
    }
    let results = match reinterpret(graph, node) {
        Some(result) => vec![result],
        None if is_worth(graph, context, node) => evaluate(graph, context, node)?,
        None => vec![],
    };
    if !results.is_empty() {
        for (output, (meta, data)) in graph[node].outputs.clone().into_iter().zip(results) {
            graph.make_constant(output, meta, data);
        }
        graph.erase(node);
    }
    Ok(())
}

/// Whether a node expands a matrix for a batched matmul, which the linear pass does without.
fn repeats_a_weight(graph: &Graph<'_>, node: NodeId) -> bool {
    let user = |node: NodeId| graph.users(graph[node].output()?).next();
    let reader = user(node).and_then(|next| if graph[next].op == Op::Reshape { user(next) } else { Some(next) });
    graph[node].op == Op::Expand && reader.is_some_and(|reader| graph[reader].op == Op::Bmm)
}

/// The result of a node that only describes its input's bytes in another way.
fn reinterpret<'p>(graph: &Graph<'p>, id: NodeId) -> Option<(Meta, Data<'p>)> {
    let node = Some(&graph[id]).filter(|node| !node.may_fail)?;
    let input = graph.constant(node.input(0)?)?;
    let output = graph.static_meta(node.output()?)?;
    let data = graph.data(node.input(0)?)?;
    let plain = Meta::new(output.dtype(), output.shape()).ok()?;
    match node.op {
        Op::Reshape if input.is_contiguous() => Some((plain, data.clone())),
        Op::Permute => {
            let places = inverse_permutation(&views::permuted(graph, node.output()?)?.1);
            let order: Dims<u8> = input.dim_order().iter().map(|&dim| places[usize::from(dim)] as u8).collect();
            let permuted = plain.with_dim_order(&order).ok()?;
            Some((if permuted.is_contiguous() { plain } else { permuted }, data.clone()))
        }
        _ => None,
    }
}

fn is_worth(graph: &Graph<'_>, context: &Context<'_>, node: NodeId) -> bool {
    let bytes = |value| graph.static_meta(value).map(Meta::nbytes);
    let sum = |sum: usize, value| Some(sum.saturating_add(bytes(value)?));
    let read = graph[node].inputs().try_fold(0, sum);
    let written = graph[node].outputs.iter().copied().try_fold(0, sum);
    read.zip(written).is_some_and(|(read, written)| {
        written <= read.saturating_mul(MAX_GROWTH).max(SMALL_BYTES) && context.constants.has_room_for(written)
    })
}

/// Says what a node computes, and from what. Values that hold the same constant read alike.
pub fn recipe(graph: &Graph<'_>, node: NodeId) -> String {
    let mut recipe = String::from(graph[node].name);
    for arg in &graph[node].args {
        let mut anonymous = arg.clone();
        anonymous.map_values(&mut |value| match graph.data(value) {
            Some(_) => {
                recipe += &graph.recipe(value);
                ValueId::ANONYMOUS
            }
            None => value,
        });
        recipe += &format!(" {anonymous:?};");
    }
    recipe
}

/// The node's results, or none if its kernel fails or is random.
fn evaluate<'p>(graph: &Graph<'p>, context: &mut Context<'_>, node: NodeId) -> Result<Vec<(Meta, Data<'p>)>> {
    let Some(schema) = graph.schema(node) else { return Ok(Vec::new()) };
    let takes_any_order = |role| {
        schema.params().iter().all(|param| param.role() != role || !is_tensor(param) || param.takes_any_dim_order())
    };
    let mut metas = Vec::new();
    for meta in graph[node].outputs.iter().filter_map(|&output| graph.meta(output)) {
        metas.push(if takes_any_order(ParamRole::Output) { *meta } else { Meta::new(meta.dtype(), meta.shape())? });
    }
    let recipe = recipe(graph, node);
    let recipes: Vec<String> =
        metas.iter().enumerate().map(|(index, meta)| format!("{recipe} {index} {meta}")).collect();
    if let Some(known) = recipes.iter().map(|recipe| context.constants.find(recipe)).collect::<Option<Vec<_>>>() {
        return Ok(metas.into_iter().zip(known).collect());
    }

    // An operator that no pass knows may read its input's memory as it lies.
    let keeps_orders = takes_any_order(ParamRole::Input) && graph[node].op != Op::Other;
    let inputs = graph[node].inputs().filter_map(|input| Some((input, graph.constant(input)?)));
    let mut copies = Vec::new();
    for (input, tensor) in inputs.filter(|(_, tensor)| !keeps_orders && !tensor.is_contiguous()) {
        let plain = Meta::new(tensor.dtype(), tensor.shape())?;
        let mut copy = Buffer::zeroed(plain.nbytes())?;
        relayout(&tensor, tensor.bytes(), plain.dim_order(), copy.bytes_mut());
        copies.push((input, plain, copy));
    }
    let tensor = |value| match copies.iter().find(|(input, ..)| *input == value) {
        Some((_, meta, copy)) => Tensor::from_bytes(*meta, copy.bytes()).ok(),
        None => graph.constant(value),
    };

    let mut buffers = metas.iter().map(|meta| context.constants.allocate(meta.nbytes())).collect::<Result<Vec<_>>>()?;
    let outs = metas.iter().zip(&mut buffers).map(|(meta, buffer)| TensorMut::from_bytes(*meta, buffer.bytes_mut()));
    let mut outs = outs.collect::<Result<Vec<_>>>()?;
    let run = |args: &mut [Value<'_, '_>]| call(graph.registry().resolve(schema.name(), args)?, args);
    if graph.with_boxed(node, &tensor, &mut outs, run).is_none_or(|outcome| outcome.is_err()) {
        return Ok(Vec::new());
    }

    graph[node].inputs().filter_map(|input| graph.data(input)).for_each(|data| context.constants.release(data));
    let results = recipes.into_iter().zip(buffers).map(|(recipe, buffer)| {
        let len = buffer.bytes().len();
        context.constants.remember(recipe, buffer.into(), 0..len)
    });
    Ok(metas.into_iter().zip(results).collect())
}

fn is_tensor(param: &rushlight_runtime::Param) -> bool {
    use rushlight_runtime::ParamType::{OptionalTensors, Tensor, Tensors};
    matches!(param.kind(), Tensor | Tensors | OptionalTensors)
}

fn call(kernel: &Kernel, args: &mut [Value<'_, '_>]) -> Result<()> {
    let need = kernel.requirements(&mut rushlight_runtime::Context::new(), args)?.scratch();
    let mut scratch = Buffer::zeroed(need.preferred())?;
    let mut context = rushlight_runtime::Context::new().with_scratch(scratch.bytes_mut());
    kernel.call(&mut context, args)?;
    let (_, drawn) = context.draw(0);
    if drawn == 0 { Ok(()) } else { Err(Error::invalid("", "gives other numbers in every run")) }
}
