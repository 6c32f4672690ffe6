//! Pooling and sampling in three dims, adaptive pooling, and the gradients of average pooling.

use std::ops::Range;

use fastrand::Rng;

use crate::harness::*;
use crate::samples::*;

const SHAPE: [usize; 5] = [2, 3, 7, 11, 300];

/// The positions in a volume under each output, given the window at each position of each dim.
fn windows(out_size: &[usize], window: impl Fn(usize, usize) -> Range<usize>) -> Vec<Vec<usize>> {
    (0..3).fold(vec![vec![0]], |outer, dim| {
        let inner = |starts: &[usize], at| {
            starts.iter().flat_map(|start| window(dim, at).map(move |tap| start * SHAPE[2 + dim] + tap)).collect()
        };
        outer.iter().flat_map(|starts| (0..out_size[dim]).map(|at| inner(starts, at))).collect()
    })
}

/// Holds a max pool's values and indices, and an average pool's values, to a search of each window.
fn check_pools(
    values: &[f64],
    maxima: &[OwnedTensor],
    means: &OwnedTensor,
    window: impl Fn(usize, usize) -> Range<usize>,
) {
    let windows = windows(&means.shape()[2..], window);
    let each = |result: &dyn Fn(&[f64], &[usize]) -> f64| -> Vec<f64> {
        let volumes = values.chunks(SHAPE[2..].iter().product());
        volumes.flat_map(|volume| windows.iter().map(|taps| result(volume, taps))).collect()
    };
    let first_greatest =
        |volume: &[f64], taps: &[usize]| *taps.iter().rev().max_by_key(|&&at| (4.0 * volume[at]) as i64).unwrap();
    assert_close(&maxima[0], &each(&|volume, taps| volume[first_greatest(volume, taps)]), 0.0, "maxima");
    assert_close(&maxima[1], &each(&|volume, taps| first_greatest(volume, taps) as f64), 0.0, "indices");
    let mean = |volume: &[f64], taps: &[usize]| taps.iter().map(|&at| volume[at]).sum::<f64>() / taps.len() as f64;
    assert_close(means, &each(&mean), tolerance(means.dtype()), "means");
}

fn volume(rng: &mut Rng, dtype: DType) -> OwnedTensor {
    in_order(&sample(rng, dtype, &SHAPE), &[0, 1, 2, 3, 4])
}

#[test]
fn sliding_pools_match_a_search_of_each_window() {
    let bench = Bench::cpu();
    let rng = &mut Rng::with_seed(1);
    for (dtype, kernel, stride, padding) in
        [(DType::F32, [2; 3], [2; 3], [0; 3]), (DType::F16, [3, 2, 3], [2, 3, 1], [1, 0, 1])]
    {
        let input = volume(rng, dtype);
        let args = || {
            [
                ("self", arg(&input)),
                ("kernel_size", ints(&kernel)),
                ("stride", ints(&stride)),
                ("padding", ints(&padding)),
            ]
        };
        let maxima = bench.run("aten::max_pool3d_with_indices.out", args());
        let means = bench.run("aten::avg_pool3d.out", args().into_iter().chain([("count_include_pad", scalar(false))]));
        check_pools(&floats(&input), &maxima, &means[0], |dim, at| {
            (at * stride[dim]).saturating_sub(padding[dim])
                ..(at * stride[dim] + kernel[dim] - padding[dim]).min(SHAPE[2 + dim])
        });
    }
}

#[test]
fn adaptive_pools_match_a_search_of_each_window() {
    let bench = Bench::cpu();
    let rng = &mut Rng::with_seed(2);
    for (dtype, size) in [(DType::F32, [3, 4, 131]), (DType::F64, [1, 2, 1]), (DType::BF16, [8, 1, 450])] {
        let input = volume(rng, dtype);
        let run = |operator| bench.run(operator, [("self", arg(&input)), ("output_size", ints(&size))]);
        check_pools(
            &floats(&input),
            &run("aten::adaptive_max_pool3d.out"),
            &run("aten::_adaptive_avg_pool3d.out")[0],
            |dim, at| at * SHAPE[2 + dim] / size[dim]..((at + 1) * SHAPE[2 + dim]).div_ceil(size[dim]),
        );
    }
}

/// For a linear map and its gradient, `forward(x) . g` equals `x . backward(g)`.
#[test]
fn the_gradients_of_average_pools_are_their_transposes() {
    let bench = Bench::cpu();
    let rng = &mut Rng::with_seed(3);
    let sliding = |kernel, stride, padding, flag: bool| {
        let flags = [("ceil_mode", scalar(flag)), ("count_include_pad", scalar(!flag))];
        Vec::from_iter(
            [("kernel_size", int(kernel)), ("stride", int(stride)), ("padding", int(padding))].into_iter().chain(flags),
        )
    };
    let mut check = |[forward, backward]: [&str; 2], forward_args: Vec<_>, backward_args: Vec<_>| {
        let input = sample(rng, DType::F64, &[3, 9, 31, 45]);
        let pooled = bench.run(forward, forward_args.into_iter().chain([("self", arg(&input))])).remove(0);
        let grad = in_order(&sample(rng, DType::F64, pooled.shape()), &[0, 1, 2, 3]);
        let spread =
            bench.run(backward, backward_args.into_iter().chain([("self", arg(&input)), ("grad_output", arg(&grad))]));
        let dot = |a, b| floats(a).iter().zip(floats(b)).map(|(a, b)| a * b).sum::<f64>();
        assert!((dot(&pooled, &grad) - dot(&input, &spread[0])).abs() < 1e-8, "{backward} of {grad:?}");
    };
    for (kernel, stride, padding, flag) in [(3, 2, 1, true), (2, 3, 0, false), (4, 1, 2, false)] {
        let [forward, backward] = [(); 2].map(|()| sliding(kernel, stride, padding, flag));
        check(["aten::avg_pool2d.out", "aten::avg_pool2d_backward.grad_input"], forward, backward);
    }
    for size in [[7, 13], [40, 100]] {
        let names = ["aten::_adaptive_avg_pool2d.out", "aten::_adaptive_avg_pool2d_backward.out"];
        check(names, vec![("output_size", ints(&size))], vec![]);
    }
}

#[test]
fn sampling_a_volume_is_exact_for_a_linear_function() {
    let rng = &mut Rng::with_seed(4);
    let [_, channels, depth, height, width] = SHAPE;
    let input = in_order(&tensor(DType::F64, &SHAPE, |at| at as f64), &[0, 2, 3, 4, 1]);
    let grid = tensor(DType::F64, &[2, 3, 5, 700, 3], |_| 2.0 * rng.f64() - 1.0);
    let modes = [("interpolation_mode", int(0)), ("padding_mode", int(0)), ("align_corners", scalar(true))];
    let got = Bench::cpu()
        .run("aten::grid_sampler_3d.out", modes.into_iter().chain([("input", arg(&input)), ("grid", arg(&grid))]));
    let points = floats(&grid);
    let place = |point: f64, size: usize| (point + 1.0) / 2.0 * (size - 1) as f64;
    let sample = |plane: usize, point: &[f64]| {
        let z = (plane * depth) as f64 + place(point[2], depth);
        (z * height as f64 + place(point[1], height)) * width as f64 + place(point[0], width)
    };
    let of_plane = |plane| {
        points.chunks(points.len() / 2).nth(plane / channels).unwrap().chunks(3).map(move |point| sample(plane, point))
    };
    assert_close(&got[0], &(0..2 * channels).flat_map(of_plane).collect::<Vec<_>>(), 1e-11, "a linear volume");
}
