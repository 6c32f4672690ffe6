//! Quantized layers as PT2E exports them: they become integer operators, and give what the floats did.

use rushlight::{Model, OwnedTensor, Program};

use crate::random::builder::{Builder, Id, LENGTH, signed};
use crate::random::reference;
use crate::results::run;

/// PyTorch's code for it.
const INT8: i64 = 1;

/// What each layer's result is quantized by.
const OUT_SCALE: f64 = 0.03;

/// Quantizes and dequantizes.
fn round(b: &mut Builder, x: Id, scale: f64, zero_point: i64) -> Id {
    let stored =
        b.call("quantized_decomposed::quantize_per_tensor.out", &[&x, &scale, &zero_point, &-128i64, &127i64, &INT8]);
    b.call(
        "quantized_decomposed::dequantize_per_tensor.out",
        &[&stored, &scale, &zero_point, &-128i64, &127i64, &INT8, &()],
    )
}

fn activations(b: &mut Builder, shape: &[i64]) -> Id {
    let x = b.input(shape, signed);
    let zero_point = b.rng.i64(-60..60);
    round(b, x, 0.015, zero_point)
}

/// With a scale for the tensor, or one for each filter along `axis`.
fn weights(b: &mut Builder, shape: &[i64], axis: i64) -> Id {
    let filters = shape[axis as usize];
    let floats = b.weights(shape, shape.iter().product::<i64>() / filters);
    if b.chance(30) {
        return round(b, floats, 0.004, 0);
    }
    let (scales, zero_points) = (b.constant(&[filters], 0.005, 0.002), b.constant(&[filters], 0.0, 0.0));
    let stored = b.call(
        "quantized_decomposed::quantize_per_channel.out",
        &[&floats, &scales, &zero_points, &axis, &-127i64, &127i64, &INT8],
    );
    b.call(
        "quantized_decomposed::dequantize_per_channel.out",
        &[&stored, &scales, &zero_points, &axis, &-127i64, &127i64, &INT8, &()],
    )
}

/// The last quantization, perhaps with an activation before it, and perhaps with another after it.
fn output(b: &mut Builder, mut y: Id) -> Id {
    match b.rng.u8(..3) {
        0 => y = b.call("aten::relu.out", &[&y]),
        1 => y = b.call("aten::hardtanh.out", &[&y, &-0.4, &0.7]),
        _ => {}
    }
    let zero_point = b.rng.i64(-128..60);
    y = round(b, y, OUT_SCALE, zero_point);
    if b.chance(40) {
        let clamped = b.call("aten::hardtanh.out", &[&y, &0.1, &0.6]);
        y = round(b, clamped, OUT_SCALE, zero_point);
    }
    y
}

pub fn convolution(b: &mut Builder) -> Id {
    let [groups, channels, filters] = b.pick(&[[1, 3, 20], [2, 8, 5], [12, 1, 1]]);
    let mut x = activations(b, &[LENGTH, groups * channels, 7, 9]);
    if b.chance(40) {
        x = b.call("aten::constant_pad_nd.out", &[&x, &vec![0i64, 1, 2, 1], &0.0]);
    }
    let [taps, stride, padding] = b.pick(&[[1, 1, 0], [3, 1, 1], [3, 2, 0]]);
    let weight = weights(b, &[groups * filters, channels, taps, taps], 0);
    let bias = b.constant(&[groups * filters], 0.0, 0.5);
    let [stride, padding, ones, zeros] = [stride, padding, 1, 0].map(|size| vec![size; 2]);
    let y = b.call("aten::convolution.out", &[&x, &weight, &bias, &stride, &padding, &ones, &false, &zeros, &groups]);
    output(b, y)
}

/// Of `[LENGTH, 3, 40]`, as exporters spell a linear layer.
fn product(b: &mut Builder, x: Id) -> Id {
    let rows = b.call("aten::view_copy.out", &[&x, &vec![-1i64, 40]]);
    let weight = if b.chance(50) {
        let weight = weights(b, &[21, 40], 0);
        b.call("aten::permute_copy.out", &[&weight, &vec![1i64, 0]])
    } else {
        weights(b, &[40, 21], 1)
    };
    let y = if b.chance(50) {
        let bias = b.constant(&[21], 0.0, 0.5);
        b.call("aten::addmm.out", &[&bias, &rows, &weight, &1i64, &1i64])
    } else {
        b.call("aten::mm.out", &[&rows, &weight])
    };
    b.call("aten::view_copy.out", &[&y, &vec![-1i64, 3, 21]])
}

fn linear(b: &mut Builder) -> Id {
    let x = activations(b, &[LENGTH, 3, 40]);
    let y = product(b, x);
    output(b, y)
}

fn add(b: &mut Builder) -> Id {
    let other_shape = b.pick(&[[LENGTH, 5, 4, 3], [1, 5, 1, 1]]);
    let (x, other) = (activations(b, &[LENGTH, 5, 4, 3]), activations(b, &other_shape));
    let y = b.call("aten::add.out", &[&x, &other, &1i64]);
    output(b, y)
}

