//! `quantize(layer(dequantize(x)))` as one operator.

use alloc::vec::Vec;
use alloc::{format, vec};

use rushlight_runtime::DType;
use rushlight_runtime::internal::ops::fused::MAX_TERMS;

use super::super::Context;
use super::super::convolution::Padded;
use super::boundaries::{is_identity, private_source};
use super::operands::{Matmul, Quantization, Weight, bounds, floats, numbers};
use crate::ir::{Arg, Graph, NodeId, Op, ValueId, params, wrap_dim};

type Args<'p> = Vec<Arg<'p>>;

/// The `Quantize` that ends a layer.
#[derive(Clone, Copy)]
struct Output {
    node: NodeId,
    quantization: Quantization,
    bounds: [i64; 2],
}

impl Output {
    /// The arguments from `input_zero_point` to `out_max`.
    fn zero_points(&self, input: Quantization) -> [Arg<'static>; 4] {
        [input.zero_point, self.quantization.zero_point, self.bounds[0], self.bounds[1]].map(Arg::from_int)
    }
}

pub fn fuse(graph: &mut Graph<'_>, context: &mut Context<'_>, node: NodeId) -> Option<()> {
    let quantization = Quantization::of(graph, node).filter(|_| graph[node].op == Op::Quantize)?;
    let out = Output { node, quantization, bounds: bounds(graph, node)? };
    let layer = private_source(graph, node)?;
    let op = match graph[layer].op {
        Op::Linear | Op::Mm | Op::Addmm => Op::QuantizedLinear,
        Op::Convolution => Op::QuantizedConvolution,
        Op::Add => Op::QuantizedAdd,
        Op::MaxPool => Op::QuantizedMaxPool,
        Op::AvgPool | Op::Mean => Op::QuantizedAvgPool,
        _ => return None,
    };
    context.target.fuses(op, DType::I8).then_some(())?;
    let args = match op {
        Op::QuantizedLinear => linear(graph, context, layer, out),
        Op::QuantizedConvolution => convolution(graph, context, layer, out),
        Op::QuantizedAdd => add(graph, layer, out),
        Op::QuantizedMaxPool => max_pool(graph, layer, out),
        _ => avg_pool(graph, layer, out),
    }?;
    graph.take_over_errors(node, [layer]);
    graph.replace(node, op, args);
    Some(())
}

/// A `quantize` that undoes a `dequantize` but for its narrower bounds, as the bounds of the layer before them.
///
/// That is how an activation arrives if the quantizer has left it apart from its layer, as it does ReLU6.
pub fn narrow(graph: &mut Graph<'_>, quantize: NodeId) -> Option<()> {
    let quantization = Quantization::of(graph, quantize).filter(|_| graph[quantize].op == Op::Quantize)?;
    let (stored, before) = Quantization::behind(graph, graph[quantize].input(0)?)?;
    let mut layer = private_source(graph, private_source(graph, quantize)?).filter(|_| before == quantization)?;
    while matches!(graph[layer].op, Op::Clone | Op::Permute | Op::Reshape) {
        layer = private_source(graph, layer)?;
    }
    let bound_positions = match graph[layer].op {
        Op::QuantizedLinear | Op::QuantizedConvolution | Op::QuantizedAvgPool => {
            params::quantized_layer::OUT_MIN..=params::quantized_layer::OUT_MAX
        }
        Op::QuantizedAdd => params::quantized_add::OUT_QUANT_MIN..=params::quantized_add::OUT_QUANT_MAX,
        _ => return None,
    };
    let [least, most] = bounds(graph, quantize)?;
    let mut args = graph[layer].args.clone();
    for bound in args.get_mut(bound_positions)? {
        *bound = Arg::from_int(bound.int()?.max(least).min(most));
    }
    graph.set_args(layer, args);
    graph.replace(quantize, Op::Clone, vec![stored.into(), Arg::None]);
    Some(())
}

fn linear<'p>(graph: &mut Graph<'p>, context: &mut Context<'_>, layer: NodeId, out: Output) -> Option<Args<'p>> {
    let matmul = Matmul::of(graph, layer)?;
    let input = Quantization::behind(graph, matmul.input)?;
    let weight = Weight::behind(graph, context, matmul.weight, matmul.is_transposed)?;
    weighted(graph, context, input, &weight, matmul.bias, out).filter(|_| weight.meta.rank() == 2)
}

fn convolution<'p>(graph: &mut Graph<'p>, context: &mut Context<'_>, layer: NodeId, out: Output) -> Option<Args<'p>> {
    let [image, weight, bias, stride, padding, dilation, transposed, _, groups] =
        graph[layer].args.clone().try_into().ok()?;
    let image = image.value().filter(|&image| graph.meta(image).is_some_and(|meta| meta.rank() <= 4))?;
    transposed.is(0.0).then_some(())?;
    let (image, padding, padding_after) = match Padded::find(graph, image, &padding.ints()?) {
        Some(padded) => (padded.input, Arg::from_ints(&padded.before), Arg::from_ints(&padded.after)),
        None => (image, padding, Arg::Ints(vec![])),
    };
    let input = Quantization::behind(graph, image)?;
    let weight = Weight::behind(graph, context, weight.value()?, false)?;
    let mut args = weighted(graph, context, input, &weight, bias.value(), out)?;
    args.extend([stride, padding, padding_after, dilation, groups]);
    Some(args)
}

