use fastrand::Rng;
use rushlight_kernels_portable::internal::Packing;

use super::{DTYPES, Epilogue, Expression, cast, optional, packing_bench, plain, weight_args};
use crate::harness::*;
use crate::samples::*;

on_every_device!(linear_matches_the_plain_operators);

/// M, N and K, on both sides of every tile and block size.
const SHAPES: [[usize; 3]; 11] = [
    [1, 1, 1],
    [1, 300, 45],
    [3, 130, 33],
    [50, 1, 70],
    [7, 9, 5],
    [9, 80, 830],
    [13, 17, 19],
    [11, 600, 9],
    [260, 15, 7],
    [40, 90, 310],
    [130, 20, 520],
];

fn check_every_shape(bench: &Bench, packs: bool) {
    let rng = &mut Rng::with_seed(1);
    for (index, [m, n, k]) in SHAPES.into_iter().enumerate() {
        for dtype in [DType::F32, DTYPES[1 + index % 2]] {
            let rows = if m % 2 == 0 { vec![2, m / 2] } else { vec![m] };
            let input = cast(&sample(rng, dtype, &[&rows[..], &[k]].concat()), dtype);
            let weight = sample(rng, dtype, &[n, k]);
            let epilogue = Epilogue::random(rng, dtype, &[&rows[..], &[n]].concat(), n);
            let packing = packs.then(|| Packing::for_linear(&weight, m).unwrap());
            let args = [("input", arg(&input))].into_iter().chain(weight_args(&weight, packing)).chain(epilogue.args());
            let got = &bench.run("fused::linear.out", args)[0];

            let bias = epilogue.bias.as_ref().map(|bias| cast(bias, DType::F64));
            let operands =
                [("input", &input), ("weight", &weight)].map(|(name, each)| (name, arg(&cast(each, DType::F64))));
            let sums = plain("aten::linear.out", operands.into_iter().chain([("bias", optional(bias.as_ref()))]));
            epilogue.assert_result(got, &sums, &format!("{input:?} times {weight:?}"));
        }
    }
}

fn linear_matches_the_plain_operators(bench: &Bench) {
    check_every_shape(bench, false);
}

#[test]
fn packed_linear_matches_the_plain_operators() {
    check_every_shape(&packing_bench(), true);
}

#[test]
fn packing_keeps_the_size_of_a_weight() {
    for dtype in DTYPES {
        let weight = Meta::new(dtype, &[50257, 768]).unwrap();
        assert!(Packing::for_linear(&weight, 1).unwrap().bytes() < weight.nbytes() + weight.nbytes() / 100);
        // A panel would be mostly padding.
        assert_eq!(Packing::for_linear(&Meta::new(dtype, &[2, 1 << 20]).unwrap(), 1), None);
    }
}

#[test]
fn a_packed_weight_of_another_layout_or_length_is_refused() {
    let packing = Packing::for_linear(&Meta::new(DType::F32, &[2, 3]).unwrap(), 1).unwrap();
    let error = |id: i64, bytes: usize| {
        let args = [
            ("input", arg(&tensor(DType::F32, &[3], |_| 1))),
            ("weight", arg(&tensor(DType::U8, &[bytes], |_| 0))),
            ("weight_size", ints(&[2, 3])),
            ("packing", int(id)),
        ];
        let epilogue = Epilogue { bias: None, residual: None, activation: Expression::default() };
        let outcome = packing_bench().try_run("fused::linear.out", args.into_iter().chain(epilogue.args()));
        format!("{:#}", outcome.unwrap_err())
    };
    assert!(error(packing.id() + 1, packing.bytes()).contains("no layout of this weight"));
    assert!(error(packing.id(), packing.bytes() - 4).contains("has 188 packed bytes, but must have 192"));
}
