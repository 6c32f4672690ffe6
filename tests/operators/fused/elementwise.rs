use fastrand::Rng;
use rushlight_runtime::internal::ops::fused::{ElementwiseOp, ExpressionStep, MAX_INPUTS, MAX_STEPS, Operand};

use super::{DTYPES, Expression, cast};
use crate::harness::*;
use crate::samples::*;

on_every_device!(
    each_step_keeps_the_special_values_of_its_operator,
    expressions_broadcast_in_any_dim_order,
    expressions_take_every_tail
);

fn run(bench: &Bench, expression: &Expression, inputs: &[OwnedTensor], dim_order: &[u8]) -> OwnedTensor {
    let list = Argument::Tensors(inputs.iter().map(|input| Some(copy(input))).collect());
    let args = [("inputs", list), ("out", out_in(dim_order))].into_iter().chain(expression.args());
    bench.run("fused::elementwise.out", args).swap_remove(0)
}

fn each_step_keeps_the_special_values_of_its_operator(bench: &Bench) {
    let sizes =
        [0.0, 1e-30, 0.3, 1.0, 5.5, 6.0, 20.0, 87.0, 88.5, 89.0, 110.0, 1e6, 1e20, 3e38, f64::INFINITY, f64::NAN];
    let values: Vec<f64> = sizes.into_iter().flat_map(|size| [size, -size]).collect();
    let column = tensor(DType::F32, &[values.len(), 1], |position| values[position]);
    let row = tensor(DType::F32, &[values.len()], |position| values[position]);
    let inputs = [column, row];
    for op in ElementwiseOp::ALL {
        let slopes: &[f64] = if op == ElementwiseOp::LeakyRelu { &[0.0, 0.1, -2.0] } else { &[0.0] };
        for &slope in slopes {
            let b = if op == ElementwiseOp::LeakyRelu { Operand::Constant(0) } else { Operand::Input(1) };
            let expression = Expression::new(&[(op, Operand::Input(0), b)], &[slope]);
            let got = run(bench, &expression, &inputs, &[0, 1]);
            let want = broadcast(&expression.evaluate(&inputs), got.shape());
            assert_close(&got, &want, 1e-6, &format!("{op:?}"));
            // A later division would turn these into infinities.
            let is_zero_in_both = |(got, want): (f64, &f64)| *want != 0.0 || got.abs() < 1e-30;
            assert!(floats(&got).into_iter().zip(&want).all(is_zero_in_both), "{op:?} misses a zero");
        }
    }
}

/// Its values stay small, and it is continuous, so rounding can't grow.
fn random_expression(rng: &mut Rng, inputs: usize) -> Expression {
    use ElementwiseOp::*;
    let mut expression = Expression { steps: Vec::new(), constants: vec![0.5, -1.25, 3.0] };
    let len = if rng.usize(..8) == 0 { MAX_STEPS } else { rng.usize(..6) };
    for index in 0..len as u8 {
        let mut operand = || match rng.usize(..4) {
            0 => Operand::Constant(rng.u8(..3)),
            1 | 2 if index > 0 => Operand::Step(rng.u8(..index)),
            _ => Operand::Input(rng.u8(..inputs as u8)),
        };
        let (a, b) = (operand(), operand());
        let op = [Add, Sub, Max, Min, Sigmoid, Tanh, Gelu, GeluTanh, Erf, Abs][rng.usize(..10)];
        expression.steps.push(ExpressionStep { op, a, b });
    }
    expression
}

fn expressions_broadcast_in_any_dim_order(bench: &Bench) {
    let rng = &mut Rng::with_seed(1);
    for case in 0..90 {
        let shape: Vec<usize> = match case {
            0..3 => vec![3, 70, 130],
            _ => (0..rng.usize(..=4)).map(|dim| rng.usize(1..=[70, 5, 3, 3][dim])).collect(),
        };
        let dtype = DTYPES[case / 2 % 3];
        let order = random_dim_order(rng, shape.len());
        let is_uniform = case % 2 == 0;
        let mut input = |index: usize| {
            if is_uniform || index == 0 {
                return in_order(&sample(rng, dtype, &shape), &order);
            }
            let dims = &shape[rng.usize(..=shape.len())..];
            let own: Vec<usize> = dims.iter().map(|&size| if rng.bool() { size } else { 1 }).collect();
            sample(rng, dtype, &own)
        };
        let inputs: Vec<OwnedTensor> = (0..1 + case % MAX_INPUTS).map(&mut input).collect();
        let expression = random_expression(rng, inputs.len());
        let exact: Vec<OwnedTensor> = inputs.iter().map(|input| cast(input, DType::F64)).collect();
        let got = run(bench, &expression, &inputs, &order);
        let want = broadcast(&expression.evaluate(&exact), &shape);
        assert_close(&got, &want, tolerance(dtype).max(2e-5), &format!("{expression:?} of {inputs:?}"));
    }
}

fn expressions_take_every_tail(bench: &Bench) {
    use {ElementwiseOp::*, Operand::*};
    let rng = &mut Rng::with_seed(2);
    let expression = Expression::new(&[(Mul, Input(0), Input(1)), (Sub, Step(0), Constant(0))], &[0.25]);
    for len in (1..=65).chain(255..=257) {
        let inputs = [(); 2].map(|()| sample(rng, DType::F32, &[len]));
        assert_same(&run(bench, &expression, &inputs, &[0]), &expression.evaluate(&inputs), &format!("{len} elements"));
    }
}
