//! Evaluates the steps of a fused expression, each over a chunk of values that stays in the first-level cache.
//!
//! Arithmetic rounds at each step, as the separate operators do.

use core::mem::MaybeUninit;

use rushlight_runtime::IS_SMALL_TARGET;
use rushlight_runtime::internal::ops::fused::{ElementwiseOp, ExpressionStep, MAX_STEPS, Operand};

use super::Grid;
use crate::math::Group;
use crate::simd::{MAX_LANES, Simd, for_each_piece, with_simd};

/// Enough values to repay choosing a step's loop. It is a multiple of every [`Group::LEN`] of the target.
const CHUNK: usize = if IS_SMALL_TARGET { 4 * MAX_LANES } else { 256 };

/// The result of each step, for one chunk. Clearing it would cost a tiny tensor more than its arithmetic does.
#[repr(align(64))]
struct Results(MaybeUninit<[[f32; CHUNK]; MAX_STEPS]>);

/// The last steps of an expression.
#[derive(Clone, Copy)]
pub(crate) struct Program<'a> {
    pub steps: &'a [ExpressionStep],
    pub constants: &'a [f64],
    /// How many steps come before these. Input 0 stands for the result of the last of them.
    pub skipped: usize,
}

/// An operand's values in a chunk.
#[derive(Clone, Copy)]
enum Source {
    Splat(f32),
    /// As many as the chunk has.
    Values(*const f32),
}

impl Program<'_> {
    /// Fills `out`. Each of `inputs` is as long as a row, or has one element. With none, `out` is the one input.
    pub(crate) fn run(&self, inputs: &[&[f32]], mut out: Grid<'_, f32>) {
        let columns = out.columns();
        assert!(inputs.iter().all(|input| input.len() == 1 || input.len() == columns));
        if let Some(gated) = self.as_gated().filter(|_| inputs.is_empty()) {
            return with_simd!(simd => for row in 0..out.rows() {
                gated.apply(simd, out.row(row));
            });
        }
        let copy = [ExpressionStep { op: ElementwiseOp::Max, a: Operand::Input(0), b: Operand::Input(0) }];
        let steps = if self.steps.is_empty() { &copy } else { self.steps };
        assert!(steps.len() <= MAX_STEPS);

        let mut results = Results(MaybeUninit::uninit());
        let results = results.0.as_mut_ptr().cast::<[f32; CHUNK]>();
        with_simd!(simd => for row in 0..out.rows() {
            for (chunk, out) in out.row(row).chunks_mut(CHUNK).enumerate() {
                let len = out.len();
                let out = out.as_mut_ptr();
                let input = |index: u8| match inputs {
                    [] => Source::Values(out),
                    _ => match inputs[usize::from(index)] {
                        &[only] => Source::Splat(only),
                        values => Source::Values(values[chunk * CHUNK..].as_ptr()),
                    },
                };
                for (index, step) in steps.iter().enumerate() {
                    let source = |operand: Operand| match operand {
                        Operand::Input(input_index) => input(input_index),
                        Operand::Constant(constant) => Source::Splat(self.constants[usize::from(constant)] as f32),
                        Operand::Step(step) => match usize::from(step).checked_sub(self.skipped) {
                            None => input(0),
                            Some(earlier) => {
                                assert!(earlier < index);
                                Source::Values(results.wrapping_add(earlier).cast())
                            }
                        },
                    };
                    let (a, b) = (source(step.a), source(step.b));
                    let target = if index + 1 == steps.len() { out } else { results.wrapping_add(index).cast() };
                    // SAFETY: each input has this chunk's `len` values, and so has the result of each earlier step.
                    unsafe { apply(simd, step.op, a, b, target, len) };
                }
            }
        });
    }
}

/// The commonest activations of several steps, which are worth a loop of their own.
#[derive(Clone, Copy)]
enum Gated {
    /// `x * sigmoid(x)`
    Silu,
    /// `x * clamp(x + shift, low, high) / divisor`
    HardSwish { shift: f32, low: f32, high: f32, divisor: f32 },
}

