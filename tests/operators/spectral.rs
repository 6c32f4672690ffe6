//! The Fourier transforms, and the distances between rows.

use std::f64::consts::TAU;

use fastrand::Rng;
use rushlight::Complex;

use crate::complex::{assert_near, complex_sample, complexes};
use crate::harness::*;
use crate::samples::*;

/// Powers of two, small factors, and primes past the largest radix, with the dim that has each.
const LINES: [([usize; 3], usize); 9] = [
    ([1100, 32, 1], 1),
    ([2, 1, 512], 2),
    ([3, 400, 2], 1),
    ([67, 2, 5], 0),
    ([1, 2, 2 * 257], 2),
    ([2, 61 * 3, 1], 1),
    ([3, 3, 90], 2),
    ([5, 2, 2], 2),
    ([9, 1, 1], 2),
];

/// The transform's definition along `dim`, with `sign` in the exponent.
fn plain_sums(values: &[Complex<f64>], shape: &[usize], dim: usize, sign: f64) -> Vec<Complex<f64>> {
    let (_, len, inner) = around(shape, dim);
    let roots: Vec<_> = (0..len).map(|k| Complex::from_polar(1.0, sign * TAU * k as f64 / len as f64)).collect();
    let sum = |at: usize| {
        let frequency = at / inner % len;
        let start = at - at / inner % len * inner;
        (0..len).map(|time| values[start + time * inner] * roots[frequency * time % len]).sum()
    };
    (0..values.len()).map(sum).collect()
}

#[test]
fn transforms_of_any_length_are_the_plain_sums() {
    let bench = Bench::cpu();
    let rng = &mut Rng::with_seed(1);
    for (shape, dim) in LINES {
        for (dtype, tolerance) in [(DType::Complex64, 2e-6), (DType::Complex128, 1e-13)] {
            let input = complex_sample(rng, dtype, &shape);
            let values = complexes(&input);
            let root = (shape[dim] as f64).sqrt();
            let args = |input, flag| [("self", input), ("dim", int(dim)), ("normalization", int(1)), flag];
            let want = |values: &[_], sign| -> Vec<_> {
                plain_sums(values, &shape, dim, sign).iter().map(|z| z / root).collect()
            };
            for (forward, sign) in [(true, -1.0), (false, 1.0)] {
                let got = bench.run("aten::_fft_c2c.out", args(arg(&input), ("forward", scalar(forward))));
                assert_near(&got[0], &want(&values, sign), 8.0 * tolerance, &format!("{input:?}"));
            }
            let reals = tensor(dtype.real(), &shape, |at| values[at].re);
            let reals = in_order(&reals, &random_dim_order(rng, 3));
            let values: Vec<_> = values.iter().map(|z| z.re.into()).collect();
            let got = bench.run("aten::_fft_r2c.out", args(arg(&reals), ("onesided", scalar(false))));
            assert_near(&got[0], &want(&values, -1.0), 8.0 * tolerance, &format!("{reals:?}"));
        }
    }
}

#[test]
fn the_inverse_of_a_real_transform_gives_its_input_back() {
    let bench = Bench::cpu();
    let rng = &mut Rng::with_seed(2);
    for (shape, dim) in LINES.into_iter().chain([([1, 9, 4096], 2)]) {
        for dims in [vec![dim], vec![(dim + 1) % 3, dim]] {
            let input = sample(rng, DType::F32, &shape);
            let args = |input, normalization, last| {
                [("self", input), ("dim", ints(&dims)), ("normalization", int(normalization)), last]
            };
            let spectrum = bench.run("aten::_fft_r2c.out", args(arg(&input), 0, ("onesided", scalar(true))));
            let spectrum = in_order(&spectrum[0], &random_dim_order(rng, 3));
            let got = bench.run("aten::_fft_c2r.out", args(arg(&spectrum), 2, ("last_dim_size", int(shape[dim]))));
            assert_close(&got[0], &floats(&input), 1e-5, &format!("{input:?} along {dims:?}"));
        }
    }
}

#[test]
fn the_inverse_of_a_real_transform_ignores_spare_frequencies() {
    let bench = Bench::cpu();
    let rng = &mut Rng::with_seed(3);
    for (len, dims) in [(1, &[1][..]), (2, &[0, 1]), (7, &[1]), (8, &[2, 1]), (67, &[0, 2, 1])] {
        let whole = complex_sample(rng, DType::Complex64, &[3, 90, 2]);
        let bounds = [("dim", int(1)), ("start", int(0)), ("end", int(len / 2 + 1))];
        let needed = bench.run("aten::slice_copy.Tensor_out", bounds.into_iter().chain([("self", arg(&whole))]));
        let inverse = |spectrum| {
            let rest = [("dim", ints(dims)), ("normalization", int(2)), ("last_dim_size", int(len))];
            bench.run("aten::_fft_c2r.out", rest.into_iter().chain([("self", arg(spectrum))])).remove(0)
        };
        assert_close(&inverse(&whole), &floats(&inverse(&needed[0])), 1e-6, &format!("{len} along {dims:?}"));
    }
}

