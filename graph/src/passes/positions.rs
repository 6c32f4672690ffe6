//! Keeping a language model's position in a tensor, for a target where reading a number back means waiting.
//!
//! Exporters read the position with `item()`, and then slice tables, write the cache and attend by that number. This
//! does the same by a tensor of slots, so the calls are alike at every position. One outside the cache is an error.

use alloc::collections::BTreeMap;
use alloc::vec;
use alloc::vec::Vec;

use rushlight_runtime::{DType, Meta, Result, Scalar};

use super::{Context, simplify, views};
use crate::ir::{Arg, Dim, Graph, NodeId, Op, TensorType, Type, ValueId, params, wrap_dim};

const ITEM: &str = "aten::_local_scalar_dense";
const SCALAR_TENSOR: &str = "aten::scalar_tensor.out";
const UPDATE_CACHE: &str = "llama::update_cache.out";
const SDPA: &str = "llama::custom_sdpa.out";
const QUANTIZED_SDPA: &str = "llama::custom_quantized_sdpa.out";

/// The positions of these arguments in both kinds of attention. Only the quantized kind has the last.
const START: usize = 3;
const MASK: usize = 4;
const IS_CAUSAL: usize = 6;
const IS_HEAD_MAJOR: usize = 14;

pub fn run(graph: &mut Graph<'_>, context: &mut Context<'_>) -> Result<()> {
    let attends = |node: NodeId| matches!(graph[node].name, SDPA | QUANTIZED_SDPA);
    if !context.target.waits_for_numbers() || !graph.nodes().into_iter().any(attends) {
        return Ok(());
    }
    let mut rewriter = Rewriter::default();
    simplify::replace_with_equals(graph, |graph, node| match graph[node].name {
        _ if graph[node].op == Op::Custom => None,
        _ if graph[node].op == Op::Slice => rewriter.slice(graph, node),
        SCALAR_TENSOR => cast(graph, node),
        UPDATE_CACHE => rewriter.update_cache(graph, node),
        SDPA | QUANTIZED_SDPA => rewriter.attend(graph, node).and(None),
        _ => None,
    });

    // The ends of slices go first, and then the positions.
    for node in graph.nodes().into_iter().rev() {
        let Some(number) = graph[node].output().filter(|&number| !graph.is_used(number)) else { continue };
        let is_end = graph[node].op == Op::SymAdd && position(graph, graph[node].arg(0)).is_some();
        if is_end || position(graph, &number.into()).is_some() {
            graph.erase(node);
        }
    }
    Ok(())
}

/// The 0-d int64 tensor that a number was read from.
fn position(graph: &Graph<'_>, number: &Arg<'_>) -> Option<ValueId> {
    let item = &graph[graph.made_by(number.value()?, Op::Other)?];
    let tensor = item.input(0).filter(|_| item.name == ITEM)?;
    graph.meta(tensor).is_some_and(|meta| meta.rank() == 0 && meta.dtype() == DType::I64).then_some(tensor)
}

fn cast(graph: &mut Graph<'_>, node: NodeId) -> Option<Vec<ValueId>> {
    let first = position(graph, graph[node].arg(0))?;
    let result = graph.tensor_type(graph[node].output()?)?.clone();
    Some(vec![graph.insert(node, Op::Cast, vec![first.into(), Arg::from_bool(false), Arg::None], result)])
}

fn call<'p>(
    graph: &mut Graph<'p>,
    before: NodeId,
    name: &'static str,
    args: Vec<Arg<'p>>,
    result: TensorType,
) -> ValueId {
    let node = graph.insert_call(before, Op::from_name(name), name, args, vec![result.into()]);
    graph[node].outputs[0]
}

fn arange<'p>(graph: &mut Graph<'p>, before: NodeId, end: Arg<'p>, result: TensorType) -> ValueId {
    call(graph, before, "aten::arange.start_out", vec![Arg::from_int(0), end, Arg::from_int(1)], result)
}

/// How many tokens a call has.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Count {
    size: Dim,
    bound: usize,
}

impl Count {
    /// The size of `tensor` along `dim`, which is computed before `node` unless a run has it by then.
    fn along(graph: &mut Graph<'_>, node: NodeId, tensor: ValueId, dim: usize) -> Option<(Self, Arg<'static>)> {
        let count = Self { size: *graph.dims(tensor)?.get(dim)?, bound: graph.meta(tensor)?.size(dim) };
        if let Some(size) = count.size.as_fixed() {
            return Some((count, Arg::from_int(size as i64)));
        }
        let number = graph.computed_size(count.size, node).unwrap_or_else(|| {
            let args = vec![tensor.into(), Arg::from_int(dim as i64)];
            let result = Type::Scalar { example: Scalar::Int(count.bound as i64), size: None };
            let size = graph.insert_call(node, Op::SymSize, Op::SymSize.name(), args, vec![result]);
            graph[size].outputs[0]
        });
        Some((count, number.into()))
    }
}

/// What has been made so far, by basic block and position, for the layers to share.
#[derive(Default)]
struct Rewriter {
    slots: BTreeMap<(u32, ValueId, Count), ValueId>,
    /// By the slots and the cache's capacity.
    masks: BTreeMap<(ValueId, usize), ValueId>,
}

