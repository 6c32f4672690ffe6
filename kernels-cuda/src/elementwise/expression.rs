//! A fused elementwise expression, as template arguments and constants.

use rushlight_runtime::internal::ops::fused::{self, ElementwiseOp, ExpressionStep, MAX_CONSTANTS, MAX_STEPS, Operand};

use crate::compiler::{Arg, Mirror, fields};

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Constants {
    values: [f32; MAX_CONSTANTS],
}

impl Mirror for Constants {
    fields!(values);
}

#[derive(Clone)]
pub struct Expression {
    steps: heapless::Vec<ExpressionStep, MAX_STEPS>,
    pub constants: Constants,
}

impl Expression {
    pub fn new(steps: &[ExpressionStep], constants: &[f64]) -> Self {
        let values = std::array::from_fn(|index| constants.get(index).map_or(0.0, |&constant| constant as f32));
        Self { steps: steps.iter().copied().collect(), constants: Constants { values } }
    }

    pub fn of(expression: &fused::Expression<'_>) -> Self {
        Self::new(expression.steps(), expression.constants())
    }

    /// The same for an epilogue. Doing nothing, ReLU and every other clamp then share one kernel, which halves the
    /// GEMMs that a typical network compiles.
    pub fn activation(expression: &fused::Expression<'_>) -> Self {
        let (mut least, mut most) = (f64::NEG_INFINITY, f64::INFINITY);
        let mut steps = expression.steps();
        let mut value = Operand::Input(0);
        for (op, bound) in [(ElementwiseOp::Max, &mut least), (ElementwiseOp::Min, &mut most)] {
            if let [ExpressionStep { op: first_op, a, b: Operand::Constant(index) }, rest @ ..] = steps
                && (*first_op, *a) == (op, value)
            {
                *bound = expression.constants()[usize::from(*index)];
                value = Operand::Step(0);
                steps = rest;
            }
        }
        if steps.is_empty() { Self::clamp(least, most) } else { Self::of(expression) }
    }

    pub fn identity() -> Self {
        Self::clamp(f64::NEG_INFINITY, f64::INFINITY)
    }

    fn clamp(least: f64, most: f64) -> Self {
        let steps = [
            ExpressionStep { op: ElementwiseOp::Max, a: Operand::Input(0), b: Operand::Constant(0) },
            ExpressionStep { op: ElementwiseOp::Min, a: Operand::Step(0), b: Operand::Constant(1) },
        ];
        Self::new(&steps, &[least, most])
    }

    /// A step for each operation, for a test to compile.
    pub fn with_every_op() -> Self {
        let step = |(index, op): (usize, ElementwiseOp)| {
            let a = index.checked_sub(1).map_or(Operand::Input(0), |earlier| Operand::Step(earlier as u8));
            ExpressionStep { op, a, b: Operand::Constant(0) }
        };
        Self::new(&ElementwiseOp::ALL.into_iter().enumerate().map(step).collect::<Vec<_>>(), &[])
    }

    /// Whether it is a few instructions, none of them a division or a special function.
    pub fn is_cheap(&self) -> bool {
        self.steps.len() <= 4 && self.steps.iter().all(|step| !step.op.is_unary() && step.op != ElementwiseOp::Div)
    }

    /// A kernel's last template arguments.
    pub fn args(&self) -> impl Iterator<Item = Arg> {
        self.steps.iter().copied().map(Arg::Step)
    }
}
