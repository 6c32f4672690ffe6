//! Softmax and the norms, with slices shorter and longer than a block and more channels than a tile.

use fastrand::Rng;

use crate::harness::*;
use crate::samples::*;

on_every_device!(
    softmax_takes_any_dim,
    layer_norm_takes_any_row,
    batch_norm_takes_any_order,
    group_norm_takes_any_grouping,
    group_norm_of_one_channel_takes_its_dim_first
);

const EPS: f64 = 0.125;

/// Each shape in float32 and in one other dtype.
fn samples(rng: &mut Rng, shapes: &[[usize; 3]]) -> Vec<OwnedTensor> {
    let dtypes = [DType::F32, DType::F16, DType::F32, DType::F64].into_iter().cycle();
    shapes.iter().flat_map(|shape| [shape; 2]).zip(dtypes).map(|(shape, dtype)| sample(rng, dtype, shape)).collect()
}

fn softmax_takes_any_dim(bench: &Bench) {
    let rng = &mut Rng::with_seed(1);
    for input in samples(rng, &[[9, 21, 10], [2, 3, 2100], [2, 1100, 9], [3, 300, 5]]) {
        let values = floats(&input);
        for dim in 0..3 {
            let mut logs = values.clone();
            for slice in slices(input.shape(), &[dim]) {
                let total = slice.iter().map(|&at| values[at].exp()).sum::<f64>().ln();
                slice.iter().for_each(|&at| logs[at] -= total);
            }
            let plain: Vec<f64> = logs.iter().map(|log| log.exp()).collect();
            for (operator, want) in [("aten::_log_softmax.out", logs), ("aten::_softmax.out", plain)] {
                let order = if rng.bool() { vec![0, 1, 2] } else { random_dim_order(rng, 3) };
                let args = [
                    ("self", arg(&input)),
                    ("dim", int(dim)),
                    ("half_to_float", scalar(false)),
                    ("out", out_in(&order)),
                ];
                let what = format!("{operator} of {input:?} along {dim} into {order:?}");
                assert_close(&bench.run(operator, args)[0], &want, tolerance(input.dtype()), &what);
            }
        }
    }
}

/// An input with its weight and bias, and what a norm over some slices must give.
struct Norm {
    args: Vec<(&'static str, Argument)>,
    out: Vec<f64>,
    means: Vec<f64>,
    variances: Vec<f64>,
}

impl Norm {
    /// The weight and bias run along `dim`.
    fn new(rng: &mut Rng, input: &OwnedTensor, dim: usize, slices: &[Vec<usize>]) -> Self {
        let mut out = floats(input);
        let (_, len, inner) = around(input.shape(), dim);
        let parameters = [(); 2].map(|()| sample(rng, input.dtype(), &[len]));
        let [weight, bias] = parameters.each_ref().map(floats);
        let mut normalize = |slice: &Vec<usize>| {
            let (mean, variance) = moments(&slice.iter().map(|&at| out[at]).collect::<Vec<_>>());
            for &at in slice {
                out[at] =
                    (out[at] - mean) / (variance + EPS).sqrt() * weight[at / inner % len] + bias[at / inner % len];
            }
            (mean, variance)
        };
        let (means, variances) = slices.iter().map(&mut normalize).unzip();
        let args = vec![
            ("input", arg(input)),
            ("weight", arg(&parameters[0])),
            ("bias", arg(&parameters[1])),
            ("eps", scalar(EPS)),
        ];
        Self { args, out, means, variances }
    }

