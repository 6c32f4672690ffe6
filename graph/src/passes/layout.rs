//! Choosing each tensor's dim order.
//!
//! Convolutions write channels-last, and permutations and reshapes become views. Such orders flow on through every node
//! that is as quick on them, and a node that isn't gets a copy in the default order. So a tensor is transposed at most
//! as often as in the file, and between two convolutions not at all.

use alloc::collections::BTreeMap;
use alloc::vec;
use alloc::vec::Vec;

use rushlight_runtime::internal::Dims;
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{Meta, Result};

use super::{Context, convolution, fold, views};
use crate::ir::{Graph, NodeId, Op, ValueId, inverse_permutation};
use crate::memory::updated_in_place;

type DimOrder = Dims<u8>;

/// A slice is a view only if it starts at a multiple of this, which vector loads on a GPU need.
const VIEW_ALIGNMENT: usize = 16;

/// A convolution reads an image of fewer channels as it lies.
const FEW_CHANNELS: usize = 8;

pub fn run(graph: &mut Graph<'_>, context: &mut Context<'_>) -> Result<()> {
    let mut layout = Layout { graph, context, copies: BTreeMap::new() };
    for node in layout.graph.nodes() {
        if layout.graph.contains(node) {
            layout.lay_out(node)?;
        }
    }
    Ok(())
}

struct Layout<'a, 'p, 'c> {
    graph: &'a mut Graph<'p>,
    context: &'a mut Context<'c>,
    /// The copies made so far, by basic block, source and dim order.
    copies: BTreeMap<(u32, ValueId, Vec<u8>), ValueId>,
}

