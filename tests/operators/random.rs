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

/// Each value that `shares` numbers makes up its share of `values`, to within 4.5 standard deviations.
#[track_caller]
fn assert_shares(values: impl IntoIterator<Item = f64>, shares: &[f64]) {
    let mut counts = vec![0.0; shares.len()];
    values.into_iter().for_each(|value| counts[value as usize] += 1.0);
    let total: f64 = counts.iter().sum();
    for (count, share) in counts.iter().zip(shares) {
        assert!(
            (count - total * share).abs() <= 4.5 * (total * share * (1.0 - share)).sqrt(),
            "{counts:?} for {shares:?}"
        );
    }
}

#[test]
fn draws_like_a_tensor_are_those_of_its_size() {
    let bench = Bench::cpu();
    let like = tensor(DType::F32, &[3, 70], |_| 0);
    for (of_size, of_tensor) in [("aten::rand.out", "aten::rand_like.out"), ("aten::randn.out", "aten::randn_like.out")]
    {
        let want = bench.run(of_size, [("size", ints(like.shape()))]);
        assert_same(&bench.run(of_tensor, [("self", arg(&like))])[0], &want[0], of_tensor);
    }
}

#[test]
fn exponential_draws_halve_at_a_steady_rate() {
    for dtype in [DType::F32, DType::F64] {
        let args = [("self", arg(&tensor(dtype, &[LEN], |_| 0))), ("lambd", scalar(3.0))];
        let times = floats(&Bench::cpu().run("aten::exponential.out", args)[0]);
        assert!(times.iter().all(|&time| time > 0.0));
        assert_shares(times.iter().map(|time| (3.0 * time / 2f64.ln()).min(4.0)), &[0.5, 0.25, 0.125, 0.0625, 0.0625]);
    }
}

#[test]
fn integers_are_even_over_any_range() {
    let draw = |low: i64, high: i64, dtype| {
        let args = [("low", int(low)), ("high", int(high)), ("size", ints(&[LEN])), ("out", out_of(dtype, &[0]))];
        floats(&Bench::cpu().run("aten::randint.low_out", args)[0])
    };
    assert_shares(draw(-2, 3, DType::I8).iter().map(|value| value + 2.0), &[0.2; 5]);
    assert_shares(draw(i64::MIN, i64::MAX, DType::I64).iter().map(|value| value / 2f64.powi(62) + 2.0), &[0.25; 4]);
    // Rounding to nearest would reach the bound.
    assert_shares(draw(0, 4096, DType::BF16).iter().map(|value| value / 1024.0), &[0.25; 4]);
}

#[test]
fn every_permutation_is_as_likely() {
    let mut context = Context::new().with_seed(3);
    let draw = |_| {
        let mut order = [0i64; 3];
        ops::randperm_out(&mut context, 3, &mut TensorMut::bounded(&mut order)).unwrap();
        (2 * order[0] + i64::from(order[1] > order[2])) as f64
    };
    assert_shares((0..3000).map(draw), &[1.0 / 6.0; 6]);

    let mut long = floats(&Bench::cpu().run("aten::randperm.out", [("n", int(LEN))])[0]);
    assert_shares(long[..5000].iter().map(|value| 4.0 * value / LEN as f64), &[0.25; 4]);
    long.sort_by(f64::total_cmp);
    assert!(long.into_iter().eq((0..LEN).map(|value| value as f64)));
}

#[test]
fn categories_are_drawn_by_their_weights() {
    let weights = tensor(DType::F32, &[5000, 5], |at| [0.0, 5.0, 3.0, 2.0, 0.0][at % 5]);
    let draw = |replacement: bool| {
        let args = [("self", arg(&weights)), ("num_samples", int(3)), ("replacement", scalar(replacement))];
        floats(&Bench::cpu().run("aten::multinomial.out", args)[0])
    };
    let shares = [0.0, 0.5, 0.3, 0.2, 0.0];
    assert_shares(draw(true), &shares);

    let distinct = draw(false);
    assert!(distinct.chunks(3).all(|row| row.iter().product::<f64>() == 6.0));
    assert_shares(distinct.chunks(3).map(|row| row[0]), &shares);
    assert_shares(distinct.chunks(3).filter(|row| row[0] == 1.0).map(|row| row[1]), &[0.0, 0.0, 0.6, 0.4, 0.0]);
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
        let mut context = Context::new().with_seed(seed);
        let mut drawn = [[0f32; 70]; 2];
        for values in &mut drawn {
            ops::rand_out(&mut context, &[70], &mut TensorMut::bounded(values)).unwrap();
        }
        drawn
    };
    let ([first, second], [other, _]) = (two_calls(7), two_calls(8));
    assert_eq!(two_calls(7), [first, second]);
    assert!(first.iter().all(|value| !second.contains(value) && !other.contains(value)));
}
