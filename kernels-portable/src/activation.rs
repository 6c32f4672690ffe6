//! The [`Expression`] of a fused operator, in the forms that the loops take.

use rushlight_runtime::internal::ops::fused::{ElementwiseOp, Expression, ExpressionStep, Operand};

use crate::microkernels::Grid;
use crate::microkernels::elementwise::Program;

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
        let mut skipped = 0;
        let mut clamped = Operand::Input(0);
        for (op, bound) in [ElementwiseOp::Max, ElementwiseOp::Min].into_iter().zip(&mut bounds) {
            let Some((&ExpressionStep { op: first_op, a, b: Operand::Constant(index) }, later)) =
                steps[skipped..].split_first()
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
