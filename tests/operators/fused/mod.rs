//! The fused operators, against chains of the plain ones on the CPU.

mod attention;
mod convolution;
mod elementwise;
mod linear;
mod max_pool;
mod quantized;
mod winograd;

use fastrand::Rng;
use rushlight_kernels_portable::internal::Packing;
use rushlight_runtime::internal::ops::fused::{ElementwiseOp, ExpressionStep, Operand};

use crate::harness::*;
use crate::samples::*;

type Args = Vec<(&'static str, Argument)>;

const DTYPES: [DType; 3] = [DType::F32, DType::F16, DType::BF16];

/// The CPU, with guards that leave packed bytes aligned for their floats.
fn packing_bench() -> Bench {
    Bench::with_guards(Device::Cpu, [64, 4, 12])
}

/// The `weight`, `weight_size` and `packing` arguments.
fn weight_args(weight: &OwnedTensor, packing: Option<Packing>) -> Args {
    let size = ("weight_size", ints(weight.shape()));
    let Some(packing) = packing else { return vec![("weight", arg(weight)), size, ("packing", int(0))] };
    let mut packed = OwnedTensor::zeros(Meta::new(DType::U8, &[packing.bytes()]).unwrap()).unwrap();
    packing.pack(&weight.as_tensor(), packed.bytes_mut()).unwrap();
    vec![("weight", arg(&packed)), size, ("packing", int(packing.id()))]
}

fn optional(tensor: Option<&OwnedTensor>) -> Argument {
    tensor.map_or(Argument::None, arg)
}

/// The same values as `dtype`, in the default dim order.
fn cast(source: &OwnedTensor, dtype: DType) -> OwnedTensor {
    let values = floats(source);
    tensor(dtype, source.shape(), |position| values[position])
}

/// One call of a plain operator on the CPU.
fn plain<'a>(operator: &str, args: impl IntoIterator<Item = (&'a str, Argument)>) -> OwnedTensor {
    thread_local!(static BENCH: Bench = Bench::cpu());
    BENCH.with(|bench| bench.run_once(operator, args).swap_remove(0))
}

#[derive(Clone, Debug, Default)]
struct Expression {
    steps: Vec<ExpressionStep>,
    constants: Vec<f64>,
}

impl Expression {
    fn new(steps: &[(ElementwiseOp, Operand, Operand)], constants: &[f64]) -> Self {
        Self {
            steps: steps.iter().map(|&(op, a, b)| ExpressionStep { op, a, b }).collect(),
            constants: constants.into(),
        }
    }

    /// One of the activations that follow a layer.
    fn activation(rng: &mut Rng) -> Self {
        use {ElementwiseOp::*, Operand::*};
        let x = Input(0);
        match rng.usize(..9) {
            0 => Self::default(),
            1 => Self::new(&[(Max, x, Constant(0))], &[0.0]),
            2 => Self::new(&[(Max, x, Constant(0)), (Min, Step(0), Constant(1))], &[-3.0, 6.0]),
            3 => Self::new(&[(Gelu, x, x)], &[]),
            4 => Self::new(&[(Min, x, Constant(0)), (Sigmoid, Step(0), x), (Mul, Step(0), Step(1))], &[9.0]),
            6 => Self::new(&[(Sigmoid, x, x), (Mul, x, Step(0))], &[]),
            7 => {
                let gate = [(Add, x, Constant(0)), (Max, Step(0), Constant(1)), (Min, Step(1), Constant(2))];
                Self::new(&[&gate[..], &[(Mul, x, Step(2)), (Div, Step(3), Constant(2))]].concat(), &[3.0, 0.0, 6.0])
            }
            // The clamps can't be folded away, since what they clamp is read again.
            5 => Self::new(&[(Max, x, Constant(0)), (Add, Step(0), x)], &[1.0]),
            _ => Self::new(&[(Max, x, Constant(0)), (Min, Step(0), Constant(1)), (Sub, Step(0), Step(1))], &[0.0, 2.0]),
        }
    }

    fn args(&self) -> Args {
        let steps = self.steps.iter().flat_map(|step| step.encode()).collect();
        vec![("steps", Argument::Ints(steps)), ("constants", Argument::Floats(self.constants.clone()))]
    }

    /// By a plain operator for each step, in the inputs' dtype.
    fn evaluate(&self, inputs: &[OwnedTensor]) -> OwnedTensor {
        let mut results: Vec<OwnedTensor> = Vec::new();
        for step in &self.steps {
            let operand = |operand| match operand {
                Operand::Input(index) => copy(&inputs[usize::from(index)]),
                Operand::Constant(index) => tensor(inputs[0].dtype(), &[], |_| self.constants[usize::from(index)]),
                Operand::Step(index) => copy(&results[usize::from(index)]),
            };
            let a = ("self", Argument::Tensor(operand(step.a)));
            let name = format!("{:?}", step.op).to_lowercase();
            let (operator, second) = match step.op {
                ElementwiseOp::LeakyRelu => {
                    ("leaky_relu", Some(("negative_slope", scalar(floats(&operand(step.b))[0]))))
                }
                ElementwiseOp::GeluTanh => ("gelu", Some(("approximate", Argument::Str("tanh".into())))),
                op if op.is_unary() => (&*name, None),
                _ => (&*name, Some(("other", Argument::Tensor(operand(step.b))))),
            };
            let operator = format!("aten::{operator}.out").replace("max", "maximum").replace("min", "minimum");
            results.push(plain(&operator, [a].into_iter().chain(second)));
        }
        results.pop().unwrap_or_else(|| copy(&inputs[0]))
    }
}

/// What follows the sums of a layer.
struct Epilogue {
    bias: Option<OwnedTensor>,
    residual: Option<OwnedTensor>,
    activation: Expression,
}

impl Epilogue {
    /// The residual is in the default dim order.
    fn random(rng: &mut Rng, dtype: DType, out_shape: &[usize], channels: usize) -> Self {
        let bias = rng.bool().then(|| sample(rng, dtype, &[channels]));
        let residual = rng.bool().then(|| cast(&sample(rng, dtype, out_shape), dtype));
        Self { bias, residual, activation: Expression::activation(rng) }
    }

    fn args(&self) -> Args {
        let tensors = [("bias", optional(self.bias.as_ref())), ("residual", optional(self.residual.as_ref()))];
        tensors.into_iter().chain(self.activation.args()).collect()
    }

    /// Holds `got` to the result for these float64 `sums`, which include the bias. Either may be rounded to the dtype.
    #[track_caller]
    fn assert_result(&self, got: &OwnedTensor, sums: &OwnedTensor, what: &str) {
        let total = match &self.residual {
            Some(residual) => {
                plain("aten::add.out", [("self", arg(sums)), ("other", arg(&cast(residual, DType::F64)))])
            }
            None => copy(sums),
        };
        let want = floats(&self.activation.evaluate(&[total]));
        assert_eq!(got.shape(), sums.shape(), "{what}");
        let tolerance = 2.0 * tolerance(got.dtype());
        for (position, ((got, want), sum)) in floats(got).into_iter().zip(want).zip(floats(sums)).enumerate() {
            let is_close = (got - want).abs() <= tolerance * (1.0 + want.abs() + sum.abs());
            assert!(is_close, "{what}, {:?}: element {position} is {got}, not {want}", self.activation);
        }
    }
}
