//! Calls the int8 convolutions by name, on sizes that reach every DSP loop and remainder, against a naive sum.

#![no_std]
#![no_main]

use rushlight::{Context, Kernel, Registry, Result, Tensor, TensorMut, Value};
use rushlight_cortex_m::finish;

static KERNELS: &[Kernel] = include!(concat!(env!("OUT_DIR"), "/cortex_m.rs"));

const HEIGHT: usize = 5;
const WIDTH: usize = 7;
const MOST_CHANNELS: usize = 140;

#[cortex_m_rt::entry]
fn main() -> ! {
    finish(check_all())
}

fn check_all() -> Result<bool> {
    let mut registry = Registry::new();
    registry.add_table(KERNELS)?;
    let mut state = 1u32;
    let noise: [i8; 8192] = core::array::from_fn(|_| {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        (state >> 24) as i8
    });
    let mut all_match = true;
    for sizes in [
        [15, 5, 1, 3],
        [6, 134, 2, 1],
        [64, 3, 1, 1],
        [71, 71, 71, 5],
        [2, 140, 2, 5],
        [3, 3, 3, 3],
        [12, 9, 1, 1],
        [9, 9, 9, 7],
        [1, 10, 1, 7],
    ] {
        for (offset, range) in [(128, [-128, 127]), (-127, [-128, 127]), (5, [-90, 100])] {
            let matches = check(&registry, &noise, sizes, offset, range)?;
            if !matches {
                defmt::error!("sizes {}, offset {}: wrong", sizes, offset);
            }
            all_match &= matches;
        }
    }
    Ok(all_match)
}

fn check(
    registry: &Registry<'_>,
    noise: &[i8],
    sizes: [usize; 4],
    offset: i64,
    [least, most]: [i64; 2],
) -> Result<bool> {
    let [inputs, outputs, groups, side] = sizes;
    let depthwise = groups == inputs;
    let per_group = inputs / groups;
    let depth = side * side * per_group;
    // Odd starts make the loops' word loads unaligned.
    let x = &noise[1..][..HEIGHT * WIDTH * inputs];
    let w = &noise[3001..][..outputs * depth];
    let bias: [i32; MOST_CHANNELS] = core::array::from_fn(|channel| 50 * i32::from(noise[channel]));
    let multipliers: [i32; MOST_CHANNELS] = core::array::from_fn(|channel| (1 << 30) + channel as i32 * 7_654_321);
    let shifts: [i32; MOST_CHANNELS] = core::array::from_fn(|channel| [-9, -10, -8, -300, -1, 0, -32, 1][channel % 8]);

    let input = Tensor::new(x, &[1, HEIGHT, WIDTH, inputs])?;
    let weight = Tensor::new(w, &if depthwise { [1, side, side, outputs] } else { [outputs, side, side, per_group] })?;
    let per_channel = [&bias, &multipliers, &shifts].map(|all| Tensor::new(&all[..outputs], &[outputs]));
    let per_channel = [per_channel[0]?, per_channel[1]?, per_channel[2]?];
    let scratch = Tensor::new::<u8>(&[], &[0])?;
    let padding = [side as i64 / 2; 2];
    let mut memory = [0i8; HEIGHT * WIDTH * MOST_CHANNELS];
    let mut out = TensorMut::bounded(&mut memory);
    let args = &mut [
        Value::Int((outputs / inputs) as i64),
        Value::Tensor(&input),
        Value::Tensor(&weight),
        Value::Tensor(&per_channel[0]),
        Value::Ints(&[1, 1]),
        Value::Ints(&padding),
        Value::Ints(&[1, 1]),
        Value::Int(offset),
        Value::Int(-3),
        Value::Tensor(&per_channel[1]),
        Value::Tensor(&per_channel[2]),
        Value::Int(least),
        Value::Int(most),
        Value::Tensor(&scratch),
        Value::Out(&mut out),
    ];
    if depthwise {
        // Its one extra argument, the depth multiplier, follows the dilation.
        args[..7].rotate_left(1);
        registry.call("cortex_m::quantized_depthwise_conv2d_nhwc.out", &mut Context::new(), args)?;
    } else {
        registry.call("cortex_m::quantized_conv2d_nhwc.out", &mut Context::new(), &mut args[1..])?;
    }

    let want = |at: usize| {
        let (pixel, channel) = (at / outputs, at % outputs);
        let term = |item: usize| {
            let tap = item / per_group;
            let from = channel / (outputs / groups) * per_group + item % per_group;
            let row = (pixel / WIDTH + tap / side).checked_sub(side / 2).filter(|&row| row < HEIGHT)?;
            let column = (pixel % WIDTH + tap % side).checked_sub(side / 2).filter(|&column| column < WIDTH)?;
            let weight = w[if depthwise { tap * outputs + channel } else { channel * depth + item }];
            Some((i64::from(x[(row * WIDTH + column) * inputs + from]) + offset) * i64::from(weight))
        };
        let sum = (0..depth).filter_map(term).sum::<i64>() + i64::from(bias[channel]);
        let (left, right) = (shifts[channel].max(0), (-shifts[channel]).clamp(0, 62));
        let high = ((sum << left) * i64::from(multipliers[channel]) + (1 << 30)) >> 31;
        (high.signum() * ((high.abs() + (1 << right >> 1)) >> right) - 3).clamp(least, most) as i8
    };
    Ok(out.data::<i8>()?.iter().copied().eq((0..HEIGHT * WIDTH * outputs).map(want)))
}