impl Rewriter {
    /// `first + arange(count)`
    fn slots<'p>(
        &mut self,
        graph: &mut Graph<'p>,
        before: NodeId,
        first: ValueId,
        (count, number): (Count, Arg<'p>),
    ) -> Option<ValueId> {
        let result = TensorType::new(DType::I64, &[count.bound], &[count.size]).ok()?;
        Some(*self.slots.entry((graph[before].block, first, count)).or_insert_with(|| {
            let offsets = arange(graph, before, number, result.clone());
            graph.insert(before, Op::Add, vec![offsets.into(), first.into(), Arg::from_int(1)], result)
        }))
    }

    /// `table[position : position + count]`, of a constant.
    fn slice(&mut self, graph: &mut Graph<'_>, node: NodeId) -> Option<Vec<ValueId>> {
        let slice = &graph[node];
        let table = slice.input(0)?;
        let first = position(graph, slice.arg(params::slice::START))?;
        let end = &graph[graph.made_by(slice.input(params::slice::END)?, Op::SymAdd)?];
        if graph.data(table).is_none()
            || end.arg(0) != slice.arg(params::slice::START)
            || !slice.arg(params::slice::STEP).is(1.0)
        {
            return None;
        }
        let size = match end.input(1).map(|number| &graph[number]) {
            Some(Type::Scalar { size, .. }) => (*size)?,
            _ => Dim::fixed(end.arg(1).int()?.try_into().ok()?),
        };
        let number = end.arg(1).clone();
        let result = graph.tensor_type(slice.output()?)?.clone();
        let dim = wrap_dim(slice.arg(params::slice::DIM).int()?, result.meta.rank())?;
        let count = Count { size, bound: size.as_fixed().unwrap_or(result.meta.size(dim)) };
        let slots = self.slots(graph, node, first, (count, number))?;
        let args = vec![table.into(), Arg::from_int(dim as i64), slots.into()];
        Some(vec![call(graph, node, "aten::index_select.out", args, result)])
    }

    fn update_cache(&mut self, graph: &mut Graph<'_>, node: NodeId) -> Option<Vec<ValueId>> {
        let (value, cache) = (graph[node].input(0)?, graph[node].input(1)?);
        let first = position(graph, graph[node].arg(2))?;
        let &[1, _, _, _] = graph.static_meta(cache)?.shape() else { return None };
        let (count, number) = Count::along(graph, node, value, 1)?;
        let slots = self.slots(graph, node, first, (count, number))?;
        let row = TensorType::new(DType::I64, &[1, count.bound], &[Dim::ONE, count.size]).ok()?;
        let args = vec![value.into(), cache.into(), Arg::from_int(0), views::reshape(graph, node, slots, &row)?.into()];
        let results = graph[node].outputs.iter().map(|&output| graph[output].clone()).collect();
        let update = graph.insert_call(node, Op::Other, "llama::update_cache_with_indices.out", args, results);
        Some(graph[update].outputs.clone())
    }

    /// Gives causal attention a mask in place of its position. With a mask, the position means nothing.
    fn attend(&mut self, graph: &mut Graph<'_>, node: NodeId) -> Option<()> {
        let first = position(graph, graph[node].arg(START))?;
        let mut args = graph[node].args.clone();
        if args[MASK] == Arg::None {
            args[IS_CAUSAL].is(1.0).then_some(())?;
            let token_dim = if graph[node].arg(IS_HEAD_MAJOR).is(1.0) { 2 } else { 1 };
            let capacity = *graph.static_meta(args[1].value()?)?.shape().get(token_dim)?;
            let (count, number) = Count::along(graph, node, args[0].value()?, token_dim)?;
            let slots = self.slots(graph, node, first, (count, number))?;
            args[MASK] = self.causal_mask(graph, node, slots, count, capacity)?.into();
            args[IS_CAUSAL] = Arg::from_bool(false);
        }
        args[START] = Arg::from_int(0);
        graph.set_args(node, args);
        Some(())
    }

    fn causal_mask(
        &mut self,
        graph: &mut Graph<'_>,
        before: NodeId,
        slots: ValueId,
        count: Count,
        capacity: usize,
    ) -> Option<ValueId> {
        if let Some(&mask) = self.masks.get(&(slots, capacity)) {
            return Some(mask);
        }
        let rows = |dtype, len| TensorType::new(dtype, &[count.bound, len], &[count.size, Dim::fixed(len)]).ok();
        let column = views::reshape(graph, before, slots, &rows(DType::I64, 1)?)?;
        let all = TensorType::fixed(Meta::new(DType::I64, &[capacity]).ok()?);
        let all = arange(graph, before, Arg::from_int(capacity as i64), all);
        let is_seen =
            call(graph, before, "aten::le.Tensor_out", vec![all.into(), column.into()], rows(DType::Bool, capacity)?);
        // The logarithms of true and false are 0 and minus infinity.
        let mask = call(graph, before, "aten::log.out", vec![is_seen.into()], rows(DType::F32, capacity)?);
        self.masks.insert((slots, capacity), mask);
        Some(mask)
    }
}
