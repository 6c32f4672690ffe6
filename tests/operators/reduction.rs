//! Reductions and scans, in both directions and across threads.

use fastrand::Rng;

use crate::harness::*;
use crate::samples::*;

on_every_device!(
    totals_take_any_dims,
    extremes_are_the_first_of_their_kind,
    long_sums_stay_accurate,
    scans_take_any_dim,
    running_products_take_any_dim
);

const SHAPES: [[usize; 3]; 6] = [[3, 37, 50], [2, 3, 2500], [700, 5, 3], [9, 601, 2], [17, 4, 1100], [40, 1, 33]];

fn samples(rng: &mut Rng, dtypes: [DType; 4]) -> Vec<OwnedTensor> {
    let shapes = SHAPES.iter().flat_map(|shape| [shape; 2]);
    shapes.zip(dtypes.into_iter().cycle()).map(|(shape, dtype)| sample(rng, dtype, shape)).collect()
}

fn totals_take_any_dims(bench: &Bench) {
    let rng = &mut Rng::with_seed(1);
    for input in samples(rng, [DType::F32, DType::F64, DType::F32, DType::F16]) {
        let values = floats(&input);
        for dims in rng.choose_multiple([&[0][..], &[1], &[2], &[0, 1], &[0, 2], &[1, 2]], 3) {
            let slices: Vec<Vec<f64>> =
                slices(input.shape(), dims).iter().map(|slice| slice.iter().map(|&at| values[at]).collect()).collect();
            let what = format!("{input:?} over {dims:?}");
            let tolerance = tolerance(input.dtype());
            let args = || [("self", arg(&input)), ("dim", ints(dims))];
            let mut order = || out_in(&random_dim_order(rng, 3 - dims.len()));

            let got = bench.run("aten::sum.IntList_out", args().into_iter().chain([("out", order())]));
            assert_close(&got[0], &slices.iter().map(|slice| slice.iter().sum()).collect::<Vec<_>>(), tolerance, &what);

            let rest = [("correction", int(0)), ("out0", order()), ("out1", order())];
            let got = bench.run("aten::var_mean.correction_out", args().into_iter().chain(rest));
            let (means, variances): (Vec<f64>, Vec<f64>) = slices.iter().map(|slice| moments(slice)).unzip();
            assert_close(&got[0], &variances, tolerance, &what);
            assert_close(&got[1], &means, tolerance, &what);
        }
    }
}

/// The index of the first NaN, or else of the first greatest value.
fn first_greatest(values: impl Iterator<Item = f64> + Clone) -> usize {
    let greatest = values.clone().fold(f64::NEG_INFINITY, f64::max);
    values.clone().position(f64::is_nan).or(values.into_iter().position(|x| x == greatest)).unwrap()
}

fn extremes_are_the_first_of_their_kind(bench: &Bench) {
    let rng = &mut Rng::with_seed(2);
    let mut inputs = samples(rng, [DType::F32, DType::I16, DType::BF16, DType::I64]);
    inputs.push(tensor(DType::F32, &[30, 40, 50], |_| if rng.usize(..50) == 0 { f64::NAN } else { rng.f64() }));
    inputs.push(in_order(&tensor(DType::F32, &[2, 3, 25_000], |_| rng.i64(0..20_000)), &[2, 0, 1]));
    for input in inputs {
        let values = floats(&input);
        let dim = rng.usize(..3);
        let what = format!("{input:?} along {dim}");
        let best = |slice: &Vec<usize>| {
            let index = first_greatest(slice.iter().map(|&at| values[at]));
            (values[slice[index]], index as f64)
        };
        let (greatest, indices): (Vec<f64>, Vec<f64>) = slices(input.shape(), &[dim]).iter().map(best).unzip();
        let got = bench.run("aten::max.dim_max", [("self", arg(&input)), ("dim", int(dim))]);
        assert_close(&got[0], &greatest, 0.0, &what);
        assert_close(&got[1], &indices, 0.0, &what);
        assert_close(
            &bench.run("aten::amax.out", [("self", arg(&input)), ("dim", ints(&[dim]))])[0],
            &greatest,
            0.0,
            &what,
        );
        let least = first_greatest(values.iter().map(|x| -x)) as f64;
        assert_close(&bench.run("aten::argmin.out", [("self", arg(&input))])[0], &[least], 0.0, &what);
    }
}

