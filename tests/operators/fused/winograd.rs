//! Packed 3x3 convolutions that are large enough for Winograd's method must be as right as direct ones.

use fastrand::Rng;

use super::convolution::{Axis, Layer};
use super::{Epilogue, Expression, packing_bench};
use crate::harness::*;
use crate::samples::*;

const SIZE: usize = 10;
const CHANNELS: usize = 32;

fn layer() -> Layer {
    Layer::new([1, 1, CHANNELS, CHANNELS], &[Axis::same(SIZE, 3, 1); 2])
}

/// `value` is given the channel, the row and the column.
fn image(mut value: impl FnMut(usize, usize, usize) -> f64) -> OwnedTensor {
    tensor(DType::F32, &layer().input_shape(), |at| value(at / (SIZE * SIZE), at / SIZE % SIZE, at % SIZE))
}

fn dense_weight(rng: &mut Rng) -> OwnedTensor {
    tensor(DType::F32, &layer().weight_shape(), |_| rng.f64() - 0.5)
}

fn convolve(input: &OwnedTensor, weight: &OwnedTensor, bias: Option<&OwnedTensor>) -> Vec<f64> {
    let epilogue = Epilogue { bias: bias.map(copy), residual: None, activation: Expression::default() };
    floats(&layer().run(&packing_bench(), true, input, weight, &epilogue))
}

/// Each output has the exact result's NaN or infinity, or is within a few roundings of the sizes of its own products.
#[track_caller]
fn assert_bounded_by_own_window(input: &OwnedTensor, weight: &OwnedTensor) {
    let sizes = |source: &OwnedTensor| {
        let values = floats(source);
        tensor(DType::F64, source.shape(), |at| values[at].abs())
    };
    let want = floats(&layer().plain_sums(input, weight, None));
    let bounds = floats(&layer().plain_sums(&sizes(input), &sizes(weight), None));
    for (at, got) in convolve(input, weight, None).into_iter().enumerate() {
        let is_close = want[at].is_finite() && (got - want[at]).abs() <= 2e-6 * bounds[at];
        assert!(
            is_close || got == want[at] || got.is_nan() && want[at].is_nan(),
            "element {at} is {got}, not {}",
            want[at]
        );
    }
}

#[test]
fn any_size_and_epilogue_matches_the_plain_operators() {
    let bench = packing_bench();
    let rng = &mut Rng::with_seed(1);
    let unpadded = Axis { padding: [0, 0], ..Axis::same(14, 3, 1) };
    let layers = [
        (DType::F32, Layer::new([1, 1, 35, 77], &[Axis::same(9, 3, 1), Axis::same(11, 3, 1)])),
        (DType::F32, Layer::new([3, 1, 32, 32], &[Axis::same(7, 3, 1); 2])),
        (DType::F32, Layer::new([1, 1, 32, 32], &[Axis::same(41, 3, 1), unpadded])),
        (DType::F16, Layer::new([1, 1, 140, 16], &[unpadded, Axis { padding: [2, 0], ..Axis::same(6, 3, 1) }])),
        (DType::BF16, Layer::new([1, 1, 16, 64], &[unpadded; 2])),
    ];
    for (dtype, layer) in layers {
        layer.check(&bench, true, rng, dtype, true);
    }
}

#[test]
fn it_takes_every_tail_of_channels_and_filters() {
    let bench = packing_bench();
    let rng = &mut Rng::with_seed(7);
    for tail in 0..16 {
        let axes = [Axis::same(6, 3, 1), Axis::same(6 + tail % 2, 3, 1)];
        Layer::new([1, 1, 32 + tail, 47 - tail], &axes).check(&bench, true, rng, DType::F32, true);
    }
}

#[test]
fn dense_layers_take_the_method_and_masked_ones_do_not() {
    let rng = &mut Rng::with_seed(2);
    let input = image(|_, _, _| rng.f64());
    let weight = dense_weight(rng);
    let input = in_order(&input, &[0, 2, 3, 1]);
    // The plain kernel sums in the direct method's order, so only Winograd's gives other bits.
    let epilogue = Epilogue { bias: None, residual: None, activation: Expression::default() };
    let direct = |weight| floats(&layer().run(&packing_bench(), false, &input, weight, &epilogue));
    assert_ne!(convolve(&input, &weight, None), direct(&weight));

    let values = floats(&weight);
    let masked =
        tensor(DType::F32, weight.shape(), |at| if at % 9 == 8 && at < 9 * CHANNELS { 0.0 } else { values[at] });
    assert_eq!(convolve(&input, &masked, None), direct(&masked));
}

#[test]
fn a_window_of_zeros_gives_exactly_the_bias() {
    let rng = &mut Rng::with_seed(3);
    let input = image(|_, y, x| if y < 5 && x < 4 { 1e3 * rng.f64() } else { 0.0 });
    let bias = tensor(DType::F32, &[CHANNELS], |_| rng.f64());
    let got = convolve(&input, &dense_weight(rng), Some(&bias));
    let bias = floats(&bias);
    for (at, got) in got.into_iter().enumerate() {
        let reads_only_zeros = at / SIZE % SIZE > 5 || at % SIZE > 4;
        assert_eq!(got == bias[at / (SIZE * SIZE)], reads_only_zeros, "element {at}");
    }
}

#[test]
fn counting_is_exact() {
    let rng = &mut Rng::with_seed(4);
    let input = image(|_, _, _| rng.u8(..).into());
    for step in [1.0, 0.5] {
        let weight = tensor(DType::F32, &layer().weight_shape(), |_| step * f64::from(rng.i32(1..=7)));
        assert_eq!(convolve(&input, &weight, None), floats(&layer().plain_sums(&input, &weight, None)));
    }
}

#[test]
fn an_extreme_input_disturbs_only_the_windows_that_hold_it() {
    let rng = &mut Rng::with_seed(5);
    let weight = dense_weight(rng);
    for extreme in [1e6, 3e37, f64::INFINITY, f64::NAN] {
        let input = image(|channel, y, x| if [channel, y, x] == [3, 4, 5] { extreme } else { rng.f64() - 0.5 });
        assert_bounded_by_own_window(&input, &weight);
    }
    // A bright region, in every channel.
    assert_bounded_by_own_window(&image(|_, y, x| (rng.f64() - 0.5) * if y < 4 && x > 4 { 1e8 } else { 1.0 }), &weight);
}

#[test]
fn an_infinite_weight_gives_infinities() {
    let rng = &mut Rng::with_seed(6);
    let values = floats(&dense_weight(rng));
    let weight = tensor(DType::F32, &layer().weight_shape(), |at| if at == 4 { f64::INFINITY } else { values[at] });
    assert_bounded_by_own_window(&image(|_, _, _| rng.f64() + 0.1), &weight);
}
