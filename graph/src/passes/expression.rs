//! Elementwise nodes as the steps of an expression, which a fused operator computes in one pass.

use alloc::vec::Vec;

use rushlight_runtime::internal::ops::fused::ElementwiseOp::{self, *};
use rushlight_runtime::internal::ops::fused::{ExpressionStep, MAX_INPUTS, MAX_STEPS, Operand};

use crate::ir::{Arg, Graph, NodeId, Op, ValueId, params};

/// Floating-point tensors of one dtype in, and one out.
#[derive(Clone, Default)]
pub struct Expression {
    pub inputs: Vec<ValueId>,
    steps: Vec<ExpressionStep>,
    constants: Vec<f64>,
    /// What each node that has been added computes.
    results: Vec<(ValueId, Operand)>,
}

impl Expression {
    /// The expression that `nodes` compute, which are in an order that they can run in.
    pub fn of(graph: &Graph<'_>, nodes: &[NodeId]) -> Option<Self> {
        let mut expression = Self::default();
        for &node in nodes {
            expression.add(graph, node)?;
        }
        (expression.inputs.len() <= MAX_INPUTS && expression.steps.len() <= MAX_STEPS).then_some(expression)
    }

    /// Whether a step costs much more than a load, so that the fused kernel is the quicker even for that step alone.
    pub fn has_activation(&self) -> bool {
        self.steps.iter().any(|step| matches!(step.op, Sigmoid | Tanh | Gelu | GeluTanh | Erf))
    }

    /// The arguments `steps` and `constants`.
    pub fn arguments(self) -> [Arg<'static>; 2] {
        let codes: Vec<i64> = self.steps.into_iter().flat_map(ExpressionStep::encode).collect();
        [Arg::from_ints(&codes), Arg::Floats(self.constants)]
    }

    fn add(&mut self, graph: &Graph<'_>, id: NodeId) -> Option<()> {
        let node = &graph[id];
        let output = node.output().filter(|_| node.op.is_elementwise())?;
        let result = graph.meta(output)?;
        // A constant that stands for a number must not be what gives the result its rank.
        let tensors = || node.inputs().filter(|&input| graph.number(&input.into()).is_none());
        let rank = tensors().map(|input| graph.meta(input).map(|meta| meta.rank())).max()??;
        if rank != result.rank() || tensors().any(|input| graph.dtype(input) != Some(result.dtype())) {
            return None;
        }

        let x = self.operand(graph, node.arg(0))?;
        let number = |position| graph.number(node.arg(position));
        let last = match node.op {
            Op::Add | Op::Sub | Op::Rsub => {
                let other = self.operand(graph, node.arg(1))?;
                let (kept, scaled) = if node.op == Op::Rsub { (other, x) } else { (x, other) };
                let scaled = if number(2)? == 1.0 { scaled } else { self.with_number(Mul, scaled, number(2)?) };
                self.step(if node.op == Op::Add { Add } else { Sub }, kept, scaled)
            }
            Op::Mul => self.binary(graph, Mul, x, node.arg(1))?,
            Op::Div => self.binary(graph, Div, x, node.arg(1))?,
            Op::Maximum => self.binary(graph, Max, x, node.arg(1))?,
            Op::Minimum => self.binary(graph, Min, x, node.arg(1))?,
            Op::LeakyRelu => self.with_number(LeakyRelu, x, number(1)?),
            Op::Neg => self.with_number(Mul, x, -1.0),
            Op::Relu => self.with_number(Max, x, 0.0),
            Op::Clamp => {
                let low = if *node.arg(params::clamp::MIN) == Arg::None {
                    x
                } else {
                    self.with_number(Max, x, number(params::clamp::MIN)?)
                };
                if *node.arg(params::clamp::MAX) == Arg::None {
                    low
                } else {
                    self.with_number(Min, low, number(params::clamp::MAX)?)
                }
            }
            Op::Reciprocal => {
                let one = self.constant(1.0);
                self.step(Div, one, x)
            }
            Op::Pow if number(1) == Some(2.0) => self.step(Mul, x, x),
            Op::Pow if number(1) == Some(3.0) => {
                let square = self.step(Mul, x, x);
                self.step(Mul, square, x)
            }
            Op::Gelu if *node.arg(1) == Arg::Str("none") => self.step(Gelu, x, x),
            Op::Gelu if *node.arg(1) == Arg::Str("tanh") => self.step(GeluTanh, x, x),
            Op::Sigmoid => self.step(Sigmoid, x, x),
            Op::Tanh => self.step(Tanh, x, x),
            Op::Erf => self.step(Erf, x, x),
            Op::Exp => self.step(Exp, x, x),
            Op::Sqrt => self.step(Sqrt, x, x),
            Op::Rsqrt => self.step(Rsqrt, x, x),
            Op::Abs => self.step(Abs, x, x),
            _ => return None,
        };
        self.results.push((output, last));
        // Past this, the indices in the steps would wrap.
        (self.steps.len() <= MAX_STEPS).then_some(())
    }

    fn operand(&mut self, graph: &Graph<'_>, arg: &Arg<'_>) -> Option<Operand> {
        if let Some(number) = graph.number(arg) {
            return Some(self.constant(number));
        }
        let value = arg.value()?;
        if let Some(&(_, operand)) = self.results.iter().find(|(result, _)| *result == value) {
            return Some(operand);
        }
        if !self.inputs.contains(&value) {
            self.inputs.push(value);
        }
        self.inputs.iter().position(|&input| input == value).map(|index| Operand::Input(index as u8))
    }

    fn constant(&mut self, number: f64) -> Operand {
        self.constants.push(number);
        Operand::Constant(self.constants.len() as u8 - 1)
    }

    fn step(&mut self, op: ElementwiseOp, a: Operand, b: Operand) -> Operand {
        self.steps.push(ExpressionStep { op, a, b });
        Operand::Step(self.steps.len() as u8 - 1)
    }

    fn binary(&mut self, graph: &Graph<'_>, op: ElementwiseOp, a: Operand, b: &Arg<'_>) -> Option<Operand> {
        let b = self.operand(graph, b)?;
        Some(self.step(op, a, b))
    }

    fn with_number(&mut self, op: ElementwiseOp, a: Operand, number: f64) -> Operand {
        let b = self.constant(number);
        self.step(op, a, b)
    }
}