fn avg_pool(b: &mut Builder) -> Id {
    let x = activations(b, &[LENGTH, 11, 6, 7]);
    let counts_padding = b.chance(50);
    let y = b.call(
        "aten::avg_pool2d.out",
        &[&x, &vec![3i64, 2], &vec![2i64; 2], &vec![1i64; 2], &false, &counts_padding, &()],
    );
    output(b, y)
}

fn max_pool(b: &mut Builder) -> Id {
    let x = b.input(&[LENGTH, 11, 6, 7], signed);
    let x = round(b, x, OUT_SCALE, 9);
    let ones = vec![1i64; 2];
    let y = b.call("aten::max_pool2d_with_indices.out", &[&x, &vec![3i64; 2], &vec![2i64; 2], &ones, &ones, &true]);
    round(b, y, OUT_SCALE, 9)
}

/// Two layers that each quantize the same input, per tensor.
fn dynamic_linear(b: &mut Builder) -> Id {
    let x = b.input(&[LENGTH, 3, 40], signed);
    let [first, second] = [(); 2].map(|()| {
        let scale = b.call("quantized_decomposed::choose_qparams.Tensor_out", &[&x, &-128i64, &127i64, &1e-4, &INT8]);
        let zero_point = Id(scale.0 + 1);
        let stored = b.call(
            "quantized_decomposed::quantize_per_tensor.Tensor_out",
            &[&x, &scale, &zero_point, &-128i64, &127i64, &INT8],
        );
        let x = b.call(
            "quantized_decomposed::dequantize_per_tensor.Tensor_out",
            &[&stored, &scale, &zero_point, &-128i64, &127i64, &INT8, &()],
        );
        product(b, x)
    });
    b.call("aten::add.out", &[&first, &second, &1i64])
}

/// Requires `operator`, and results that differ only where a near tie has rounded the other way.
fn check(network: fn(&mut Builder) -> Id, operator: &str) {
    for seed in 0..24 {
        let mut b = Builder::new(seed, &[1, 4]);
        let y = network(&mut b);
        b.method.outputs.push(y.0);
        let file = reference::file(&b.method);
        let program = Program::parse(file.bytes()).unwrap();
        let [want, got] = [false, true].map(|optimize| {
            let mut model = Model::builder(&program, &rushlight::registry()).optimize(optimize).build().unwrap();
            let executed = rushlight::internal::executed_program(&model);
            let is_fused = executed.method("forward").unwrap().operators().any(|(name, _)| name == operator);
            assert_eq!(is_fused, optimize, "{operator} with seed {seed}");
            run(&mut model, &b.inputs).unwrap().swap_remove(0)
        });
        assert_eq!(got.shape(), want.shape());
        let floats = |tensor: &OwnedTensor| tensor.as_tensor().data::<f32>().unwrap().to_vec();
        let errors: Vec<f32> = floats(&got).iter().zip(floats(&want)).map(|(got, want)| (got - want).abs()).collect();
        assert!(errors.iter().all(|&error| error < 1.01 * OUT_SCALE as f32), "{operator} with seed {seed}");
        // A sum or a mean of a few steps is often a tie.
        let wrong = errors.iter().filter(|&&error| error > 1e-4).count();
        assert!(wrong * 3 <= errors.len(), "{wrong} of {} differ in {operator} with seed {seed}", errors.len());
    }
}

#[test]
fn static_layers_run_on_integers() {
    check(convolution, "fused::quantized_convolution");
    check(linear, "fused::quantized_linear");
    check(add, "quantized_decomposed::add");
    check(avg_pool, "fused::quantized_avg_pool2d");
    check(max_pool, "fused::quantized_max_pool2d");
}

#[test]
fn dynamic_layers_run_on_integers() {
    check(dynamic_linear, "fused::dynamic_linear");
}

/// A delegated file has a permutation between a convolution and its ReLU6.
#[test]
fn a_clamp_between_equal_quantizations_takes_no_instruction() {
    let [without, with] = [false, true].map(|clamps| {
        let mut b = Builder::new(0, &[1]);
        let x = activations(&mut b, &[1, 3, 40]);
        let y = product(&mut b, x);
        let y = round(&mut b, y, OUT_SCALE, 5);
        let mut y = b.call("aten::permute_copy.out", &[&y, &vec![0i64, 2, 1]]);
        if clamps {
            y = b.call("aten::hardtanh.out", &[&y, &0.0, &0.6]);
        }
        let y = round(&mut b, y, OUT_SCALE, 5);
        b.method.outputs.push(y.0);
        let file = reference::file(&b.method);
        let model = Model::builder(&Program::parse(file.bytes()).unwrap(), &rushlight::registry()).build().unwrap();
        rushlight::internal::executed_program(&model).method("forward").unwrap().instruction_count()
    });
    assert_eq!(with, without);
}