#[test]
fn distances_are_the_plain_norms() {
    let bench = Bench::cpu();
    let rng = &mut Rng::with_seed(2);
    let (count, len) = (130, 37);
    let values: Vec<f64> = (0..count * len).map(|_| rng.i64(-4..4) as f64).collect();
    let rows = tensor(DType::F32, &[count, len], |at| values[at]);
    for p in [1.0, 2.0, 2.5] {
        let distance = |(a, b): (usize, usize)| {
            (0..len).map(|at| (values[a * len + at] - values[b * len + at]).abs().powf(p)).sum::<f64>().powf(1.0 / p)
        };
        let pairs = (0..count * count).map(|at| (at / count, at % count));
        let p = || Argument::Scalar(p.into());
        let got = bench.run("aten::_cdist_forward.out", [("x1", arg(&rows)), ("x2", arg(&rows)), ("p", p())]);
        assert_close(&got[0], &pairs.clone().map(distance).collect::<Vec<_>>(), 1e-5, "cdist");
        let got = bench.run("aten::_pdist_forward.out", [("self", arg(&rows)), ("p", p())]);
        assert_close(&got[0], &pairs.filter(|(a, b)| a < b).map(distance).collect::<Vec<_>>(), 1e-5, "pdist");
    }
}

#[test]
fn only_cdist_passes_over_a_nan_in_the_maximum_norm() {
    let bench = Bench::cpu();
    let p = || scalar(f64::INFINITY);
    let rows = tensor(DType::F32, &[2, 19], |at| if at % 9 == 0 { f64::NAN } else { at as f64 });
    let got = bench.run("aten::_cdist_forward.out", [("x1", arg(&rows)), ("x2", arg(&rows)), ("p", p())]);
    assert_eq!(floats(&got[0]), [0.0, 19.0, 19.0, 0.0]);
    let got = bench.run("aten::_pdist_forward.out", [("self", arg(&rows)), ("p", p())]);
    assert!(floats(&got[0])[0].is_nan());
}

#[test]
fn the_real_bins_of_a_real_line_have_a_positive_zero() {
    let bench = Bench::cpu();
    let rng = &mut Rng::with_seed(9);
    for len in [2, 4, 15, 67, 134, 400] {
        let input = ("self", arg(&sample(rng, DType::F32, &[len])));
        let rest = [("dim", ints(&[0])), ("normalization", int(0)), ("onesided", scalar(true))];
        let got = bench.run("aten::_fft_r2c.out", [input].into_iter().chain(rest));
        let bins = got[0].data::<rushlight::Complex<f32>>().unwrap();
        let last = if len % 2 == 0 { len / 2 } else { 0 };
        assert_eq!([bins[0].im.to_bits(), bins[last].im.to_bits()], [0, 0], "length {len}");
    }
}

/// Few lines, or long ones, are each folded into the lanes. Those that are not contiguous never are.
#[test]
fn folded_lines_agree_with_those_that_lie_side_by_side() {
    let bench = Bench::cpu();
    let rng = &mut Rng::with_seed(10);
    for (count, len) in [(2, 128), (3, 400), (2, 16 * 67), (8, 384)] {
        let reals = in_order(&sample(rng, DType::F32, &[count, len]), &[0, 1]);
        let numbers = in_order(&complex_sample(rng, DType::Complex64, &[count, len]), &[0, 1]);
        let cases: [(_, _, &dyn Fn() -> _); 4] = [
            ("aten::_fft_r2c.out", &reals, &|| ("onesided", scalar(true))),
            ("aten::_fft_c2r.out", &numbers, &|| ("last_dim_size", int(len))),
            ("aten::_fft_c2c.out", &numbers, &|| ("forward", scalar(true))),
            ("aten::_fft_c2c.out", &numbers, &|| ("forward", scalar(false))),
        ];
        for (operator, input, last) in cases {
            let args = |input| [("self", arg(input)), ("dim", int(1)), ("normalization", int(1)), last()];
            let transposed = in_order(input, &[1, 0]);
            let [got, want] = [input, &transposed].map(|input| bench.run(operator, args(input)).remove(0));
            let parts = |tensor: &OwnedTensor| bytemuck::cast_slice::<_, f32>(tensor.bytes()).to_vec();
            let is_near = parts(&got).iter().zip(parts(&want)).all(|(got, want)| (got - want).abs() < 1e-4);
            assert!(got.shape() == want.shape() && is_near, "{operator} of {count} lines of {len}");
        }
    }
}