    /// Checks the last three outputs, and returns them all.
    fn check(&mut self, bench: &Bench, operator: &str, rest: Vec<(&'static str, Argument)>) -> Vec<OwnedTensor> {
        let got = bench.run(operator, self.args.drain(..).chain(rest));
        let [.., out, means, rstds] = &got[..] else { panic!("three outputs") };
        let what = format!("{operator} into {out:?}");
        let tolerance = tolerance(out.dtype());
        assert_close(out, &self.out, tolerance, &what);
        assert_close(means, &self.means, tolerance, &what);
        assert_close(
            rstds,
            &self.variances.iter().map(|each| (each + EPS).powf(-0.5)).collect::<Vec<_>>(),
            tolerance,
            &what,
        );
        got
    }
}

fn layer_norm_takes_any_row(bench: &Bench) {
    let rng = &mut Rng::with_seed(2);
    for input in samples(rng, &[[3, 50, 7], [4, 9, 777], [1, 3, 2500]]) {
        let rest = vec![("normalized_shape", ints(&input.shape()[2..]))];
        Norm::new(rng, &input, 2, &slices(input.shape(), &[2])).check(bench, "aten::native_layer_norm.out", rest);
    }
}

fn batch_norm_takes_any_order(bench: &Bench) {
    let rng = &mut Rng::with_seed(3);
    for input in samples(rng, &[[2, 3, 1500], [5, 1400, 2], [4, 70, 130], [300, 5, 1]]) {
        let dtype = input.dtype();
        let channels = input.size(1);
        let ones = tensor(dtype, &[channels], |_| 1.0);
        let running = || [("running_mean", arg(&ones)), ("running_var", arg(&ones)), ("momentum", scalar(0.25))];
        let rest =
            running().into_iter().chain([("training", scalar(true)), ("out", out_in(&random_dim_order(rng, 3)))]);
        let mut norm = Norm::new(rng, &input, 1, &slices(input.shape(), &[0, 2]));
        let got = norm.check(bench, "aten::_native_batch_norm_legit.out", rest.collect());
        let count = (input.numel() / channels) as f64;
        let moved = |values: &[f64], factor: f64| values.iter().map(|x| 0.75 + 0.25 * factor * x).collect::<Vec<_>>();
        assert_close(&got[0], &moved(&norm.means, 1.0), tolerance(dtype), "the running mean");
        assert_close(&got[1], &moved(&norm.variances, count / (count - 1.0)), tolerance(dtype), "the running variance");

        let weight = sample(rng, dtype, &[channels]);
        let args = [("input", arg(&input)), ("weight", arg(&weight)), ("bias", Argument::None), ("eps", scalar(3.0))];
        let args = args.into_iter().chain(running()).chain([("out0", out_in(input.dim_order()))]);
        let weight = floats(&weight);
        let frozen = |(at, x): (usize, f64)| (x - 1.0) / 2.0 * weight[at / input.size(2) % channels];
        let want: Vec<f64> = floats(&input).into_iter().enumerate().map(frozen).collect();
        let got = bench.run("aten::_native_batch_norm_legit_no_training.out", args);
        assert_close(&got[0], &want, tolerance(dtype), &format!("{input:?}"));
    }
}

fn group_norm_takes_any_grouping(bench: &Bench) {
    let rng = &mut Rng::with_seed(4);
    for input in samples(rng, &[[1, 6, 5000], [4, 600, 11], [3, 12, 49]]) {
        let &[samples, channels, area] = input.shape() else { panic!("three dims") };
        for (groups, order) in [(2, [0, 2, 1]), (channels / 2, [0, 1, 2])] {
            let slices = slices(&[samples * groups, channels / groups * area], &[1]);
            let sizes = [("N", samples), ("C", channels), ("HxW", area), ("group", groups)];
            let rest = sizes.map(|(name, size)| (name, int(size))).into_iter().chain([("out0", out_in(&order))]);
            Norm::new(rng, &input, 1, &slices).check(bench, "aten::native_group_norm.out", rest.collect());
        }
    }
}

fn group_norm_of_one_channel_takes_its_dim_first(bench: &Bench) {
    let rng = &mut Rng::with_seed(5);
    let input = in_order(&sample(rng, DType::F32, &[2, 1, 3, 4]), &[0, 1, 3, 2]);
    let sizes = [("N", 2), ("C", 1), ("HxW", 12), ("group", 1)].map(|(name, size)| (name, int(size)));
    let rest = sizes.into_iter().chain([("out0", out_in(&[1, 0, 2, 3]))]).collect();
    Norm::new(rng, &input, 1, &slices(&[2, 12], &[1])).check(bench, "aten::native_group_norm.out", rest);
}
