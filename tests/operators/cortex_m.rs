//! The `cortex_m` operators.

use fastrand::Rng;

use crate::harness::*;
use crate::quantized::assert_recorded;
use crate::samples::{floats, ints};

/// `record_cortex_m.py` wrote both files.
#[test]
fn results_are_those_of_the_python_definitions() {
    assert_recorded(include_str!("cases/cortex_m.txt"), include_str!("cortex_m_expected.txt"));
}

/// Filters longer than the im2col buffer, more channels than a block of sums, and more taps than a list holds.
#[test]
fn large_convolutions_match_a_naive_sum_in_any_layout() {
    let bench = Bench::cpu();
    let rng = &mut Rng::with_seed(1);
    let (batch, height, width) = (2, 5, 7);
    for (inputs, outputs, groups, side) in [(131, 5, 1, 3), (6, 522, 2, 1), (259, 259, 259, 5), (2, 518, 2, 3)] {
        let depthwise = groups == inputs;
        let per_group = inputs / groups;
        let mut codes = |shape: &[usize]| tensor(DType::I8, shape, |_| rng.i64(-128..128));
        let input = codes(&[batch, inputs, height, width]);
        let weight = codes(&if depthwise { [1, side, side, outputs] } else { [outputs, side, side, per_group] });
        let (x, w) = (floats(&input), floats(&weight));
        let want = |at: usize| {
            let (image, channel) = (at / (height * width) / outputs, at / (height * width) % outputs);
            let term = |item: usize| {
                let tap = item / per_group;
                let from = channel / (outputs / groups) * per_group + item % per_group;
                let row = (at / width % height + tap / side).checked_sub(side / 2).filter(|&row| row < height)?;
                let column = (at % width + tap % side).checked_sub(side / 2).filter(|&column| column < width)?;
                let weight =
                    w[if depthwise { tap * outputs + channel } else { channel * side * side * per_group + item }];
                Some((x[((image * inputs + from) * height + row) * width + column] + 9.0) * weight)
            };
            let sum = (0..side * side * per_group).filter_map(term).sum::<f64>() + channel as f64;
            ((sum / 2.0 + 0.5).floor() / 512.0).round().clamp(-128.0, 127.0)
        };
        let want: Vec<f64> = (0..batch * outputs * height * width).map(want).collect();
        for order in [[0, 2, 3, 1], [0, 1, 2, 3]] {
            let args = [
                ("input", arg(&in_order(&input, &order))),
                ("weight", arg(&weight)),
                ("bias", arg(&tensor(DType::I32, &[outputs], |at| at as i64))),
                ("stride", ints(&[1, 1])),
                ("padding", ints(&[side / 2; 2])),
                ("dilation", ints(&[1, 1])),
                ("input_offset", int(9)),
                ("output_offset", int(0)),
                ("requantize_multipliers", arg(&tensor(DType::I32, &[outputs], |_| 1i64 << 30))),
                ("requantize_shifts", arg(&tensor(DType::I32, &[outputs], |_| -9i64))),
                ("activation_min", int(-128)),
                ("activation_max", int(127)),
                ("scratch", arg(&tensor(DType::U8, &[0], |_| 0i64))),
                ("out", out_in(&order)),
            ];
            let operator = format!("cortex_m::quantized_{}conv2d.out", if depthwise { "depthwise_" } else { "" });
            let multiplier = depthwise.then(|| ("depth_multiplier", int(outputs / inputs)));
            assert_close(&bench.run(&operator, args.into_iter().chain(multiplier))[0], &want, 0.0, &operator);
        }
    }
}