fn long_sums_stay_accurate(bench: &Bench) {
    for (shape, dim) in [([2, 150_001], 1), ([150_001, 2], 0)] {
        let input = tensor(DType::F32, &shape, |position| 1000.1 + (position / 2 % 2) as f64);
        let values = floats(&input);
        let measure = |slice: &Vec<usize>| moments(&slice.iter().map(|&at| values[at]).collect::<Vec<_>>());
        let (means, variances): (Vec<f64>, Vec<f64>) = slices(&shape, &[dim]).iter().map(measure).unzip();
        let args = || [("self", arg(&input)), ("dim", ints(&[dim]))];
        assert_close(&bench.run("aten::mean.out", args())[0], &means, 1e-6, "mean");
        let got = bench.run("aten::var.out", args().into_iter().chain([("unbiased", scalar(false))]));
        assert_close(&got[0], &variances, 1e-6, "var");
    }
}

fn scans_take_any_dim(bench: &Bench) {
    let rng = &mut Rng::with_seed(3);
    for input in samples(rng, [DType::F32, DType::I32, DType::F64, DType::F16]) {
        let values = floats(&input);
        let dim = rng.usize(..3);
        let [mut sums, mut least, mut indices] = [(); 3].map(|()| values.clone());
        for slice in slices(input.shape(), &[dim]) {
            let (mut sum, mut best) = (0.0, 0);
            for (index, &at) in slice.iter().enumerate() {
                (sum, best) = (sum + values[at], if values[at] <= values[slice[best]] { index } else { best });
                (sums[at], least[at], indices[at]) = (sum, values[slice[best]], best as f64);
            }
        }
        let what = format!("{input:?} along {dim}");
        let mut order = || out_in(&random_dim_order(rng, 3));
        let got = bench.run("aten::cumsum.out", [("self", arg(&input)), ("dim", int(dim)), ("out", order())]);
        assert_close(&got[0], &sums, tolerance(input.dtype()), &what);
        // It has no CUDA kernel.
        let got = Bench::cpu().run(
            "aten::cummin.out",
            [("self", arg(&input)), ("dim", int(dim)), ("values", order()), ("indices", order())],
        );
        assert_close(&got[0], &least, 0.0, &what);
        assert_close(&got[1], &indices, 0.0, &what);
    }
}

/// `step` folded along each slice over `dim`, with every partial result.
fn scanned(input: &OwnedTensor, dim: usize, step: impl Fn(f64, f64) -> f64) -> Vec<f64> {
    let mut values = floats(input);
    for slice in slices(input.shape(), &[dim]) {
        slice.windows(2).for_each(|pair| values[pair[1]] = step(values[pair[0]], values[pair[1]]));
    }
    values
}

fn running_products_take_any_dim(bench: &Bench) {
    let rng = &mut Rng::with_seed(4);
    for (dtype, shape, dim) in [(DType::F32, [3, 9001], 1), (DType::F64, [70, 301], 0)] {
        let input = tensor(dtype, &shape, |_| 0.99 + 0.02 * rng.f64());
        let got = bench.run("aten::cumprod.out", [("self", arg(&input)), ("dim", int(dim))]);
        assert_close(&got[0], &scanned(&input, dim, |product, x| product * x), tolerance(dtype), &format!("{input:?}"));
    }
}

#[test]
fn running_maxima_and_log_sums_take_any_dim() {
    let bench = Bench::cpu();
    let rng = &mut Rng::with_seed(5);
    // A slow rise rescales the sum at every step, which must not let errors pile up.
    let rising = tensor(DType::F32, &[1, 30_000], |at| at as f64 * 1e-4);
    for input in [sample(rng, DType::F32, &[70, 301]), sample(rng, DType::F64, &[300, 5]), rising] {
        for dim in 0..2 {
            let run = |operator| bench.run(operator, [("self", arg(&input)), ("dim", int(dim))]).remove(0);
            assert_close(&run("aten::cummax.out"), &scanned(&input, dim, f64::max), 0.0, "cummax");
            let want = scanned(&input, dim, |total, x| (total.exp() + x.exp()).ln());
            assert_close(&run("aten::logcumsumexp.out"), &want, tolerance(input.dtype()), "logcumsumexp");
        }
    }
}
