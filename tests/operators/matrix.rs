//! Matrix products, with shapes on both sides of every tile and block size.

use fastrand::Rng;

use crate::harness::*;
use crate::samples::*;

on_every_device!(addmm_takes_any_shape_and_order, bmm_takes_any_shape_and_order);

const SHAPES: [[usize; 3]; 12] = [
    [1, 1, 1],
    [1, 70, 45],
    [2, 130, 33],
    [50, 1, 70],
    [5, 40, 300],
    [7, 9, 5],
    [9, 24, 800],
    [13, 17, 19],
    [11, 600, 9],
    [260, 15, 7],
    [62, 90, 410],
    [3, 4, 0],
];

fn matmul(left: &[f64], right: &[f64], [rows, columns, k]: [usize; 3]) -> Vec<f64> {
    let sum = |row: usize, column: usize| (0..k).map(|at| left[row * k + at] * right[at * columns + column]).sum();
    (0..rows * columns).map(|at| sum(at / columns, at % columns)).collect()
}

fn addmm_takes_any_shape_and_order(bench: &Bench) {
    let rng = &mut Rng::with_seed(1);
    for shape @ [rows, columns, k] in SHAPES {
        for (dtype, alpha, order) in [(DType::F32, 1.0, [0, 1]), (DType::F32, 1.0, [1, 0]), (DType::F16, 0.5, [1, 0])] {
            // Sevenths are rounded, so a change in the order of the sums would show.
            let left = tensor(dtype, &[rows, k], |_| f64::from(rng.i32(-9..9)) / 7.0);
            let right = in_order(&sample(rng, dtype, &[k, columns]), &order);
            let addend_shape = [rows, columns].map(|size| if rng.bool() { size } else { 1 });
            let addend = sample(rng, dtype, &addend_shape);
            let sums = matmul(&floats(&left), &floats(&right), shape);
            let want: Vec<f64> =
                sums.iter().zip(broadcast(&addend, &shape[..2])).map(|(sum, term)| alpha * sum + term).collect();
            let args = [("self", arg(&addend)), ("mat1", arg(&left)), ("mat2", arg(&right)), ("alpha", scalar(alpha))];
            let what = format!("{addend:?} + {left:?} times {right:?}");
            assert_close(&bench.run("aten::addmm.out", args)[0], &want, tolerance(dtype).max(2e-4), &what);
        }
    }
}

fn bmm_takes_any_shape_and_order(bench: &Bench) {
    let rng = &mut Rng::with_seed(2);
    for shape @ [rows, columns, k] in SHAPES.into_iter().filter(|shape| shape.iter().product::<usize>() < 200_000) {
        for dtype in [DType::F32, DType::F64, DType::I32] {
            let (left, right) = (sample(rng, dtype, &[3, rows, k]), sample(rng, dtype, &[3, k, columns]));
            let (a, b) = (floats(&left), floats(&right));
            let want: Vec<f64> =
                (0..3).flat_map(|i| matmul(&a[i * rows * k..], &b[i * k * columns..], shape)).collect();
            let got = bench.run("aten::bmm.out", [("self", arg(&left)), ("mat2", arg(&right))]);
            assert_close(&got[0], &want, 0.0, &format!("{left:?} times {right:?}"));
        }
    }
}
