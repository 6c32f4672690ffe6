//! A linear layer whose input is quantized by its own range in each run, as `fused::dynamic_linear`.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use alloc::{format, vec};

use rushlight_runtime::DType;
use rushlight_runtime::internal::ops::fused::MAX_TERMS;
use rushlight_runtime::internal::prelude::*;

use super::super::{Context, each_node, views};
use super::operands::{Matmul, Weight, floats, numbers};
use crate::ir::pattern::{call, either, maybe, var};
use crate::ir::{Arg, Dim, Graph, NodeId, Op, TensorType, ValueId, params};

/// The position of `residual` in `fused::dynamic_linear`.
pub const RESIDUAL: usize = 7;

/// A group of 4-bit weights is a multiple of this in XNNPACK, and so in the kernels.
const GROUP_UNIT: usize = 32;

pub fn fuse_all(graph: &mut Graph<'_>, context: &mut Context<'_>) {
    // The `QuantizeRows` made so far. Layers that share an input share one, though the file may have one for each.
    let mut quantized = BTreeMap::new();
    each_node(graph, |graph, node| {
        let matmul = Matmul::of(graph, node)?;
        let mut rounded = Rounded::behind(graph, matmul.input)?;
        let (weight, scales, [n, k]) = weight(graph, context, &matmul)?;
        if let Some(reshape) = graph.made_by(matmul.input, Op::Reshape)
            && (graph[reshape].may_fail || graph.dims(rounded.floats)?.last() != Some(&Dim::fixed(k)))
        {
            rounded.reshape_first(graph, reshape)?;
        }
        let rows = graph.tensor_type(rounded.floats)?.clone();
        let bias = match matmul.bias {
            Some(bias) => {
                let list = numbers(graph, context, bias)?;
                Some(floats(graph, context, graph.recipe(bias), &[n], &list)?)
            }
            None => None,
        };
        let result = graph.tensor_type(graph[node].output()?)?.clone();
        let sizes = views::sizes(graph, node, &result.dims());
        let sums =
            with_last_dim(&rows, DType::F32, n).filter(|sums| sums.dims() == result.dims() || sizes.is_some())?;

        let key = (graph[node].block, rounded.floats, format!("{:?}", rounded.settings));
        let types = vec![rows.cast(DType::I8).ok()?.into(), with_last_dim(&rows, DType::F32, 2)?.into()];
        let quantize = *quantized.entry(key).or_insert_with(|| {
            let args = [rounded.floats.into()].into_iter().chain(rounded.settings.clone()).collect();
            graph.insert_call(node, Op::QuantizeRows, Op::QuantizeRows.name(), args, types)
        });
        graph.take_over_errors(quantize, rounded.nodes);

        let [values, parameters] = graph[quantize].outputs.clone().try_into().ok()?;
        let mut args = vec![values.into(), weight.into(), Arg::from_sizes(&[n, k]), Arg::from_int(0), scales.into()];
        args.extend([bias.into(), parameters.into(), Arg::None, Arg::Ints(vec![]), Arg::Floats(vec![])]);
        if sums.dims() == result.dims() {
            graph.replace(node, Op::DynamicLinear, args);
        } else {
            let sums = graph.insert(node, Op::DynamicLinear, args, sums);
            graph.replace(node, Op::Reshape, vec![sums.into(), sizes?]);
        }
        Some(())
    });
}

fn with_last_dim(tensor: &TensorType, dtype: DType, size: usize) -> Option<TensorType> {
    let last = tensor.meta.rank().checked_sub(1)?;
    TensorType::new(dtype, &tensor.meta.sizes().replaced(last, size), &tensor.dims().replaced(last, Dim::fixed(size)))
        .ok()
}

/// Floats that are quantized by their own range, and dequantized.
struct Rounded {
    floats: ValueId,
    /// The arguments of `fused::quantize_rows` from `per_token` on.
    settings: Vec<Arg<'static>>,
    /// Those that choose, quantize and dequantize.
    nodes: [NodeId; 3],
}

