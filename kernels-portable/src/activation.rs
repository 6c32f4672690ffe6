//! Evaluates the [`Expression`] of a fused operator, a group of vectors at a time.
//!
//! Arithmetic rounds at each step, as the separate operators do.

use rushlight_runtime::internal::ops::fused::{ElementwiseOp, Expression, MAX_STEPS, Operand, Step};

use crate::math::Group;
use crate::microkernels::Grid;
use crate::simd::{Simd, with_simd};

/// An expression of one input, split into a clamp that micro-kernels apply in their registers, and the rest.
#[derive(Clone, Copy)]
pub(crate) struct Activation<'a> {
    pub clamp: Option<[f32; 2]>,
    rest: Program<'a>,
}

impl<'a> Activation<'a> {
    pub(crate) const NONE: Self = Self { clamp: None, rest: Program { steps: &[], constants: &[], skipped: 0 } };

    pub(crate) fn new(expression: &'a Expression<'a>) -> Self {
        let steps = expression.steps();
        let mut bounds = [f32::NEG_INFINITY, f32::INFINITY];
        let (mut skipped, mut clamped) = (0, Operand::Input(0));
        for (op, bound) in [ElementwiseOp::Max, ElementwiseOp::Min].into_iter().zip(&mut bounds) {
            let Some((&Step { op: first_op, a, b: Operand::Constant(index) }, later)) = steps[skipped..].split_first()
            else {
                break;
            };
            let is_read_again = later.iter().any(|step| step.a == clamped || step.b == clamped);
            if first_op == op && a == clamped && !is_read_again && !expression.constant(index).is_nan() {
                *bound = expression.constant(index);
                clamped = Operand::Step(skipped as u8);
                skipped += 1;
            }
        }
        let rest = Program { steps: &steps[skipped..], constants: expression.constants(), skipped };
        Self { clamp: (skipped > 0).then_some(bounds), rest }
    }

    /// Without the rest, which the caller applies later.
    pub(crate) fn only_clamp(self) -> Self {
        Self { clamp: self.clamp, ..Self::NONE }
    }

    /// Finishes `values`, which are clamped already.
    #[inline]
    pub(crate) fn apply_rest(&self, values: Grid<'_, f32>) {
        if !self.rest.steps.is_empty() {
            self.rest.run(&[], values.flattened());
        }
    }
}

/// Fills `out` from `inputs`, each of which is as long, or has one element. With no `inputs`, `out` is the one input.
pub(crate) fn evaluate(expression: &Expression<'_>, inputs: &[&[f32]], out: &mut [f32]) {
    let program = Program { steps: expression.steps(), constants: expression.constants(), skipped: 0 };
    let len = out.len();
    program.run(inputs, Grid::new(out, len));
}

#[derive(Clone, Copy)]
struct Program<'a> {
    steps: &'a [Step],
    constants: &'a [f64],
    /// How many of the expression's steps come before these. The input is the result of the last of them.
    skipped: usize,
}

impl Program<'_> {
    fn run(&self, inputs: &[&[f32]], out: Grid<'_, f32>) {
        with_simd!(simd => self.run_with(simd, inputs, out));
    }

    #[inline(always)]
    fn run_with<S: Simd>(&self, simd: S, inputs: &[&[f32]], mut out: Grid<'_, f32>) {
        // It is never initialised, which would cost a tiny tensor more than its arithmetic does.
        let mut results = heapless::Vec::<Group<S>, { MAX_STEPS + 1 }>::new();
        for row in 0..out.rows() {
            for (index, out) in out.row(row).chunks_mut(Group::<S>::LEN).enumerate() {
                let first = index * Group::<S>::LEN;
                let input = match inputs.first() {
                    Some(input) => read_input(simd, input, first),
                    None => Group::read(simd, out),
                };
                let mut result = input;
                results.clear();
                for step in self.steps {
                    // The input, and then each step's result, is kept at the next place.
                    let latest = results.len();
                    let _ = results.push(result);
                    let mut operands = [result; 2];
                    for (value, operand) in operands.iter_mut().zip([step.a, step.b]) {
                        match operand {
                            Operand::Step(index) if usize::from(index) + 1 - self.skipped == latest => {}
                            Operand::Step(index) => *value = results[usize::from(index) + 1 - self.skipped],
                            Operand::Constant(index) => *value = result.all(self.constants[usize::from(index)] as f32),
                            Operand::Input(0) => *value = results[0],
                            Operand::Input(index) => *value = read_input(simd, inputs[usize::from(index)], first),
                        }
                    }
                    result = apply(step.op, operands);
                }
                result.write(out);
            }
        }
    }
}

#[inline(always)]
fn read_input<S: Simd>(simd: S, input: &[f32], first: usize) -> Group<S> {
    match *input {
        [only] => Group::splat(simd, only),
        _ => Group::read(simd, &input[first..]),
    }
}

#[inline(always)]
fn apply<S: Simd>(op: ElementwiseOp, [a, b]: [Group<S>; 2]) -> Group<S> {
    match op {
        ElementwiseOp::Add => a + b,
        ElementwiseOp::Sub => a - b,
        ElementwiseOp::Mul => a * b,
        ElementwiseOp::Div => a / b,
        ElementwiseOp::Max => b.nan_or(a.max(b)),
        ElementwiseOp::Min => b.nan_or(a.min(b)),
        ElementwiseOp::LeakyRelu => a.leaky_relu(b),
        ElementwiseOp::Sigmoid => a.sigmoid(),
        ElementwiseOp::Tanh => a.tanh(),
        ElementwiseOp::Gelu => a.gelu(),
        ElementwiseOp::GeluTanh => a.tanh_gelu(),
        ElementwiseOp::Erf => a.erf(),
        ElementwiseOp::Exp => a.exp(),
        ElementwiseOp::Sqrt => a.sqrt(),
        ElementwiseOp::Rsqrt => a.all(1.0) / a.sqrt(),
        ElementwiseOp::Abs => a.abs(),
    }
}
