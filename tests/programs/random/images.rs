//! Random convolutional networks, in one or two dims.

use super::builder::{Builder, Id, LENGTH, signed};
use super::layers::Results;

const CHANNELS: &[i64] = &[1, 3, 8, 11, 16, 16, 24, 36];

pub fn network(seed: u64) -> Builder {
    let mut builder = Builder::new(seed, &[1, 1, 1, 2, 3]);
    let b = &mut builder;
    let mut shape = vec![LENGTH, b.pick(CHANNELS)];
    shape.extend(if b.chance(75) { vec![b.rng.i64(6..15), b.rng.i64(9..18)] } else { vec![b.rng.i64(1..70)] });
    let mut results = Results(vec![b.input(&shape, signed)]);
    for _ in 0..b.rng.u64(1..5) {
        let input = results.next_input(b);
        results.0.push(convolution(b, input));
        if b.chance(60) {
            results.0.push(batch_norm(b, results.last()));
        }
        if b.chance(40) {
            results.add_residual(b);
        }
        for _ in 0..b.pick(&[0, 1, 1, 1, 2]) {
            results.add_activation(b);
        }
        if b.chance(15) {
            results.add_state(b);
        }
        if b.chance(50) {
            let moved = rearrange(b, &results);
            results.0.push(moved);
        }
    }
    results.finish(builder)
}

fn spatial_sizes(b: &Builder, image: Id) -> Vec<i64> {
    b.meta(image).shape()[2..].iter().map(|&size| size as i64).collect()
}

fn convolution(b: &mut Builder, input: Id) -> Id {
    let channels = b.size(input, 1);
    let sizes = spatial_sizes(b, input);
    let (groups, filters) = match b.rng.u8(..10) {
        0..3 => (channels, channels),
        3 if channels % 4 == 0 => (4, b.pick(&[4, 20, 32])),
        4 | 5 => (1, channels),
        _ => (1, b.pick(CHANNELS)),
    };
    let is_usual = b.chance(65);
    let is_transposed = sizes.iter().product::<i64>() < 150 && b.chance(25);
    let usual_taps = if groups == channels { b.pick(&[3, 3, 5, 7]) } else { b.pick(&[1, 3, 3]) };
    let usual_stride = b.pick(&[1, 1, 1, 2]);
    let mut shape = if is_transposed { vec![channels, filters / groups] } else { vec![filters, channels / groups] };
    let [mut strides, mut paddings, mut dilations] = [const { Vec::new() }; 3];
    for size in &sizes {
        let [taps, stride, dilation, padding] = match is_usual {
            true => [usual_taps, usual_stride, 1, usual_taps / 2],
            false => [b.rng.i64(1..5), b.rng.i64(1..4), b.rng.i64(1..3), b.rng.i64(0..3)],
        };
        shape.push(taps);
        strides.push(stride);
        dilations.push(dilation);
        paddings.push(if is_transposed {
            padding.min((taps - 1) / 2)
        } else {
            padding.max(((taps - 1) * dilation + 2 - size) / 2)
        });
    }
    let mut weight = b.weights(&shape, shape[1..].iter().product());
    let is_channels_last = sizes.len() == 2 && b.chance(25);
    if is_channels_last {
        b.make_channels_last(weight);
    } else if b.chance(10) {
        weight = b.call("aten::mul.Scalar_out", &[&weight, &0.5]);
    }
    let bias = b.constant(&[filters], 0.0, 0.5);
    let extra = strides.iter().map(|&stride| if is_transposed { b.rng.i64(0..stride) } else { 0 }).collect::<Vec<_>>();
    let bias = if b.chance(50) { &bias as _ } else { &() as _ };
    let result = b.call(
        "aten::convolution.out",
        &[&input, &weight, bias, &strides, &paddings, &dilations, &is_transposed, &extra, &groups],
    );
    if is_channels_last {
        b.make_channels_last(result);
    }
    result
}

fn batch_norm(b: &mut Builder, input: Id) -> Id {
    let shape = [b.size(input, 1)];
    let [weight, bias, mean, variance] = [1.0, 0.0, 0.0, 1.0].map(|centre| b.constant(&shape, centre, 0.5));
    let [weight, bias] = if b.chance(80) { [&weight as _, &bias as _] } else { [&() as _, &() as _] };
    b.call("aten::_native_batch_norm_legit_no_training.out", &[&input, weight, bias, &mean, &variance, &0.1, &1e-5])
}

/// An operator that minds how the image lies in memory.
fn rearrange(b: &mut Builder, results: &Results) -> Id {
    let x = results.last();
    let other = results.partner(b);
    let channels = b.size(x, 1);
    let sizes = spatial_sizes(b, x);
    let is_flat = sizes.len() == 1;
    let dims = (2..2 + sizes.len() as i64).collect::<Vec<_>>();
    match b.rng.u8(..10) {
        0 | 1 if !is_flat => {
            let window = vec![b.rng.i64(2..4), 3];
            let stride = vec![b.rng.i64(1..3); 2];
            let rounds_up = b.chance(50);
            let ones = vec![1i64; 2];
            b.call("aten::max_pool2d_with_indices.out", &[&x, &window, &stride, &ones, &ones, &rounds_up])
        }
        2 if !is_flat => {
            let (window, ones) = (vec![3i64; 2], vec![1i64; 2]);
            b.call("aten::avg_pool2d.out", &[&x, &window, &ones, &ones, &false, &true, &()])
        }
        3 if !is_flat => b.call("aten::upsample_nearest2d.vec_out", &[&x, &vec![12i64, 13], &()]),
        4 if channels <= 24 => b.call("aten::cat.out", &[&vec![x, other], &1i64]),
        5 => b.call("aten::slice_copy.Tensor_out", &[&x, &1i64, &(channels / 2), &(), &1i64]),
        6 => {
            let means = b.call("aten::mean.out", &[&other, &dims, &true, &()]);
            let gate = b.call("aten::sigmoid.out", &[&means]);
            b.call("aten::mul.out", &[&gate, &x])
        }
        7 => {
            let [there, back] =
                if is_flat { [vec![0i64, 2, 1], vec![0, 2, 1]] } else { [vec![0, 2, 3, 1], vec![0, 3, 1, 2]] };
            let pixels = b.call("aten::permute_copy.out", &[&x, &there]);
            let weight = b.weights(&[channels, channels], channels);
            let pixels = if b.chance(50) { b.call("aten::tanh.out", &[&pixels]) } else { pixels };
            let mixed = b.call("aten::linear.out", &[&pixels, &weight, &()]);
            b.call("aten::permute_copy.out", &[&mixed, &back])
        }
        8 => b.call("aten::constant_pad_nd.out", &[&x, &vec![1i64, 2], &0.5]),
        _ => b.reshape(x, vec![LENGTH, channels, sizes.iter().product::<i64>()]),
    }
}
