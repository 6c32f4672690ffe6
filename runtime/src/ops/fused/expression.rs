//! A chain of elementwise operators, in SSA form.

use crate::{Error, Result};

/// The most tensors that an [`Expression`] reads.
pub const MAX_INPUTS: usize = 8;

/// The most steps in an [`Expression`].
pub const MAX_STEPS: usize = 24;

/// The most constants in an [`Expression`]: one for each operand.
pub const MAX_CONSTANTS: usize = 2 * MAX_STEPS;

/// Each gives the same NaNs and infinities as the plain operator. The discriminant is its code in `steps`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ElementwiseOp {
    Add,
    Sub,
    Mul,
    Div,
    /// NaN if either operand is.
    Max,
    /// NaN if either operand is.
    Min,
    /// `b` is the slope.
    LeakyRelu,
    Sigmoid,
    Tanh,
    Gelu,
    GeluTanh,
    Erf,
    Exp,
    Sqrt,
    Rsqrt,
    Abs,
}

impl ElementwiseOp {
    /// In the order of their codes.
    pub const ALL: [Self; 16] = {
        use ElementwiseOp::*;
        [Add, Sub, Mul, Div, Max, Min, LeakyRelu, Sigmoid, Tanh, Gelu, GeluTanh, Erf, Exp, Sqrt, Rsqrt, Abs]
    };

    /// Whether it ignores `b`.
    #[inline]
    pub fn is_unary(self) -> bool {
        self > Self::LeakyRelu
    }
}

/// In `steps`, input `i` is `i`, constant `i` is `1000 + i`, and the result of step `i` is `2000 + i`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Operand {
    Input(u8),
    Constant(u8),
    Step(u8),
}

const FIRST_CONSTANT: i64 = 1000;
const FIRST_STEP: i64 = 2000;

impl Operand {
    fn encode(self) -> i64 {
        match self {
            Self::Input(index) => i64::from(index),
            Self::Constant(index) => FIRST_CONSTANT + i64::from(index),
            Self::Step(index) => FIRST_STEP + i64::from(index),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ExpressionStep {
    pub op: ElementwiseOp,
    pub a: Operand,
    /// In a parsed unary step it equals `a`.
    pub b: Operand,
}

impl ExpressionStep {
    /// The step's three items in `steps`.
    pub fn encode(self) -> [i64; 3] {
        [self.op as i64, self.a.encode(), self.b.encode()]
    }
}

/// Steps whose operands all exist and come before them. The result is the last step's, or input 0 if there is none.
#[derive(Clone, Copy, Debug)]
pub struct Expression<'a> {
    inputs: usize,
    steps: [ExpressionStep; MAX_STEPS],
    len: usize,
    constants: &'a [f64],
}

impl<'a> Expression<'a> {
    /// Decodes `steps`, which are triples from [`ExpressionStep::encode`], for this many `inputs`.
    pub fn parse(inputs: usize, steps: &[i64], constants: &'a [f64]) -> Result<Self> {
        if !(1..=MAX_INPUTS).contains(&inputs) {
            let error = Error::invalid("inputs", "has {} tensors, but must have from 1 to {}");
            return Err(error.with(inputs).with(MAX_INPUTS));
        }
        let (triples, rest) = steps.as_chunks::<3>();
        if !rest.is_empty() || triples.len() > MAX_STEPS {
            let error = Error::invalid("steps", "has {} items, but must have at most {} triples");
            return Err(error.with(steps.len()).with(MAX_STEPS));
        }
        if constants.len() > MAX_CONSTANTS {
            let error = Error::invalid("constants", "has {} items, past the limit of {}");
            return Err(error.with(constants.len()).with(MAX_CONSTANTS));
        }

        let unused = ExpressionStep { op: ElementwiseOp::Add, a: Operand::Input(0), b: Operand::Input(0) };
        let mut expression = Self { inputs, steps: [unused; MAX_STEPS], len: 0, constants };
        for (index, &triple) in triples.iter().enumerate() {
            expression.steps[index] = expression.decode_next(triple)?;
            expression.len += 1;
        }
        Ok(expression)
    }

    /// How many tensors it reads.
    #[inline]
    pub fn inputs(&self) -> usize {
        self.inputs
    }

    #[inline]
    pub fn steps(&self) -> &[ExpressionStep] {
        &self.steps[..self.len]
    }

    /// Kernels round these to float32.
    #[inline]
    pub fn constants(&self) -> &'a [f64] {
        self.constants
    }

    /// The value of an [`Operand::Constant`] among the steps.
    #[inline]
    pub fn constant(&self, index: u8) -> f32 {
        self.constants[usize::from(index)] as f32
    }

    #[inline]
    fn decode_next(&self, [code, a, b]: [i64; 3]) -> Result<ExpressionStep> {
        let Some(&op) = usize::try_from(code).ok().and_then(|code| ElementwiseOp::ALL.get(code)) else {
            return Err(Error::invalid("steps", "has the unknown operation {} in step {}").with(code).with(self.len));
        };
        let a = self.decode_operand(a)?;
        let b = if op.is_unary() { a } else { self.decode_operand(b)? };
        Ok(ExpressionStep { op, a, b })
    }

    #[inline]
    fn decode_operand(&self, code: i64) -> Result<Operand> {
        let index_among = |first: i64, count: usize| {
            let is_among = (first..first + count as i64).contains(&code);
            is_among.then(|| (code - first) as u8)
        };
        let operand = (index_among(0, self.inputs).map(Operand::Input))
            .or_else(|| index_among(FIRST_CONSTANT, self.constants.len()).map(Operand::Constant))
            .or_else(|| index_among(FIRST_STEP, self.len).map(Operand::Step));
        operand.ok_or_else(|| {
            let error = Error::invalid("steps", "has {} in step {}, which is no input, constant or earlier step");
            error.with(code).with(self.len)
        })
    }
}
