//! `softmax(query @ key * scale + mask) @ value`, as exporters spell it, as `fused::attention`.
//!
//! The kernel never holds all the scores, and reads its operands where they were made.

use alloc::vec;
use alloc::vec::Vec;

use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::internal::{Dims, Shape};
use rushlight_runtime::{DType, Result};

use super::{Context, each_node, views};
use crate::ir::pattern::{Match, Pattern, any, any_number, call, either, maybe, number, var};
use crate::ir::{Arg, Dim, Graph, NodeId, Op, TensorType, ValueId, wrap_dim};

/// How many copies are looked through for each operand. Exporters make fewer.
const MAX_COPIES: usize = 8;

pub fn run(graph: &mut Graph<'_>, context: &mut Context<'_>) -> Result<()> {
    let pattern = pattern();
    each_node(graph, |graph, node| {
        let found = pattern.find(graph, node).filter(|found| found.is_closed(graph) && is_attention(graph, found))?;
        fuse(graph, context, node, &found)
    });
    Ok(())
}

fn pattern() -> Pattern {
    let matmul = call(Op::Bmm, [var("query"), var("key")]).named("matmul");
    let scores = maybe(Op::Reshape, matmul).named("scores");
    let scaled =
        either([scores.clone() * any_number().named("factor"), scores.clone() / any_number().named("divisor"), scores]);
    let logits = either([scaled.clone() + var("mask"), scaled]).named("logits");
    let softmax = call(Op::Softmax, [logits.clone(), var("dim")]).named("softmax");

    // `scaled_dot_product_attention` gives zeros for a row that is wholly masked.
    let is_open = call(Op::LogicalNot, [call(Op::Eq, [var("logits"), number(f64::NEG_INFINITY)])]);
    let is_masked = call(Op::LogicalNot, [call(Op::Any, [is_open, var("safe_dim"), number(1.0)])]);
    let zeros = call(Op::FullLike, [var("softmax"), number(0.0)]);
    let safe_softmax = call(Op::Where, [is_masked, zeros, softmax.clone()]);

    // A model in half precision may take its softmax in float32.
    let widened = call(Op::Cast, [call(Op::Softmax, [call(Op::Cast, [logits]), var("dim")])]);
    let weights = either([safe_softmax, softmax, widened]);
    call(Op::Bmm, [maybe(Op::Reshape, maybe(Op::Expand, weights)).named("weights"), var("value"), any()])
}

/// Whether the sizes line up in every run. The reshapes must only regroup the batch, and the mask must not add to it.
fn is_attention(graph: &Graph<'_>, found: &Match<'_>) -> bool {
    let dims = |name| found.value(name).and_then(|value| graph.dims(value)).unwrap_or_default();
    let (matmul, scores) = (dims("matmul"), dims("scores"));
    let rank = scores.len();
    let is_last = |name| found.arg(name).int().is_some_and(|dim| wrap_dim(dim, rank) == rank.checked_sub(1));
    let cannot_fail =
        |name| found.value(name).and_then(|value| graph.producer(value)).is_some_and(|node| !graph[node].may_fail);
    let dtype = |name| found.value(name).and_then(|value| graph.dtype(value));
    (3..=4).contains(&rank)
        && dims("logits").len() == rank
        && matmul.last_chunk::<2>() == scores.last_chunk::<2>()
        && dims("weights") == matmul
        && cannot_fail("matmul")
        && cannot_fail("scores")
        && !graph[found.nodes[0]].may_fail
        && is_last("dim")
        && (*found.arg("safe_dim") == Arg::None || is_last("safe_dim"))
        && dtype("logits") == dtype("matmul")
        && (*found.arg("mask") == Arg::None || dtype("mask").is_some_and(DType::is_float))
}

