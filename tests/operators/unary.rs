//! Functions of one element. The float32 polynomials' error bounds are tested beside them.

use fastrand::Rng;

use crate::harness::*;
use crate::samples::*;

on_every_device!(functions_reach_every_element, large_angles_among_small_ones_are_reduced_exactly, glu_halves_any_dim);

type Reference = fn(f64) -> f64;

fn functions_reach_every_element(bench: &Bench) {
    let rng = &mut Rng::with_seed(1);
    let functions: [(&str, Reference); 6] = [
        ("aten::exp.out", f64::exp),
        ("aten::tanh.out", f64::tanh),
        ("aten::sqrt.out", f64::sqrt),
        ("aten::round.out", f64::round_ties_even),
        ("aten::ceil.out", f64::ceil),
        ("aten::relu.out", |x| x.max(0.0)),
    ];
    for (operator, reference) in functions {
        for (dtype, shape) in [(DType::F32, [3, 131, 101]), (DType::F16, [5, 3, 301]), (DType::F64, [67, 2, 9])] {
            let input = sample(rng, dtype, &shape);
            let got = bench.run(operator, [("self", arg(&input)), ("out", out_in(&random_dim_order(rng, 3)))]);
            let want: Vec<f64> = floats(&input).into_iter().map(reference).collect();
            assert_close(&got[0], &want, tolerance(dtype), &format!("{operator} of {input:?}"));
        }
    }
}

fn large_angles_among_small_ones_are_reduced_exactly(bench: &Bench) {
    let input = tensor(DType::F32, &[5000], |i| if i % 97 == 0 { 1.01f64.powi(i as i32) } else { i as f64 });
    let want: Vec<f64> = floats(&input).into_iter().map(f64::sin).collect();
    assert_close(&bench.run("aten::sin.out", [("self", arg(&input))])[0], &want, 3e-7, "sin");
}

fn glu_halves_any_dim(bench: &Bench) {
    let rng = &mut Rng::with_seed(2);
    for dim in 0..3 {
        let input = sample(rng, DType::F32, &[6, 34, 250]);
        let values = floats(&input);
        let (_, len, inner) = around(input.shape(), dim);
        let gated = |slab: &[f64]| -> Vec<f64> {
            let (first, gates) = slab.split_at(len / 2 * inner);
            first.iter().zip(gates).map(|(x, gate)| x / (1.0 + (-gate).exp())).collect()
        };
        let want: Vec<f64> = values.chunks(len * inner).flat_map(gated).collect();
        let got = bench.run("aten::glu.out", [("self", arg(&input)), ("dim", int(dim))]);
        assert_close(&got[0], &want, 3e-6, &format!("{input:?} along {dim}"));
    }
}
