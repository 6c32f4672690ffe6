//! The `quantized_decomposed` operators.

use fastrand::Rng;
use rushlight_cli::formats::literal;

use crate::harness::*;
use crate::notation::parse_call;

/// `record_quantized.py` wrote both files.
#[test]
fn results_are_those_of_the_python_definitions() {
    assert_recorded(include_str!("cases/quantized.txt"), include_str!("quantized_expected.txt"));
}

/// Each line of `calls` must give exactly the tensors on that line of `expected`.
pub fn assert_recorded(calls: &str, expected: &str) {
    let bench = Bench::cpu();
    assert_eq!(calls.lines().count(), expected.lines().count());
    for (line, expected) in calls.lines().zip(expected.lines()) {
        let got = bench.call(&parse_call(&rushlight::registry(), line).unwrap()).unwrap();
        assert_eq!(got.len(), expected.split(' ').count());
        for ((_, got), want) in got.iter().zip(expected.split(' ')) {
            assert_same(got, &literal::tensor(&want.into()).unwrap(), line);
        }
    }
}

#[test]
fn quantizing_undoes_dequantizing_in_any_layout() {
    let bench = Bench::cpu();
    let rng = &mut Rng::with_seed(1);
    for (axis, dtype) in [(0, DType::F32), (1, DType::F64), (2, DType::F32)] {
        let quantized = in_order(&noise(rng, DType::I8, &[37, 9, 301]), &random_dim_order(rng, 3));
        let channels = quantized.size(axis);
        let (scales, points) = (
            tensor(dtype, &[channels], |at| (at + 1) as f64 / 8.0),
            tensor(DType::I64, &[channels], |at| at as i64 % 9),
        );
        let mut run = |operator, input: &OwnedTensor| {
            let shared = [
                ("scales", arg(&scales)),
                ("zero_points", arg(&points)),
                ("axis", int(axis)),
                ("dtype", Argument::DType(DType::I8)),
            ];
            let rest = [
                ("input", arg(input)),
                ("quant_min", int(-128)),
                ("quant_max", int(127)),
                ("out", out_in(&random_dim_order(rng, 3))),
            ];
            bench.run(operator, shared.into_iter().chain(rest)).remove(0)
        };
        let real = run("quantized_decomposed::dequantize_per_channel.out", &quantized);
        let inner = around(quantized.shape(), axis).2;
        let want = |(at, code): (usize, Scalar)| {
            (code.to_f64() - (at / inner % channels % 9) as f64) * (at / inner % channels + 1) as f64 / 8.0
        };
        assert_close(
            &real,
            &numbers(&quantized).into_iter().enumerate().map(want).collect::<Vec<_>>(),
            0.0,
            "dequantized",
        );
        assert_eq!(numbers(&run("quantized_decomposed::quantize_per_channel.out", &real)), numbers(&quantized));
    }
}

#[test]
fn mixed_products_match_a_dequantized_matrix() {
    let bench = Bench::cpu();
    let rng = &mut Rng::with_seed(2);
    let (rows, columns) = (301, 600);
    let weight = noise(rng, DType::I8, &[rows, columns]);
    let scale = |group: usize| (group % 5 + 1) as f64 / 4.0;
    let codes = numbers(&weight);
    for (operator, groups, k, width) in [
        ("quantized_decomposed::mixed_mm.out", 1, rows, columns),
        ("quantized_decomposed::mixed_linear.out", 3, columns, rows),
    ] {
        let (input, scales) =
            (tensor(DType::F32, &[3, k], |at| at as i64 % 7 - 3), tensor(DType::F32, &[rows, groups], scale));
        let term = |at: usize, step: usize| {
            let stored = if groups == 1 { step * columns + at % width } else { at % width * columns + step };
            ((at / width * k + step) as i64 % 7 - 3) as f64
                * codes[stored].to_f64()
                * scale(stored / (columns / groups))
        };
        let want: Vec<f64> = (0..3 * width).map(|at| (0..k).map(|step| term(at, step)).sum()).collect();
        assert_close(
            &bench.run(operator, [("input", arg(&input)), ("weight", arg(&weight)), ("weight_scales", arg(&scales))])
                [0],
            &want,
            0.0,
            operator,
        );
    }
}