impl Layout<'_, '_, '_> {
    fn lay_out(&mut self, node: NodeId) -> Result<()> {
        let graph = &*self.graph;
        let metas = |value: Option<ValueId>| value.and_then(|value| graph.meta(value)).copied();
        let (first, result) = (metas(graph[node].inputs().next()), metas(graph[node].output()));
        let order = match (graph[node].op, first, result) {
            (Op::Copy | Op::Load(_) | Op::SymSize | Op::JumpFalse(_), ..) => return Ok(()),
            (Op::Store(variable), ..) => {
                let crate::ir::Type::Tensor(stored) = &graph.variables[variable.0].ty else { return Ok(()) };
                let order = order_of(&stored.meta);
                return self.convert_inputs(node, |_, _, meta| (meta.rank() == order.len()).then_some(order));
            }
            (Op::Permute | Op::Reshape, Some(input), Some(result)) => self.view(node, &input, &result),
            (Op::Slice, Some(input), Some(result)) => self.slice(node, &input, &result),
            (Op::FusedConvolution | Op::FusedMaxPool, _, Some(result)) => {
                let is_image = |position, meta: &Meta| match position {
                    convolution::INPUT => meta.size(1) >= FEW_CHANNELS,
                    _ => position == convolution::RESIDUAL,
                };
                self.convert_inputs(node, |position, _, meta| {
                    is_image(position, meta).then(|| channels_last(meta.rank()))
                })?;
                channels_last(result.rank())
            }
            (Op::QuantizedConvolution | Op::QuantizedAvgPool | Op::QuantizedMaxPool, _, Some(result)) => {
                self.convert_inputs(node, |position, _, meta| {
                    (position == convolution::INPUT).then(|| channels_last(meta.rank()))
                })?;
                channels_last(result.rank())
            }
            (Op::FusedLinear | Op::QuantizedLinear | Op::DynamicLinear, _, Some(result)) => {
                self.convert_inputs(node, |position, _, meta| {
                    (position != super::linear::WEIGHT).then(|| default(meta.rank()))
                })?;
                default(result.rank())
            }
            (Op::FusedAttention, _, Some(result)) => {
                self.convert_inputs(node, |_, _, meta| (!has_rows(meta)).then(|| default(meta.rank())))?;
                self.attention_order(node, &result)
            }
            (Op::FusedRmsNorm | Op::FusedRotary, _, Some(result)) => {
                self.convert_inputs(node, |_, _, meta| Some(default(meta.rank())))?;
                default(result.rank())
            }
            (Op::Sdpa, _, Some(result)) => {
                self.convert_inputs(node, |_, _, meta| (!has_rows(meta)).then(|| default(meta.rank())))?;
                default(result.rank())
            }
            (Op::Mm | Op::Addmm | Op::Bmm, _, Some(result)) => {
                self.convert_inputs(node, |_, _, meta| (!has_matrices(meta)).then(|| default(meta.rank())))?;
                default(result.rank())
            }
            (op, _, Some(result)) if op.is_elementwise() => self.elementwise(node, &result)?,
            (Op::AvgPool | Op::BatchNorm | Op::IndexSelect | Op::Resample, Some(input), _)
                if is_channels_last(&input) =>
            {
                channels_last(input.rank())
            }
            (Op::Mean, Some(input), Some(result)) if is_channels_last(&input) => default(result.rank()),
            (Op::Cat | Op::Pad, _, Some(result)) => {
                let mut parts = graph[node].inputs().filter_map(|input| graph.meta(input));
                let permuted = parts.find(|part| part.rank() == result.rank() && !part.is_contiguous());
                permuted.map_or(default(result.rank()), order_of)
            }
            (Op::Expand | Op::Select, _, Some(result)) => default(result.rank()),
            (Op::FullLike | Op::Split, ..) => return Ok(()),
            _ => return self.keep_rigid(node),
        };
        self.graph[node].output().map_or(Ok(()), |output| self.graph.set_dim_order(output, &order))
    }

    /// Gives a node its inputs in the default order, and leaves its results as the file has them.
    fn keep_rigid(&mut self, node: NodeId) -> Result<()> {
        let updates = updated_in_place(self.graph, node);
        let is_custom = self.graph[node].op == Op::Custom;
        let pinned: Vec<ValueId> =
            self.graph[node].inputs().filter(|&it| self.graph.made_by(it, Op::Copy).is_some()).collect();
        self.convert_inputs(node, |position, value, meta| {
            let is_target = !is_custom && updates.iter().any(|&(target, ..)| target == position);
            (!is_target && !pinned.contains(&value)).then(|| default(meta.rank()))
        })?;
        for (_, old, new) in updated_in_place(self.graph, node) {
            if let Some(order) = self.graph.meta(old).map(order_of) {
                self.graph.set_dim_order(new, &order)?;
            }
        }
        Ok(())
    }

    /// Makes a `Permute` or a `Reshape` a view, if some dim order describes its result where its input lies.
    fn view(&mut self, node: NodeId, input: &Meta, result: &Meta) -> DimOrder {
        let is_of_constant = self.graph[node].input(0).is_some_and(|input| self.graph.data(input).is_some());
        let Some(order) = view_order(self.graph, node, input).filter(|_| !is_of_constant) else {
            self.graph.set_op(node, self.graph[node].op);
            return default(result.rank());
        };
        self.graph.set_op(node, if self.graph[node].op == Op::Permute { Op::PermuteView } else { Op::View(0) });
        order
    }

    /// Makes a slice a view, if it is one run of its input's memory.
    fn slice(&mut self, node: NodeId, input: &Meta, result: &Meta) -> DimOrder {
        if let Some((dim, start)) = views::sliced(self.graph, node).filter(|_| !result.is_empty()) {
            let mut outer = input.dim_order().iter().map(|&outer| usize::from(outer)).take_while(|&outer| outer != dim);
            let offset = start * input.stride(dim) * input.dtype().size();
            if outer.all(|outer| input.size(outer) == 1) && offset.is_multiple_of(VIEW_ALIGNMENT) {
                let source = self.graph[node].arg(0).clone();
                self.graph.replace(node, Op::View(offset), vec![source]);
            }
        }
        if input.rank() == result.rank() { order_of(input) } else { default(result.rank()) }
    }

    /// The order in which the views that follow an attention leave its result contiguous.
    fn attention_order(&self, node: NodeId, result: &Meta) -> DimOrder {
        let ends_contiguous = |order: &DimOrder| {
            let mut meta = result.with_dim_order(order).ok()?;
            let mut value = self.graph[node].output()?;
            while let Some(user) =
                self.graph.sole_user(value).filter(|&it| matches!(self.graph[it].op, Op::Permute | Op::Reshape))
            {
                value = self.graph[user].output()?;
                meta = self.graph.meta(value)?.with_dim_order(&view_order(self.graph, user, &meta)?).ok()?;
            }
            meta.is_contiguous().then_some(())
        };
        let orders: &[&[u8]] = if result.rank() == 4 { &[&[0, 2, 1, 3], &[2, 0, 1, 3]] } else { &[&[1, 0, 2]] };
        let mut orders = orders.iter().map(|order| order.iter().copied().collect());
        orders.find(|order| ends_contiguous(order).is_some()).unwrap_or(default(result.rank()))
    }

    /// Operands that are as large as the result must lie as it does.
    fn elementwise(&mut self, node: NodeId, result: &Meta) -> Result<DimOrder> {
        let graph = &*self.graph;
        let is_full = |meta: &Meta| meta.shape() == result.shape();
        let computed = graph[node].inputs().filter(|&input| graph.data(input).is_none());
        let full: Vec<&Meta> = computed.filter_map(|input| graph.meta(input)).filter(|meta| is_full(meta)).collect();
        let feeds_convolution = || {
            let mut users = graph[node].outputs.iter().flat_map(|&output| graph.users(output));
            users.any(|user| matches!(graph[user].op, Op::FusedConvolution | Op::QuantizedConvolution))
        };
        let order = match full.first() {
            Some(first) if full.iter().all(|other| other.same_layout(first)) => order_of(first),
            _ if full.iter().any(|meta| is_channels_last(meta)) && feeds_convolution() => channels_last(result.rank()),
            _ => default(result.rank()),
        };
        self.convert_inputs(node, |_, _, meta| is_full(meta).then_some(order))?;
        Ok(order)
    }

    /// Gives a node each tensor in the order that `wanted` says for its position, its value and its metadata.
    fn convert_inputs(
        &mut self,
        node: NodeId,
        wanted: impl Fn(usize, ValueId, &Meta) -> Option<DimOrder>,
    ) -> Result<()> {
        let mut args = self.graph[node].args.clone();
        let mut outcome = Ok(());
        for (position, arg) in args.iter_mut().enumerate() {
            arg.map_values(&mut |value| {
                let Some(order) = self.graph.meta(value).and_then(|meta| wanted(position, value, meta)) else {
                    return value;
                };
                self.in_order(node, value, &order).unwrap_or_else(|error| {
                    outcome = Err(error);
                    value
                })
            });
        }
        if args != self.graph[node].args {
            self.graph.set_args(node, args);
        }
        outcome
    }

    fn in_order(&mut self, before: NodeId, value: ValueId, order: &[u8]) -> Result<ValueId> {
        let Some(mut result) = self.graph.tensor_type(value).cloned() else { return Ok(value) };
        let wanted = result.meta.with_dim_order(order)?;
        if wanted.same_layout(&result.meta) {
            return Ok(value);
        }
        let key = (self.graph[before].block, value, order.to_vec());
        if let Some(&copy) = self.copies.get(&key) {
            return Ok(copy);
        }
        result.meta = wanted;
        let copy = self.graph.insert(before, Op::Copy, vec![value.into()], result);
        self.graph.producer(copy).map_or(Ok(()), |node| fold::fold(self.graph, self.context, node))?;
        self.copies.insert(key, copy);
        Ok(copy)
    }
}

