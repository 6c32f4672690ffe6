//! What the operands of a quantized layer are made from: activations, weights and biases.

use alloc::string::String;
use alloc::vec::Vec;
use alloc::{format, vec};

use rushlight_runtime::internal::ops::fused::MAX_TERMS;
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{DType, Meta};

use super::super::{Context, fold, views};
use crate::ir::pattern::{call, either, number, var};
use crate::ir::{Graph, NodeId, Op, ValueId, params, wrap_dim};

/// How many nodes may lie between a constant and the file's data: a permutation, a quantization and its reverse, a cast.
const MAX_DEPTH: usize = 4;

/// How int8 stands for float32, in a `Quantize` or a `Dequantize`.
#[derive(Clone, Copy, PartialEq)]
pub struct Quantization {
    pub scale: f64,
    pub zero_point: i64,
}

impl Quantization {
    pub fn of(graph: &Graph<'_>, node: NodeId) -> Option<Self> {
        let node = Some(&graph[node]).filter(|node| !node.may_fail)?;
        let dtypes = [graph.dtype(node.input(0)?)?, graph.dtype(node.output()?)?];
        let is_int8 = match node.op {
            Op::Quantize => dtypes == [DType::F32, DType::I8],
            Op::Dequantize => dtypes == [DType::I8, DType::F32],
            _ => false,
        };
        let scale = node.arg(params::quantize::SCALE).scalar()?.to_f64();
        let zero_point = node.arg(params::quantize::ZERO_POINT).int().filter(|&point| i8::try_from(point).is_ok())?;
        (is_int8 && scale > 0.0 && is_modest(scale)).then_some(Self { scale, zero_point })
    }

    /// The int8 tensor that `floats` is dequantized from.
    pub fn behind(graph: &Graph<'_>, floats: ValueId) -> Option<(ValueId, Self)> {
        let node = graph.made_by(floats, Op::Dequantize)?;
        Some((graph[node].input(0)?, Self::of(graph, node)?))
    }
}

/// Whether a scale is so far from float32's limits that no sum of products overflows, in whichever order it is scaled.
fn is_modest(scale: f64) -> bool {
    scale.abs() < 1e12 && (scale == 0.0 || scale.abs() > 1e-18)
}

/// The least and the greatest result of a `Quantize`.
pub fn bounds(graph: &Graph<'_>, quantize: NodeId) -> Option<[i64; 2]> {
    Some([
        graph[quantize].arg(params::quantize::QUANT_MIN).int()?,
        graph[quantize].arg(params::quantize::QUANT_MAX).int()?,
    ])
}

/// `input @ weight.T + bias`, or `input @ weight + bias` if `is_transposed`.
pub struct Matmul {
    pub input: ValueId,
    pub weight: ValueId,
    pub is_transposed: bool,
    pub bias: Option<ValueId>,
}

impl Matmul {
    pub fn of(graph: &Graph<'_>, node: NodeId) -> Option<Self> {
        if !matches!(graph[node].op, Op::Linear | Op::Mm | Op::Addmm) {
            return None;
        }
        let pattern = either([
            call(Op::Linear, [var("input"), var("weight"), var("bias")]),
            call(Op::Mm, [var("input"), var("weight")]),
            call(Op::Addmm, [var("bias"), var("input"), var("weight"), number(1.0), number(1.0)]),
        ]);
        let found = pattern.find(graph, node)?;
        let (input, weight) = (found.value("input")?, found.value("weight")?);
        let bias = found.value("bias");
        let is_transposed = graph[node].op != Op::Linear;
        Some(match views::permuted(graph, weight).filter(|(_, dims)| **dims == [1, 0]) {
            Some((weight, _)) => Self { input, weight, is_transposed: !is_transposed, bias },
            None => Self { input, weight, is_transposed, bias },
        })
    }
}

/// An int8 constant with its filters in dim 0, and a scale for each of those.
pub struct Weight {
    pub values: ValueId,
    pub meta: Meta,
    pub scales: Vec<f64>,
    /// Tells these scales from others.
    pub recipe: String,
}

