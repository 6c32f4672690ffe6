//! A convolution with constant weights, and the batch norm, residual add and clamp that follow it.

use rushlight_runtime::internal::Graph;
use rushlight_runtime::internal::ops::convolution::convolution_out;
use rushlight_runtime::{Result, Tensor, TensorMut};

use super::{call, floats, is_number};
use crate::optimize::kernels::{FUSED_CONVOLUTION, Filters, Method};
use crate::simd::sqrt;

/// Winograd's weights take four times the memory. This bounds what they add to a method.
const WINOGRAD_BYTES: usize = 30 << 20;

/// The nodes fused so far.
struct Chain<'m> {
    last: usize,
    out: usize,
    norm: Option<Norm<'m>>,
    residual: usize,
    bounds: [f32; 2],
}

struct Norm<'m> {
    weight: Option<Tensor<'m>>,
    bias: Option<Tensor<'m>>,
    mean: Tensor<'m>,
    variance: Tensor<'m>,
    eps: f32,
}

pub(in crate::optimize) fn fuse_convolutions(graph: &mut Graph<'_>) -> Result<()> {
    let mut spare = WINOGRAD_BYTES;
    graph.nodes().try_for_each(|node| fuse(graph, node, &mut spare).unwrap_or(Ok(())))
}

fn fuse(graph: &mut Graph<'_>, node: usize, spare: &mut usize) -> Option<Result<()>> {
    let [input, weight, bias, stride, padding, dilation, transposed, _, groups, out] =
        call(graph, node, "aten::convolution.out")?;
    let (source, result) = (Tensor::placeholder(floats(graph, input)?), floats(graph, out)?);
    let (weights, biases) = (graph.constant(weight)?, optional_vector(graph, bias, result.size(1))?);
    let lists = [graph.ints(stride)?, graph.ints(padding)?, graph.ints(dilation)?];
    let (count, mut planned) = (graph.scalar(groups)?.to_i64(), TensorMut::placeholder_like(result));
    let plan =
        convolution_out(&source, &weights, None, &lists[0], &lists[1], &lists[2], false, &[], count, &mut planned)
            .ok()?;
    if !is_number(graph, transposed, 0.0) || planned.shape() != result.shape() || result.rank() > 4 {
        return None;
    }
    let method = Method::choose(&plan, spare)?;

    let mut chain =
        Chain { last: node, out, norm: None, residual: graph.none(), bounds: [f32::NEG_INFINITY, f32::INFINITY] };
    for extend in [Chain::batch_norm, Chain::add, Chain::clamp] {
        if let Some(next) = graph.sole_reader(chain.out)
            && let Some(out) = extend(&mut chain, graph, next)
        {
            (chain.last, chain.out) = (next, out);
        }
    }
    let affine = |filter: usize| {
        let item =
            |vector: &Option<Tensor<'_>>, default| vector.map_or(default, |vector| vector.elements::<f32>()[filter]);
        let Some(norm) = &chain.norm else { return (1.0, item(&biases, 0.0)) };
        let scale = item(&norm.weight, 1.0) / sqrt(norm.variance.elements::<f32>()[filter] + norm.eps);
        (scale, (item(&biases, 0.0) - norm.mean.elements::<f32>()[filter]) * scale + item(&norm.bias, 0.0))
    };
    let packed = graph.add_constant(Filters::len(method, &weights), |packed| {
        Filters::pack(method, &weights, &affine, chain.bounds, packed)
    });
    let args = |packed| [input, weight, stride, padding, dilation, groups, packed, chain.residual, chain.out];
    let replaced = packed.and_then(|packed| graph.replace(chain.last, &FUSED_CONVOLUTION, &args(packed)));
    // The residual may come from a convolution too, which must not take in the same add.
    if chain.residual != graph.none() {
        super::remove_unread(graph);
    }
    Some(replaced)
}

fn vector<'m>(graph: &Graph<'m>, value: usize, len: usize) -> Option<Tensor<'m>> {
    floats(graph, value).filter(|meta| meta.shape() == [len]).and_then(|_| graph.constant(value))
}

fn optional_vector<'m>(graph: &Graph<'m>, value: usize, len: usize) -> Option<Option<Tensor<'m>>> {
    if graph.is_none(value) { Some(None) } else { vector(graph, value, len).map(Some) }
}

/// Each takes in `node` if it can, and returns its output.
impl<'m> Chain<'m> {
    fn batch_norm(&mut self, graph: &Graph<'m>, node: usize) -> Option<usize> {
        let [input, weight, bias, mean, variance, _, eps, out, saved_mean, saved_invstd] =
            call(graph, node, "aten::_native_batch_norm_legit_no_training.out")?;
        let len = graph.meta(self.out)?.size(1);
        (input == self.out && self.is_like(graph, out) && graph.is_unread(saved_mean) && graph.is_unread(saved_invstd))
            .then_some(())?;
        self.norm = Some(Norm {
            weight: optional_vector(graph, weight, len)?,
            bias: optional_vector(graph, bias, len)?,
            mean: vector(graph, mean, len)?,
            variance: vector(graph, variance, len)?,
            eps: graph.scalar(eps)?.to_f64() as f32,
        });
        Some(out)
    }

    fn add(&mut self, graph: &Graph<'m>, node: usize) -> Option<usize> {
        let [left, right, alpha, out] = call(graph, node, "aten::add.out")?;
        let fits = [left, right, out].iter().all(|&value| graph.is_static(value) && self.is_like(graph, value));
        (fits && is_number(graph, alpha, 1.0)).then_some(())?;
        self.residual = if left == self.out { right } else { left };
        Some(out)
    }

    fn clamp(&mut self, graph: &Graph<'m>, node: usize) -> Option<usize> {
        let bound = |value, default| {
            if graph.is_none(value) { Some(default) } else { Some(graph.scalar(value)?.to_f64() as f32) }
        };
        let (bounds, out) = match call(graph, node, "aten::relu.out") {
            Some([_, out]) => ([0.0, f32::INFINITY], out),
            None => {
                let [_, low, high, out] =
                    call(graph, node, "aten::hardtanh.out").or_else(|| call(graph, node, "aten::clamp.out"))?;
                ([bound(low, f32::NEG_INFINITY)?, bound(high, f32::INFINITY)?], out)
            }
        };
        (bounds[0] <= bounds[1] && self.is_like(graph, out)).then_some(())?;
        self.bounds = bounds;
        Some(out)
    }

    fn is_like(&self, graph: &Graph<'_>, value: usize) -> bool {
        floats(graph, value).zip(graph.meta(self.out)).is_some_and(|(meta, out)| meta.shape() == out.shape())
    }
}