/// The arguments that a linear layer and a convolution share.
fn weighted<'p>(
    graph: &mut Graph<'p>,
    context: &mut Context<'_>,
    (input, quantization): (ValueId, Quantization),
    weight: &Weight,
    bias: Option<ValueId>,
    out: Output,
) -> Option<Args<'p>> {
    let filters = weight.scales.len();
    let out_scale = out.quantization.scale;
    let (bias, bias_recipe) = match bias {
        Some(bias) => (numbers(graph, context, bias)?, graph.recipe(bias)),
        None => (vec![0.0; filters], format!("{filters} zeros")),
    };
    let factor = quantization.scale / out_scale;
    let scales: Vec<f64> = weight.scales.iter().map(|scale| scale * factor).collect();
    let scales = floats(graph, context, format!("{} times {factor:?}", weight.recipe), &[filters], &scales)?;
    let bias: Vec<f64> = bias.iter().map(|bias| bias / out_scale).collect();
    let bias = floats(graph, context, format!("{bias_recipe} over {out_scale:?}"), &[filters], &bias)?;

    let weight_size = Arg::from_sizes(weight.meta.shape());
    let packing = Arg::from_int(0);
    let mut args = vec![input.into(), weight.values.into(), weight_size, packing, scales.into(), bias.into()];
    args.extend(out.zero_points(quantization));
    Some(args)
}

fn add<'p>(graph: &Graph<'p>, layer: NodeId, out: Output) -> Option<Args<'p>> {
    let describe = |Quantization { scale, zero_point }, [least, most]: [i64; 2]| {
        [Arg::from_float(scale), Arg::from_int(zero_point), Arg::from_int(least), Arg::from_int(most)]
    };
    graph[layer].arg(params::add::ALPHA).is(1.0).then_some(())?;
    let mut args = Vec::new();
    for position in [params::add::SELF, params::add::OTHER] {
        let (term, quantization) = Quantization::behind(graph, graph[layer].input(position)?)?;
        args.push(term.into());
        args.extend(describe(quantization, [i8::MIN.into(), i8::MAX.into()]));
    }
    args.extend(describe(out.quantization, out.bounds));
    Some(args)
}

fn max_pool<'p>(graph: &Graph<'p>, layer: NodeId, out: Output) -> Option<Args<'p>> {
    let (images, quantization) = Quantization::behind(graph, graph[layer].input(0)?)?;
    let is_plain = graph.meta(images)?.rank() == 4 && !graph.is_used(*graph[layer].outputs.get(1)?);
    let mut args = graph[layer].args.clone();
    args[params::pool::SELF] = images.into();
    (is_plain && is_identity(graph, out.node, quantization)).then_some(args)
}

fn avg_pool<'p>(graph: &Graph<'p>, layer: NodeId, out: Output) -> Option<Args<'p>> {
    let pool = &graph[layer];
    let (images, quantization) = Quantization::behind(graph, pool.input(0)?)?;
    let meta = graph.meta(images).filter(|meta| meta.rank() == 4 && !meta.is_empty())?;
    let mut args = vec![images.into()];
    if pool.op == Op::Mean {
        let dims =
            pool.arg(params::mean::DIM).ints()?.iter().map(|&dim| wrap_dim(dim, 4)).collect::<Option<Vec<_>>>()?;
        let is_fixed = graph.dims(images)?[2..].iter().all(|dim| dim.as_fixed().is_some());
        (matches!(*dims, [2, 3] | [3, 2]) && pool.arg(params::mean::KEEPDIM).is(1.0) && is_fixed).then_some(())?;
        args.extend([
            Arg::from_sizes(&meta.shape()[2..]),
            Arg::Ints(vec![]),
            Arg::from_ints(&[0]),
            Arg::from_bool(false),
        ]);
    } else {
        let [_, kernel_size, stride, padding, ceil_mode, counts_padding, divisor] =
            pool.args.clone().try_into().ok()?;
        (ceil_mode.is(0.0) && divisor == Arg::None).then_some(())?;
        args.extend([kernel_size, stride, padding, counts_padding]);
    }
    let kernel = args[params::pool::KERNEL_SIZE].ints()?;
    (kernel.first()?.checked_mul(*kernel.last()?)? <= MAX_TERMS as i64).then_some(())?;
    args.push(Arg::from_float(quantization.scale / out.quantization.scale));
    args.extend(out.zero_points(quantization));
    Some(args)
}
