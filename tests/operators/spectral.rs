//! The Fourier transform, and the distances between rows.

use std::f64::consts::TAU;

use fastrand::Rng;
use rushlight::Complex;

use crate::harness::*;

#[test]
fn the_fft_of_any_length_is_the_plain_sum() {
    let (bench, rng) = (Bench::cpu(), &mut Rng::with_seed(1));
    // Powers of two, small factors, and primes past the largest radix.
    for (shape, dim) in [
        ([300, 32, 1], 1),
        ([2, 1, 512], 2),
        ([3, 400, 2], 1),
        ([67, 2, 5], 0),
        ([1, 2, 2 * 257], 2),
        ([2, 61 * 3, 1], 1),
    ] {
        let values: Vec<f64> = (0..shape.iter().product()).map(|_| rng.f64() - 0.5).collect();
        let (input, (_, len, inner)) =
            (in_order(&tensor(DType::F64, &shape, |at| values[at]), &random_dim_order(rng, 3)), around(&shape, dim));
        let args = [
            ("self", arg(&input)),
            ("dim", int(dim)),
            ("normalization", int(0)),
            ("onesided", Argument::Scalar(false.into())),
        ];
        for (at, got) in bench.run("aten::_fft_r2c.out", args)[0].data::<Complex<f64>>().unwrap().iter().enumerate() {
            let (frequency, start) = (at / inner % len, at - at / inner % len * inner);
            let term = |time: usize| {
                Complex::from_polar(values[start + time * inner], -TAU * (frequency * time % len) as f64 / len as f64)
            };
            assert!((got - (0..len).map(term).sum::<Complex<f64>>()).norm() < 1e-11, "{shape:?} at {at}");
        }
    }
}

#[test]
fn distances_are_the_plain_norms() {
    let (bench, rng, (count, len)) = (Bench::cpu(), &mut Rng::with_seed(2), (130, 37));
    let values: Vec<f64> = (0..count * len).map(|_| rng.i64(-4..4) as f64).collect();
    let rows = tensor(DType::F32, &[count, len], |at| values[at]);
    for p in [1.0, 2.0, 2.5] {
        let distance = |(a, b): (usize, usize)| {
            (0..len).map(|at| (values[a * len + at] - values[b * len + at]).abs().powf(p)).sum::<f64>().powf(1.0 / p)
        };
        let (pairs, p) = ((0..count * count).map(|at| (at / count, at % count)), || Argument::Scalar(p.into()));
        let got = bench.run("aten::_cdist_forward.out", [("x1", arg(&rows)), ("x2", arg(&rows)), ("p", p())]);
        assert_close(&got[0], &pairs.clone().map(distance).collect::<Vec<_>>(), 1e-5, "cdist");
        let got = bench.run("aten::_pdist_forward.out", [("self", arg(&rows)), ("p", p())]);
        assert_close(&got[0], &pairs.filter(|(a, b)| a < b).map(distance).collect::<Vec<_>>(), 1e-5, "pdist");
    }
}
