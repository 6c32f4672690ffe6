use std::f64::consts::{FRAC_1_SQRT_2, PI};

use rushlight_kernels_cuda::{Gpu, typed as ops};
use rushlight_runtime::DType;
use rushlight_runtime::internal::ops::fused::{ElementwiseOp as Op, ExpressionStep, Operand};

use crate::array::{Array, DTYPES, Expected, Maker};

pub fn steps(list: &[(Op, Operand, Operand)]) -> Vec<i64> {
    list.iter().flat_map(|&(op, a, b)| ExpressionStep { op, a, b }.encode()).collect()
}

pub fn apply(op: Op, a: f64, b: f64) -> f64 {
    match op {
        Op::Add => a + b,
        Op::Sub => a - b,
        Op::Mul => a * b,
        Op::Div => a / b,
        Op::Max | Op::Min if a.is_nan() || b.is_nan() => f64::NAN,
        Op::Max => a.max(b),
        Op::Min => a.min(b),
        Op::LeakyRelu if a > 0.0 => a,
        Op::LeakyRelu => a * b,
        Op::Sigmoid => 1.0 / (1.0 + (-a).exp()),
        Op::Tanh => a.tanh(),
        Op::Gelu => a / 2.0 * (1.0 + libm::erf(a * FRAC_1_SQRT_2)),
        Op::GeluTanh => a / 2.0 * (1.0 + ((2.0 / PI).sqrt() * (a + 0.044715 * a.powi(3))).tanh()),
        Op::Erf => libm::erf(a),
        Op::Exp => a.exp(),
        Op::Sqrt => a.sqrt(),
        Op::Rsqrt => 1.0 / a.sqrt(),
        Op::Abs => a.abs(),
    }
}

#[test]
#[ignore = "needs a GPU"]
fn every_operation_keeps_nans_and_infinities() {
    const SPECIAL: [f64; 7] = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 0.0, 60_000.0, -60_000.0, 1.0];
    let gpu = Gpu::open(0).unwrap();
    for dtype in [DType::F16, DType::F32] {
        let mut maker = Maker::new(&gpu, dtype);
        let a = maker.edited(&[1024], &[], |at, value| if at < 49 { SPECIAL[at % 7] } else { 8.0 * value });
        let b = maker.edited(&[1024], &[], |at, value| if at < 49 { SPECIAL[at / 7] } else { value });
        for op in Op::ALL {
            let steps = steps(&[(op, Operand::Input(0), Operand::Input(1))]);
            maker.check(
                &format!("{op:?}"),
                (&[1024], &[]),
                |context, out| ops::fused_elementwise_out(context, &[a.tensor(), b.tensor()], &steps, &[], out),
                |index| {
                    let value = apply(op, a.get(index), b.get(index));
                    Expected { value, tolerance: 1e-6 * value.abs() + if dtype == DType::F32 { 5e-7 } else { 8e-6 } }
                },
            );
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn inputs_broadcast_in_any_dim_order() {
    let gpu = Gpu::open(0).unwrap();
    let steps = steps(&[
        (Op::Mul, Operand::Input(0), Operand::Input(1)),
        (Op::Sub, Operand::Step(0), Operand::Input(2)),
        (Op::Mul, Operand::Constant(1), Operand::Input(3)),
        (Op::Add, Operand::Step(1), Operand::Step(2)),
    ]);
    for dtype in DTYPES {
        for (shape, skip) in [([3, 16, 5, 24], 0), ([2, 5, 3, 7], 0), ([2, 8, 1, 8], 1), ([0, 8, 2, 2], 0)] {
            let mut maker = Maker::new(&gpu, dtype);
            maker.skip = skip;
            let inputs = [
                maker.random(&shape, &[0, 2, 3, 1]),
                maker.random(&[shape[1], 1, 1], &[]),
                maker.random(&shape, &[]),
                maker.random(&[], &[]),
            ];
            for order in [&[][..], &[0, 2, 3, 1]] {
                maker.check(
                    &format!("{shape:?} {order:?}"),
                    (&shape, order),
                    |context, out| {
                        ops::fused_elementwise_out(
                            context,
                            &inputs.each_ref().map(Array::tensor),
                            &steps,
                            &[0.0, 3.0],
                            out,
                        )
                    },
                    |index| {
                        let [a, b, c, d] = inputs.each_ref().map(|input| input.get(index));
                        Expected { value: a * b - c + 3.0 * d, tolerance: 1e-6 }
                    },
                );
            }
        }
    }
}
