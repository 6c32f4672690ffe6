//! A convolution with constant weights, and the batch norm, residual add and clamp that follow it.

use super::{call, floats, is_number};
use crate::ops::convolution::{Convolution, convolution_out};
use crate::program::Graph;
use crate::{Tensor, TensorMut};

/// A float32 convolution in one or two dims.
pub struct ConstantConvolution<'m> {
    pub input: usize,
    pub weight: (usize, Tensor<'m>),
    /// The stride, padding, dilation and groups.
    pub geometry: [usize; 4],
    pub out: usize,
    bias: Option<Tensor<'m>>,
}

/// The nodes fused so far.
pub struct Chain<'m> {
    pub last: usize,
    pub out: usize,
    pub residual: usize,
    pub bounds: [f32; 2],
    norm: Option<Norm<'m>>,
}

struct Norm<'m> {
    weight: Option<Tensor<'m>>,
    bias: Option<Tensor<'m>>,
    mean: Tensor<'m>,
    variance: Tensor<'m>,
    eps: f32,
}

impl<'m> ConstantConvolution<'m> {
    /// One that is not transposed. Also returns what `choose` makes of the plan, unless that is nothing.
    pub fn find<T>(
        graph: &Graph<'m>,
        node: usize,
        choose: impl FnOnce(&Convolution<'_>) -> Option<T>,
    ) -> Option<(Self, T)> {
        Self::find_either(graph, node, |plan| if plan.transposed { None } else { choose(plan) })
    }

    /// The same, transposed or not.
    pub fn find_either<T>(
        graph: &Graph<'m>,
        node: usize,
        choose: impl FnOnce(&Convolution<'_>) -> Option<T>,
    ) -> Option<(Self, T)> {
        let [input, weight, bias, stride, padding, dilation, transposed, extra, groups, out] =
            call(graph, node, "aten::convolution.out")?;
        let (source, result) = (Tensor::placeholder(floats(graph, input)?), floats(graph, out)?);
        let (weights, bias) = (graph.constant(weight)?, optional_vector(graph, bias, result.size(1))?);
        let lists = [graph.ints(stride)?, graph.ints(padding)?, graph.ints(dilation)?, graph.ints(extra)?];
        let transposed = graph.scalar(transposed)?.to_bool();
        let (count, mut planned) = (graph.scalar(groups)?.to_i64(), TensorMut::placeholder_like(result));
        let plan = convolution_out(
            &source,
            &weights,
            None,
            &lists[0],
            &lists[1],
            &lists[2],
            transposed,
            &lists[3],
            count,
            &mut planned,
        )
        .ok()?;
        if planned.shape() != result.shape() || result.rank() > 4 {
            return None;
        }
        let choice = choose(&plan)?;
        Some((
            Self { input, weight: (weight, weights), geometry: [stride, padding, dilation, groups], out, bias },
            choice,
        ))
    }

    /// The scale and shift that the bias and the chain's batch norm together give the sums of one filter.
    pub fn affine(&self, chain: &Chain<'_>, filter: usize) -> (f32, f32) {
        let item = |vector: Option<Tensor<'_>>, default| {
            vector.and_then(|vector| vector.elements::<f32>().get(filter).copied()).unwrap_or(default)
        };
        let Some(norm) = &chain.norm else { return (1.0, item(self.bias, 0.0)) };
        let scale = item(norm.weight, 1.0) / libm::sqrtf(item(Some(norm.variance), 1.0) + norm.eps);
        (scale, (item(self.bias, 0.0) - item(Some(norm.mean), 0.0)) * scale + item(norm.bias, 0.0))
    }
}

impl<'m> Chain<'m> {
    /// Just `node`, which writes `out`.
    pub fn new(graph: &Graph<'m>, node: usize, out: usize) -> Self {
        Self { last: node, out, norm: None, residual: graph.none(), bounds: [f32::NEG_INFINITY, f32::INFINITY] }
    }

    /// Takes in the output's only reader, if `link` accepts it, and removes the node before that. The caller must then
    /// replace the last node.
    pub fn take_over(
        &mut self,
        graph: &mut Graph<'m>,
        link: impl FnOnce(&mut Self, &Graph<'m>, usize) -> Option<usize>,
    ) {
        if let Some(next) = graph.sole_reader(self.out)
            && let Some(out) = link(self, graph, next)
        {
            // The residual may come from a convolution too, which must not take in the same add.
            graph.remove(self.last);
            (self.last, self.out) = (next, out);
        }
    }
}

fn vector<'m>(graph: &Graph<'m>, value: usize, len: usize) -> Option<Tensor<'m>> {
    floats(graph, value).filter(|meta| meta.shape() == [len]).and_then(|_| graph.constant(value))
}

fn optional_vector<'m>(graph: &Graph<'m>, value: usize, len: usize) -> Option<Option<Tensor<'m>>> {
    if graph.is_none(value) { Some(None) } else { vector(graph, value, len).map(Some) }
}

/// Each takes in `node` if it can, and returns its output.
impl<'m> Chain<'m> {
    pub fn batch_norm(&mut self, graph: &Graph<'m>, node: usize) -> Option<usize> {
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

    pub fn add(&mut self, graph: &Graph<'m>, node: usize) -> Option<usize> {
        let [left, right, alpha, out] = call(graph, node, "aten::add.out")?;
        let fits = [left, right, out].iter().all(|&value| graph.is_static(value) && self.is_like(graph, value));
        (fits && is_number(graph, alpha, 1.0)).then_some(())?;
        self.residual = if left == self.out { right } else { left };
        Some(out)
    }

    pub fn clamp(&mut self, graph: &Graph<'m>, node: usize) -> Option<usize> {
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

    pub fn is_like(&self, graph: &Graph<'_>, value: usize) -> bool {
        floats(graph, value).zip(graph.meta(self.out)).is_some_and(|(meta, out)| meta.shape() == out.shape())
    }
}
