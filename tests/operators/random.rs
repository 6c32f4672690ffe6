//! The random operators' distributions and sequences.

use fastrand::Rng;
use rushlight::{Context, TensorMut, ops};

use crate::harness::*;
use crate::samples::*;

const LEN: usize = 70_001;

#[test]
fn draws_have_their_distributions() {
    let bench = Bench::cpu();
    for dtype in [DType::F16, DType::F32, DType::F64] {
        let draw = |operator| floats(&bench.run(operator, [("size", ints(&[LEN])), ("out", out_of(dtype, &[0]))])[0]);
        let (uniform, normal) = (draw("aten::rand.out"), draw("aten::randn.out"));
        let share_below =
            |values: &[f64], bound: f64| values.iter().filter(|&&x| x < bound).count() as f64 / LEN as f64;
        assert_eq!([0.0, 1.0].map(|bound| share_below(&uniform, bound)), [0.0, 1.0], "{dtype}");
        for (share, quantile) in [(0.02275, -2.0), (0.30854, -0.5), (0.5, 0.0), (0.84134, 1.0)] {
            assert!((share_below(&uniform, share) - share).abs() < 0.008, "{dtype}");
            assert!((share_below(&normal, quantile) - share).abs() < 0.008, "{dtype}");
        }
        for lag in [1, 16, 32, 64] {
            let correlation = normal.iter().zip(&normal[lag..]).map(|(a, b)| a * b).sum::<f64>() / LEN as f64;
            assert!(correlation.abs() < 0.016, "{dtype} at lag {lag}");
        }
    }
}

#[test]
fn dropout_scales_what_its_mask_keeps() {
    let bench = Bench::cpu();
    let input = sample(&mut Rng::with_seed(1), DType::F32, &[301, 233]);
    let args = [("input", arg(&input)), ("p", scalar(0.75)), ("train", scalar(true)), ("out1", out_in(&[1, 0]))];
    let got = bench.run("aten::native_dropout.out", args);
    let mask = floats(&got[1]);
    assert!((moments(&mask).0 - 0.25).abs() < 0.008);
    let want: Vec<f64> = floats(&input).iter().zip(&mask).map(|(x, kept)| 4.0 * x * kept).collect();
    assert_close(&got[0], &want, 0.0, "dropout");
}

#[test]
fn a_seed_repeats_and_calls_move_on() {
    let two_calls = |seed| {
        let (mut context, mut drawn) = (Context::new().with_seed(seed), [[0f32; 70]; 2]);
        for values in &mut drawn {
            ops::rand_out(&mut context, &[70], &mut TensorMut::bounded(values)).unwrap();
        }
        drawn
    };
    let ([first, second], [other, _]) = (two_calls(7), two_calls(8));
    assert_eq!(two_calls(7), [first, second]);
    assert!(first.iter().all(|value| !second.contains(value) && !other.contains(value)));
}