impl Program<'_> {
    fn as_gated(&self) -> Option<Gated> {
        use ElementwiseOp::{Add, Div, Max, Min, Mul, Sigmoid};
        const X: Operand = Operand::Input(0);
        let is_gate = |step: &ExpressionStep, gate: u8| {
            step.op == Mul && [(X, Operand::Step(gate)), (Operand::Step(gate), X)].contains(&(step.a, step.b))
        };
        // The constant of a step that is `op(a, constant)`.
        let constant = |step: &ExpressionStep, op: ElementwiseOp, a: Operand| match step.b {
            Operand::Constant(index) if step.op == op && step.a == a => {
                Some(self.constants[usize::from(index)] as f32).filter(|value| !value.is_nan())
            }
            _ => None,
        };
        match self.steps {
            _ if self.skipped > 0 => None,
            [ExpressionStep { op: Sigmoid, a: X, .. }, product] if is_gate(product, 0) => Some(Gated::Silu),
            [sum, raised, lowered, product, quotient] if is_gate(product, 2) => Some(Gated::HardSwish {
                shift: constant(sum, Add, X)?,
                low: constant(raised, Max, Operand::Step(0))?,
                high: constant(lowered, Min, Operand::Step(1))?,
                divisor: constant(quotient, Div, Operand::Step(3))?,
            }),
            _ => None,
        }
    }
}

impl Gated {
    #[inline(always)]
    fn apply<S: Simd>(self, simd: S, values: &mut [f32]) {
        for_each_piece!(Group::<S>::LEN, values.len(), |first, count| {
            let values = &mut values[first..][..count];
            let x = Group::read(simd, values);
            let result = match self {
                Self::Silu => x.silu(),
                Self::HardSwish { shift, low, high, divisor } => {
                    x * (x + x.all(shift)).max(x.all(low)).min(x.all(high)) / x.all(divisor)
                }
            };
            result.write(values);
        });
    }
}

/// # Safety
/// `a` and `b` must have `len` values, and `target` room for them. It may be one of them.
#[inline(always)]
unsafe fn apply<S: Simd>(simd: S, op: ElementwiseOp, a: Source, b: Source, target: *mut f32, len: usize) {
    macro_rules! map {
        (|$a:ident, $b:ident| $result:expr) => {
            for_each_piece!(Group::<S>::LEN, len, |first, count| {
                // SAFETY: the caller vouches for the values up to `len`.
                unsafe {
                    let ($a, $b) = (a.load(simd, first, count), b.load(simd, first, count));
                    store($result, target.add(first), count);
                }
            })
        };
    }
    match op {
        ElementwiseOp::Add => map!(|a, b| a + b),
        ElementwiseOp::Sub => map!(|a, b| a - b),
        ElementwiseOp::Mul => map!(|a, b| a * b),
        ElementwiseOp::Div => map!(|a, b| a / b),
        ElementwiseOp::Max => map!(|a, b| b.nan_or(a.max(b))),
        ElementwiseOp::Min => map!(|a, b| b.nan_or(a.min(b))),
        ElementwiseOp::LeakyRelu => map!(|a, b| a.leaky_relu(b)),
        ElementwiseOp::Sigmoid => map!(|a, _b| a.sigmoid()),
        ElementwiseOp::Tanh => map!(|a, _b| a.tanh()),
        ElementwiseOp::Gelu => map!(|a, _b| a.gelu()),
        ElementwiseOp::GeluTanh => map!(|a, _b| a.tanh_gelu()),
        ElementwiseOp::Erf => map!(|a, _b| a.erf()),
        ElementwiseOp::Exp => map!(|a, _b| a.exp()),
        ElementwiseOp::Sqrt => map!(|a, _b| a.sqrt()),
        ElementwiseOp::Rsqrt => map!(|a, _b| a.all(1.0) / a.sqrt()),
        ElementwiseOp::Abs => map!(|a, _b| a.abs()),
    }
}

/// Writes a group, or as much of it as `len` floats hold.
///
/// # Safety
/// Those must be writable.
#[inline(always)]
unsafe fn store<S: Simd>(group: Group<S>, target: *mut f32, len: usize) {
    let (simd, vectors) = group.into_parts();
    for (index, &vector) in vectors.iter().enumerate() {
        let first = index * S::LANES;
        // SAFETY: the caller vouches for the floats up to `len`.
        unsafe {
            if len >= Group::<S>::LEN {
                simd.store(target.add(first), vector);
            } else if first < len {
                simd.store_up_to(target.add(first), len - first, vector);
            }
        }
    }
}

impl Source {
    /// The group of `count` values from `first` on.
    ///
    /// # Safety
    /// Those must be there.
    #[inline(always)]
    unsafe fn load<S: Simd>(self, simd: S, first: usize, count: usize) -> Group<S> {
        match self {
            Self::Splat(value) => Group::splat(simd, value),
            // SAFETY: the caller vouches for the values, and the slice is gone before anything is written.
            Self::Values(values) => Group::read(simd, unsafe { core::slice::from_raw_parts(values.add(first), count) }),
        }
    }
}