fn fuse(graph: &mut Graph<'_>, context: &Context<'_>, node: NodeId, found: &Match<'_>) -> Option<()> {
    let scores = graph.tensor_type(found.value("scores")?)?.clone();
    let mut query = Operand::new(graph, node, found.value("query")?, &scores, Role::Query)?;
    let mut key = Operand::new(graph, node, found.value("key")?, &scores, Role::Key)?;
    let mut value = Operand::new(graph, node, found.value("value")?, &scores, Role::Value)?;
    let mut mask = found.value("mask").filter(|&mask| !is_zeros(graph, mask));

    // In half precision, exporters widen all the operands and narrow the result.
    let narrowing = narrowing(graph, node).filter(|&(_, dtype)| {
        let is_widened = |operand: &Operand| narrow_source(graph, operand.value, dtype).is_some();
        [&query, &key, &value].into_iter().all(is_widened) && mask.is_none_or(|mask| fits(graph, mask, dtype))
    });
    let dtype = narrowing.map_or(scores.meta.dtype(), |(_, dtype)| dtype);
    if narrowing.is_some() {
        for operand in [&mut query, &mut key, &mut value] {
            operand.value = narrow_source(graph, operand.value, dtype)?;
            operand.trace(graph, node);
        }
    }
    // Keys and values must have the same heads.
    if key.heads(graph) != value.heads(graph) {
        key = Operand { value: key.repeated.0, dims: key.repeated.1, scale: key.repeated.2, ..key };
        value = Operand { value: value.repeated.0, dims: value.repeated.1, ..value };
    }

    let number = |name| graph.number(found.arg(name)).unwrap_or(1.0);
    let scale = query.scale * key.scale * number("factor") / number("divisor");
    let has_dtype = [&query, &key, &value].iter().all(|operand| graph.dtype(operand.value) == Some(dtype));
    if !(scale as f32).is_normal() || !has_dtype || !context.target.fuses(Op::FusedAttention, dtype) {
        return None;
    }
    if let Some(wide) = mask.filter(|&mask| graph.dtype(mask) != Some(dtype)) {
        mask = Some(cast(graph, node, wide, dtype)?);
    }
    let output = graph[node].output()?;
    let result = with_batch(graph.tensor_type(output)?, &scores)?.cast(dtype).ok()?;
    let flat_sizes = views::sizes(graph, node, &graph.dims(output)?);
    let users: Vec<NodeId> = graph.users(output).collect();
    if flat_sizes.is_none() && users.iter().any(|&user| graph[user].op != Op::Reshape) {
        return None;
    }

    let mut args = Vec::new();
    for operand in [query, key, value] {
        args.push(views::permute(graph, node, operand.value, &operand.dims)?.into());
    }
    let is_safe = *found.arg("safe_dim") != Arg::None;
    args.extend([mask.into(), Arg::from_float(scale), Arg::from_bool(is_safe)]);
    let attended = graph.insert(node, Op::FusedAttention, args, result);
    graph.take_over_errors(graph.producer(attended)?, found.nodes.iter().copied());

    match (narrowing, flat_sizes) {
        (Some((cast, _)), flat_sizes) => {
            let reshape = graph.made_by(graph[cast].input(0)?, Op::Reshape);
            let sizes = reshape.map(|reshape| graph[reshape].arg(1).clone()).or(flat_sizes)?;
            graph.take_over_errors(cast, reshape);
            graph.replace(cast, Op::Reshape, vec![attended.into(), sizes]);
        }
        (None, Some(sizes)) => graph.replace(node, Op::Reshape, vec![attended.into(), sizes]),
        (None, None) => users.into_iter().for_each(|user| graph.set_arg(user, 0, attended.into())),
    }
    Some(())
}

/// The matrices of `flat`, in a batch of the shape that `scores` has.
fn with_batch(flat: &TensorType, scores: &TensorType) -> Option<TensorType> {
    let batch = scores.meta.rank() - 2;
    let bound: Shape = scores.meta.shape()[..batch].iter().chain(flat.meta.shape().get(1..)?).copied().collect();
    let dims: Dims<Dim> = scores.dims()[..batch].iter().chain(flat.dims().get(1..)?).copied().collect();
    TensorType::new(flat.meta.dtype(), &bound, &dims).ok()
}

/// Whether a mask is a constant that changes no score, and can't refuse a shape.
fn is_zeros(graph: &Graph<'_>, mask: ValueId) -> bool {
    let add = graph.users(mask).filter(|&user| graph[user].op == Op::Add);
    add.into_iter().all(|add| !graph[add].may_fail)
        && graph.constant(mask).is_some_and(|mask| mask.bytes().iter().all(|&byte| byte == 0))
}

/// The `Cast` to half precision that is all that reads the result of `bmm`, and its dtype.
fn narrowing(graph: &Graph<'_>, bmm: NodeId) -> Option<(NodeId, DType)> {
    let next =
        |node: NodeId| graph.sole_user(graph[node].output()?).filter(|&user| graph[user].block == graph[bmm].block);
    let user = next(bmm)?;
    let cast = if graph[user].op == Op::Reshape { next(user)? } else { user };
    let dtype = graph.dtype(graph[cast].output()?)?;
    (graph[cast].op == Op::Cast && matches!(dtype, DType::F16 | DType::BF16)).then_some((cast, dtype))
}

/// The tensor of `dtype` that `value` is a cast of.
fn narrow_source(graph: &Graph<'_>, value: ValueId, dtype: DType) -> Option<ValueId> {
    graph[graph.made_by(value, Op::Cast)?].input(0).filter(|&source| graph.dtype(source) == Some(dtype))
}