impl Rounded {
    fn behind(graph: &Graph<'_>, value: ValueId) -> Option<Self> {
        let round_trip = |choose, quantize, dequantize| {
            let scale = call(choose, [var("floats")]).named("scale");
            let stored = call(quantize, [var("floats"), scale, var("zero point"), var("least"), var("most")]);
            call(dequantize, [stored.named("stored"), var("scale"), var("zero point")]).named("rounded")
        };
        let per_token = round_trip(Op::ChooseQParamsPerToken, Op::QuantizePerToken, Op::DequantizePerToken);
        let per_tensor = round_trip(Op::ChooseQParams, Op::QuantizeDynamic, Op::DequantizeDynamic);
        let found = maybe(Op::Reshape, either([per_token, per_tensor])).find(graph, graph.producer(value)?)?;

        let [choose, quantize, dequantize] =
            ["scale", "stored", "rounded"].map(|name| graph.producer(found.value(name)?));
        let nodes = [choose?, quantize?, dequantize?];
        let floats = found.value("floats")?;
        let dtypes = [floats, found.value("stored")?, value].map(|value| graph.dtype(value));
        let is_chosen = graph[nodes[0]].outputs.get(1).copied() == found.value("zero point");
        (is_chosen && dtypes == [DType::F32, DType::I8, DType::F32].map(Some)).then_some(())?;

        let choose = &graph[nodes[0]];
        let is_per_token = choose.op == Op::ChooseQParamsPerToken;
        let (range, eps) = match is_per_token {
            true => ([i8::MIN.into(), i8::MAX.into()], 0.0),
            false => (
                [
                    choose.arg(params::choose_qparams::QUANT_MIN).int()?,
                    choose.arg(params::choose_qparams::QUANT_MAX).int()?,
                ],
                choose.arg(params::choose_qparams::EPS).scalar()?.to_f64(),
            ),
        };
        (range.map(Some) == [found.arg("least").int(), found.arg("most").int()]).then_some(())?;
        let settings =
            vec![Arg::from_bool(is_per_token), Arg::from_int(range[0]), Arg::from_int(range[1]), Arg::from_float(eps)];
        Some(Self { floats, settings, nodes })
    }

    /// Does to the floats what `reshape` does after the rounding. That moves rows, so all must share one scale.
    fn reshape_first(&mut self, graph: &mut Graph<'_>, reshape: NodeId) -> Option<()> {
        (graph[self.nodes[0]].op == Op::ChooseQParams).then_some(())?;
        let result = graph.tensor_type(graph[reshape].output()?)?.clone();
        let mut args = graph[reshape].args.clone();
        args[0] = self.floats.into();
        self.floats = graph.insert(reshape, Op::Reshape, args, result);
        graph.take_over_errors(graph.producer(self.floats)?, [reshape]);
        Some(())
    }
}

/// The integers, their scales, and N and K.
fn weight(graph: &mut Graph<'_>, context: &mut Context<'_>, matmul: &Matmul) -> Option<(ValueId, ValueId, [usize; 2])> {
    if let Some(node) = graph.made_by(matmul.weight, Op::DequantizeInt4).filter(|_| !matmul.is_transposed) {
        let (values, scales) = (graph[node].input(0)?, graph[node].input(1)?);
        let &[n, k] = graph.static_meta(matmul.weight)?.shape() else { return None };
        let (dtype, &[_, groups]) = graph.meta(scales).map(|meta| (meta.dtype(), meta.shape()))? else { return None };
        let is_constant = graph.data(values).is_some() && graph.data(scales).is_some();
        let has_blocks = groups == 1 || k.is_multiple_of(groups.checked_mul(GROUP_UNIT)?);
        let suits = is_constant && has_blocks && matches!(dtype, DType::BF16 | DType::F32);
        return (suits && n > 0 && (1..=MAX_TERMS).contains(&k)).then_some((values, scales, [n, k]));
    }
    let weight = Weight::behind(graph, context, matmul.weight, matmul.is_transposed)?;
    let &[n, k] = weight.meta.shape() else { return None };
    let scales = floats(graph, context, format!("{} as float32", weight.recipe), &[n, 1], &weight.scales)?;
    Some((weight.values, scales, [n, k]))
}
