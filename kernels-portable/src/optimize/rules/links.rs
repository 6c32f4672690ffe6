//! The elementwise operators that a formula can take in.

use rushlight_runtime::internal::Graph;
use rushlight_runtime::internal::patterns::{floats, is_number, name, number};

use crate::optimize::kernels::Operation::{self, *};

/// One node: `operation` on a tensor, and on a second tensor or else on numbers.
#[derive(Clone, Copy, Default)]
pub(super) struct Link {
    pub node: usize,
    pub operation: Operation,
    /// Whether the operation is done twice, as for a cube.
    pub is_twice: bool,
    pub left: usize,
    pub right: Option<usize>,
    pub numbers: [f32; 2],
    pub out: usize,
}

impl Link {
    pub(super) fn find(graph: &Graph<'_>, node: usize) -> Option<Self> {
        let ([left, second], out) = (graph.args(node)?, graph.first_output(node)?);
        let unary = |operation, numbers| Self { node, operation, left, numbers, out, ..Self::default() };
        let binary = |operation| match (number(graph, second), number(graph, left)) {
            (Some(number), _) => unary(operation, [number, 0.0]),
            (_, Some(number)) => Self { left: second, ..unary(operation, [number, 0.0]).swapped() },
            _ => Self { right: Some(second), ..unary(operation, [0.0; 2]) },
        };
        let third = || graph.args(node).map(|[_, _, third]| third);
        let unscaled = |operation| is_number(graph, third()?, 1.0).then(|| binary(operation));
        let scalar = |value| Some(graph.scalar(value)?.to_f64() as f32);
        let bound = |value, default| if graph.is_none(value) { Some(default) } else { scalar(value) };
        let link = match name(graph, node).strip_prefix("aten::")? {
            "add.out" | "add.Scalar_out" => unscaled(Add)?,
            "sub.out" | "sub.Scalar_out" => unscaled(Subtract)?,
            "rsub.Scalar_out" => unscaled(SubtractFrom)?,
            "mul.out" | "mul.Scalar_out" => binary(Multiply),
            "div.out" | "div.Scalar_out" => binary(Divide),
            "neg.out" => unary(Multiply, [-1.0, 0.0]),
            "pow.Tensor_Scalar_out" => {
                let is_twice = is_number(graph, second, 3.0);
                (is_twice || is_number(graph, second, 2.0)).then_some(())?;
                Self { right: Some(left), is_twice, ..unary(Multiply, [0.0; 2]) }
            }
            "relu.out" => unary(Clamp, [0.0, f32::INFINITY]),
            "clamp.out" | "hardtanh.out" => {
                let [low, high] = [bound(second, f32::NEG_INFINITY)?, bound(third()?, f32::INFINITY)?];
                (low <= high).then(|| unary(Clamp, [low, high]))?
            }
            "leaky_relu.out" => unary(LeakyRelu, [scalar(second)?, 0.0]),
            "gelu.out" if graph.text(second)? == "none" => unary(Gelu, [0.0; 2]),
            "gelu.out" if graph.text(second)? == "tanh" => unary(TanhGelu, [0.0; 2]),
            "sigmoid.out" => unary(Sigmoid, [0.0; 2]),
            "tanh.out" => unary(Tanh, [0.0; 2]),
            "erf.out" => unary(Erf, [0.0; 2]),
            _ => return None,
        };
        // A number that is a tensor of more dims would add to the result's.
        let rank = link.operands().try_fold(0, |rank, value| Some(floats(graph, value)?.rank().max(rank)))?;
        (floats(graph, out)?.rank() == rank).then_some(link)
    }

    pub(super) fn operands(&self) -> impl Iterator<Item = usize> + use<> {
        [self.left].into_iter().chain(self.right)
    }

    /// The same with its operands the other way round.
    pub(super) fn swapped(self) -> Self {
        let operation = match self.operation {
            Subtract => SubtractFrom,
            SubtractFrom => Subtract,
            Divide => DivideInto,
            DivideInto => Divide,
            other => other,
        };
        Self { operation, left: self.right.unwrap_or(self.left), right: self.right.map(|_| self.left), ..self }
    }
}