/// Whether `dtype` holds every element of a mask exactly.
fn fits(graph: &Graph<'_>, mask: ValueId, dtype: DType) -> bool {
    let narrowed = |element: f32| match dtype {
        DType::F16 => rushlight_runtime::f16::from_f32(element).to_f32(),
        _ => rushlight_runtime::bf16::from_f32(element).to_f32(),
    };
    let elements = graph.constant(mask).and_then(|mask| mask.data::<f32>().ok());
    graph.dtype(mask) == Some(dtype)
        || narrow_source(graph, mask, dtype).is_some()
        || elements.is_some_and(|elements| elements.iter().all(|&element| narrowed(element) == element))
}

fn cast(graph: &mut Graph<'_>, before: NodeId, value: ValueId, dtype: DType) -> Option<ValueId> {
    narrow_source(graph, value, dtype).or_else(|| {
        let result = graph.tensor_type(value)?.cast(dtype).ok()?;
        Some(graph.insert(before, Op::Cast, vec![value.into(), Arg::from_bool(false), Arg::None], result))
    })
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Query,
    Key,
    Value,
}

/// `scale` times `value`, with its dim `dims[i]` as dim `i`. Each of its heads may stand for several in a row.
#[derive(Clone, Copy)]
struct Operand {
    role: Role,
    value: ValueId,
    dims: Shape,
    scale: f64,
    /// The three fields above, as they were before a repetition of heads was looked through.
    repeated: (ValueId, Shape, f64),
}

impl Operand {
    /// `flat` is a factor of a `Bmm`.
    fn new(graph: &mut Graph<'_>, before: NodeId, flat: ValueId, scores: &TensorType, role: Role) -> Option<Self> {
        let batched = with_batch(graph.tensor_type(flat)?, scores)?;
        let value = views::reshape(graph, before, flat, &batched)?;
        let rank = batched.meta.rank();
        let mut dims: Shape = (0..rank).collect();
        if role == Role::Key {
            dims.swap(rank - 2, rank - 1);
        }
        let mut operand = Self { role, value, dims, scale: 1.0, repeated: (value, dims, 1.0) };
        operand.trace(graph, before);
        Some(operand)
    }

    fn heads(&self, graph: &Graph<'_>) -> Option<Dim> {
        Some(graph.dims(self.value)?[self.dims[self.dims.len() - 3]])
    }

    /// Goes back through the copies that made the value.
    fn trace(&mut self, graph: &mut Graph<'_>, before: NodeId) {
        let heads = graph.dims(self.repeated.0).map(|dims| dims[self.repeated.1[self.dims.len() - 3]]);
        for _ in 0..MAX_COPIES {
            if self.heads(graph) == heads {
                self.repeated = (self.value, self.dims, self.scale);
            }
            if let Some((source, earlier)) = views::permuted(graph, self.value) {
                self.value = source;
                self.dims = self.dims.iter().map(|&dim| earlier[dim]).collect();
            } else if let Some((source, factor)) = self.unscaled(graph) {
                self.value = source;
                self.scale *= factor;
            } else if let Some(source) = self.unrepeated(graph, before) {
                self.value = source;
            } else {
                break;
            }
        }
    }

    fn unscaled(&self, graph: &Graph<'_>) -> Option<(ValueId, f64)> {
        let node = &graph[graph.producer(self.value).filter(|_| self.role != Role::Value)?];
        let source = node.input(0).filter(|&source| graph.are_alike(source, self.value))?;
        let factor = match node.op {
            Op::Mul => graph.number(node.arg(1))?,
            Op::Div => graph.number(node.arg(1))?.recip(),
            _ => return None,
        };
        Some((source, factor))
    }

    /// Grouped queries share keys and values, which exporters expand along a new dim after the heads.
    fn unrepeated(&self, graph: &mut Graph<'_>, before: NodeId) -> Option<ValueId> {
        let head = self.dims[self.dims.len() - 3];
        let expanded = views::reshaped(graph, self.value).filter(|_| self.role != Role::Query)?;
        let expand = graph.made_by(expanded, Op::Expand).filter(|&node| !graph[node].may_fail)?;
        let source = graph[expand].input(0)?;
        let narrow = graph.tensor_type(source)?;
        let wide = graph.dims(expanded)?;
        let heads = wide.get(head)?.times(*wide.get(head + 1)?)?;
        let is_repetition = narrow.dims() == wide.replaced(head + 1, Dim::ONE)
            && graph.dims(self.value)? == wide.removed(head + 1).replaced(head, heads)
            && heads.as_fixed().is_some_and(|heads| heads > 0);
        if !is_repetition {
            return None;
        }
        let bound = narrow.meta.sizes().removed(head + 1);
        let shared = TensorType::new(narrow.meta.dtype(), &bound, &narrow.dims().removed(head + 1)).ok()?;
        views::reshape(graph, before, source, &shared)
    }
}