fn default(rank: usize) -> DimOrder {
    (0..rank as u8).collect()
}

fn channels_last(rank: usize) -> DimOrder {
    if rank < 3 { default(rank) } else { [0].into_iter().chain(2..rank as u8).chain([1]).collect() }
}

fn order_of(meta: &Meta) -> DimOrder {
    meta.dim_order().iter().copied().collect()
}

fn is_channels_last(meta: &Meta) -> bool {
    !meta.is_contiguous() && meta.with_dim_order(&channels_last(meta.rank())).is_ok_and(|image| image.same_layout(meta))
}

/// Whether the elements along the last dim are neighbours.
fn has_rows(meta: &Meta) -> bool {
    let last = meta.rank().saturating_sub(1);
    meta.size(last) == 1 || meta.stride(last) == 1
}

/// Whether the last two dims are the innermost, in either order.
fn has_matrices(meta: &Meta) -> bool {
    let mut transposed = default(meta.rank());
    transposed.last_chunk_mut::<2>().into_iter().for_each(|matrix| matrix.reverse());
    meta.is_contiguous() || meta.with_dim_order(&transposed).is_ok_and(|other| other.same_layout(meta))
}

/// The dim order of the result of a `Permute` or a `Reshape` that lies where `input` does.
fn view_order(graph: &Graph<'_>, node: NodeId, input: &Meta) -> Option<DimOrder> {
    let output = graph[node].output()?;
    if graph[node].op == Op::Permute {
        let places = inverse_permutation(&views::permuted(graph, output)?.1);
        return Some(input.dim_order().iter().map(|&dim| places[usize::from(dim)] as u8).collect());
    }
    if input.is_contiguous() {
        return Some(default(graph.meta(output)?.rank()));
    }
    graph.static_meta(graph[node].input(0)?).filter(|_| !graph[node].may_fail)?;
    reshaped_order(input, graph.static_meta(output)?.shape())
}

/// The dim order in which a tensor of `shape` holds the elements of `input` where they are, in the same logical order.
fn reshaped_order(input: &Meta, shape: &[usize]) -> Option<DimOrder> {
    // Runs of dims that are neighbours in memory too, from the last on: their elements, and their innermost stride.
    let mut runs = Vec::<(usize, usize)>::new();
    for dim in (0..input.rank()).rev().filter(|&dim| input.size(dim) != 1) {
        match runs.last_mut() {
            Some((len, stride)) if *len * *stride == input.stride(dim) => *len *= input.size(dim),
            _ => runs.push((input.size(dim), input.stride(dim))),
        }
    }
    // Each new dim must lie within one run.
    let mut runs = runs.into_iter();
    let (mut rest, mut stride) = (1, 1);
    let mut strides = vec![0; shape.len()];
    for (dim, &size) in shape.iter().enumerate().rev() {
        if rest == 1 && size != 1 {
            (rest, stride) = runs.next()?;
        }
        if !rest.is_multiple_of(size) {
            return None;
        }
        strides[dim] = stride;
        rest /= size;
        stride *= size;
    }
    let mut order = default(shape.len());
    order.sort_by_key(|&dim| core::cmp::Reverse(strides[usize::from(dim)]));
    Some(order)
}