impl Weight {
    /// What `floats` is dequantized from, if that has no zero point. `is_transposed` says that it is a `[K, N]` matrix.
    pub fn behind(
        graph: &mut Graph<'_>,
        context: &mut Context<'_>,
        floats: ValueId,
        is_transposed: bool,
    ) -> Option<Self> {
        let node = graph
            .producer(floats)
            .filter(|&node| matches!(graph[node].op, Op::Dequantize | Op::DequantizePerChannel))?;
        let stored = graph[node].input(0).filter(|&stored| graph.dtype(stored) == Some(DType::I8))?;
        let meta = *graph.static_meta(stored).filter(|meta| meta.rank() >= 2 && !meta.is_empty())?;
        let filters = meta.size(is_transposed.into());
        let terms = meta.numel() / filters;
        (graph.dtype(floats)? == DType::F32 && terms <= MAX_TERMS).then_some(())?;

        let (scales, recipe) = if graph[node].op == Op::Dequantize {
            let scale = Quantization::of(graph, node).filter(|it| it.zero_point == 0)?.scale;
            (vec![scale; filters], format!("{filters} of {scale:?}"))
        } else {
            let axis = wrap_dim(graph[node].arg(params::dequantize_per_channel::AXIS).int()?, meta.rank())?;
            (axis == usize::from(is_transposed)).then_some(())?;
            if let Some(zero_points) = graph[node].input(params::dequantize_per_channel::ZERO_POINTS) {
                numbers(graph, context, zero_points)?.iter().all(|&point| point == 0.0).then_some(())?;
            }
            let scales = graph[node].input(params::dequantize_per_channel::SCALES)?;
            (numbers(graph, context, scales)?, graph.recipe(scales))
        };
        (scales.len() == filters && scales.iter().copied().all(is_modest)).then_some(())?;

        let mut values = constant(graph, context, stored, MAX_DEPTH)?;
        if is_transposed {
            let order = if graph.meta(values)?.is_contiguous() { [1, 0] } else { [0, 1] };
            let transposed = Meta::new(DType::I8, &[filters, terms]).ok()?.with_dim_order(&order).ok()?;
            values = graph.add_constant(transposed, graph.data(values)?.clone());
        }
        Some(Self { values, meta: *graph.meta(values)?, scales, recipe })
    }
}

/// `value`, folded to a constant if it depends on no input.
pub fn constant(graph: &mut Graph<'_>, context: &mut Context<'_>, value: ValueId, depth: usize) -> Option<ValueId> {
    if let Some(node) = graph.producer(value) {
        let inputs: Vec<ValueId> = graph[node].inputs().collect();
        for input in inputs {
            constant(graph, context, input, depth.checked_sub(1)?)?;
        }
        // If memory is short, the pass that folds the rest says so.
        fold::fold(graph, context, node).ok()?;
    }
    graph.data(value).map(|_| value)
}

/// The elements of a constant that is a list, or one row.
pub fn numbers(graph: &mut Graph<'_>, context: &mut Context<'_>, value: ValueId) -> Option<Vec<f64>> {
    let value = constant(graph, context, value, MAX_DEPTH)?;
    let list = graph.constant(value).filter(|list| list.shape().last() == Some(&list.numel()) || list.rank() == 0)?;
    Some(match list.dtype() {
        DType::F32 => list.elements::<f32>().iter().map(|&number| number.into()).collect(),
        DType::F64 => list.elements::<f64>().to_vec(),
        DType::I8 => list.elements::<i8>().iter().map(|&number| number.into()).collect(),
        DType::I32 => list.elements::<i32>().iter().map(|&number| number.into()).collect(),
        DType::I64 => list.elements::<i64>().iter().map(|&number| number as f64).collect(),
        _ => return None,
    })
}

/// A float32 constant, if all of `numbers` are finite there.
pub fn floats(
    graph: &mut Graph<'_>,
    context: &mut Context<'_>,
    recipe: String,
    shape: &[usize],
    numbers: &[f64],
) -> Option<ValueId> {
    let meta = Meta::new(DType::F32, shape).ok().filter(|meta| meta.numel() == numbers.len())?;
    numbers.iter().all(|&number| (number as f32).is_finite()).then_some(())?;
    let data = context.constants.compute(recipe, meta.nbytes(), |bytes| {
        let targets = bytes.as_chunks_mut().0.iter_mut();
        targets.zip(numbers).for_each(|(target, &number)| *target = (number as f32).to_ne_bytes());
        Ok(())
    });
    Some(graph.add_constant(meta, data.ok()?))
}
