//! Pooling and sampling.

use fastrand::Rng;

use crate::harness::*;

const SHAPE: [usize; 4] = [2, 5, 41, 173];
const LAYOUTS: [[[u8; 4]; 2]; 3] = [[[0, 1, 2, 3]; 2], [[0, 2, 3, 1]; 2], [[3, 0, 2, 1], [0, 2, 3, 1]]];

/// An image with many ties, and its values.
fn image(rng: &mut Rng) -> (OwnedTensor, Vec<f64>) {
    let values: Vec<f64> = (0..SHAPE.iter().product()).map(|_| rng.i64(-9..9) as f64).collect();
    (tensor(DType::F32, &SHAPE, |at| values[at]), values)
}

/// `pixel(plane, y, x)` for each output pixel, where `plane` is the input's.
fn each_pixel<T>(values: &[f64], [height, width]: [usize; 2], pixel: impl Fn(&[f64], usize, usize) -> T) -> Vec<T> {
    let pixel = &pixel;
    values
        .chunks(SHAPE[2] * SHAPE[3])
        .flat_map(|plane| (0..height * width).map(move |at| pixel(plane, at / width, at % width)))
        .collect()
}

fn size_of(image: &OwnedTensor) -> [usize; 2] {
    [image.size(2), image.size(3)]
}

#[test]
fn pools_match_a_search_of_each_window() {
    let bench = Bench::cpu();
    let (input, values) = image(&mut Rng::with_seed(1));
    for ([from, to], (kernel, stride, padding)) in LAYOUTS.into_iter().zip([(3, 2, 1), (2, 3, 0), (4, 1, 2)]) {
        let window = |y: usize, x: usize| {
            let taps = |at: usize, size: usize| {
                (at * stride).saturating_sub(padding)..(at * stride + kernel - padding).min(size)
            };
            taps(y, SHAPE[2]).flat_map(move |y| taps(x, SHAPE[3]).map(move |x| y * SHAPE[3] + x)).collect::<Vec<_>>()
        };
        let args = || {
            let [kernel, stride, padding] = [kernel, stride, padding].map(int);
            [
                ("self", arg(&in_order(&input, &from))),
                ("kernel_size", kernel),
                ("stride", stride),
                ("padding", padding),
                ("out", out_in(&to)),
            ]
        };
        let got = bench.run("aten::max_pool2d_with_indices.out", args().into_iter().chain([("indices", out_in(&to))]));
        let first_greatest =
            |plane: &[f64], y, x| window(y, x).into_iter().rev().max_by_key(|&at| plane[at] as i64).unwrap();
        assert_close(
            &got[0],
            &each_pixel(&values, size_of(&got[0]), |plane, y, x| plane[first_greatest(plane, y, x)]),
            0.0,
            "maxima",
        );
        assert_close(
            &got[1],
            &each_pixel(&values, size_of(&got[0]), |plane, y, x| first_greatest(plane, y, x) as f64),
            0.0,
            "indices",
        );

        let got = bench.run(
            "aten::avg_pool2d.out",
            args().into_iter().chain([("count_include_pad", Argument::Scalar(false.into()))]),
        );
        let mean =
            |plane: &[f64], y, x| window(y, x).iter().map(|&at| plane[at]).sum::<f64>() / window(y, x).len() as f64;
        assert_close(&got[0], &each_pixel(&values, size_of(&got[0]), mean), 1e-6, "means");
    }
}

/// Bilinear interpolation with the corners aligned, at `y` and `x` from 0 to 1.
fn interpolate(plane: &[f64], y: f64, x: f64) -> f64 {
    let taps = |position: f64, size: usize| {
        let position = position * (size - 1) as f64;
        [(position as usize, 1.0 - position.fract()), ((position as usize + 1).min(size - 1), position.fract())]
    };
    taps(y, SHAPE[2])
        .iter()
        .flat_map(|&(y, down)| taps(x, SHAPE[3]).map(|(x, across)| plane[y * SHAPE[3] + x] * down * across))
        .sum()
}

#[test]
fn resizing_and_grid_sampling_interpolate() {
    let bench = Bench::cpu();
    let (input, values) = image(&mut Rng::with_seed(2));
    for ([from, to], size @ [height, width]) in LAYOUTS.into_iter().zip([[9, 1100], [65, 129], [33, 65]]) {
        let input = in_order(&input, &from);
        let yes = || Argument::Scalar(true.into());
        let args = || {
            [
                ("input", arg(&input)),
                ("output_size", Argument::Ints(size.map(|each| each as i64).into())),
                ("out", out_in(&to)),
            ]
        };
        let share = |at: usize, size: usize| at as f64 / (size - 1) as f64;
        let want = each_pixel(&values, size, |plane, y, x| interpolate(plane, share(y, height), share(x, width)));
        let got = bench.run("aten::upsample_bilinear2d.vec_out", args().into_iter().chain([("align_corners", yes())]));
        assert_close(&got[0], &want, 1e-3, "bilinear");

        let point = |at: usize| {
            2.0 * if at.is_multiple_of(2) {
                share(at / 2 % width, width)
            } else {
                share(at / 2 / width % height, height)
            } - 1.0
        };
        let grid = tensor(DType::F32, &[SHAPE[0], height, width, 2], point);
        let modes = [("interpolation_mode", int(0)), ("padding_mode", int(1)), ("align_corners", yes())];
        let got = bench
            .run("aten::grid_sampler_2d.out", modes.into_iter().chain([("input", arg(&input)), ("grid", arg(&grid))]));
        assert_close(&got[0], &want, 1e-3, "a regular grid");

        let source = |at: usize, from: usize, to: usize| (at as f32 * (from as f32 / to as f32)) as usize;
        let want = each_pixel(&values, size, |plane, y, x| {
            plane[source(y, SHAPE[2], height) * SHAPE[3] + source(x, SHAPE[3], width)]
        });
        assert_close(&bench.run("aten::upsample_nearest2d.vec_out", args())[0], &want, 0.0, "nearest");
    }
}
