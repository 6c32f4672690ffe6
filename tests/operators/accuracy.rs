//! The error bounds that `docs/semantics.md` states for float32 on the CPU, against float64.

use fastrand::Rng;
use rushlight::{Context, Tensor, TensorMut, ops};

const LENGTHS: [usize; 8] = [1, 2, 7, 33, 384, 1500, 4099, 50_257];

fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    values.sum::<f64>() / count
}

#[test]
fn softmax_is_close_to_each_exact_value() {
    let rng = &mut Rng::with_seed(1);
    for (len, spread) in LENGTHS.into_iter().flat_map(|len| [0.01, 5.0, 80.0].map(|spread| (len, spread))) {
        let (values, mut got): (Vec<f32>, _) =
            ((0..len).map(|_| spread * (rng.f32() - 0.3)).collect(), vec![0.0f32; len]);
        let input = Tensor::new(&values, &[len]).unwrap();
        let out = &mut TensorMut::bounded(&mut got);
        ops::softmax_out(&mut Context::new(), &input, 0, false, out).unwrap();
        let peak = f64::from(values.iter().copied().fold(f32::MIN, f32::max));
        let gaps = values.iter().map(|&value| f64::from(value) - peak);
        let total: f64 = gaps.clone().map(f64::exp).sum();
        for (gap, got) in gaps.zip(got) {
            let error = (f64::from(got) * total / gap.exp() - 1.0).abs();
            assert!(error <= 1e-6 + 1e-7 * gap.abs(), "{error:e} at {gap} below the greatest of {len}");
        }
    }
}

#[test]
fn layer_norm_is_close_however_far_the_mean_is_from_zero() {
    let rng = &mut Rng::with_seed(2);
    for (len, centre) in LENGTHS.into_iter().flat_map(|len| [0.0, 3.0, -1e4].map(|centre| (len, centre))) {
        let values: Vec<f32> = (0..len).map(|_| centre + rng.f32() - 0.5).collect();
        let input = Tensor::new(&values, &[len]).unwrap();
        let mut got = vec![0.0f32; len];
        let mut moments = [[0.0f32]; 2];
        let [first, second] = &mut moments.each_mut().map(|moment| TensorMut::bounded(moment));
        let context = &mut Context::new();
        let out = &mut TensorMut::bounded(&mut got);
        ops::native_layer_norm_out(context, &input, &[len as i64], None, None, 1e-5, out, first, second).unwrap();
        let centre = mean(values.iter().map(|&value| value.into()));
        let gaps = values.iter().map(|&value| f64::from(value) - centre);
        let deviation = (mean(gaps.clone().map(|gap| gap * gap)) + 1e-5).sqrt();
        for (want, got) in gaps.map(|gap| gap / deviation).zip(got) {
            assert!((f64::from(got) - want).abs() <= 1e-6 * want.abs().max(1.0), "{got} is not {want}, of {len}");
        }
    }
}

#[test]
fn an_average_loses_at_most_a_rounding_for_each_row_and_column() {
    let rng = &mut Rng::with_seed(3);
    for side in [1, 2, 7, 56, 200] {
        let (values, mut got): (Vec<f32>, _) = ((0..side * side).map(|_| 1.0 + rng.f32()).collect(), [0.0f32]);
        let input = Tensor::new(&values, &[1, 1, side, side]).unwrap();
        let mut scratch = [0; 1 << 14];
        let context = &mut Context::new().with_scratch(&mut scratch);
        let out = &mut TensorMut::bounded(&mut got);
        ops::avg_pool2d_out(context, &input, &[side as i64], &[], &[0], false, true, None, out).unwrap();
        let want = mean(values.iter().map(|&value| value.into()));
        assert!((f64::from(got[0]) - want).abs() <= want * side as f64 * f64::from(f32::EPSILON), "{side}");
    }
}
