//! Networks of any depth, with small tensors. Each has at least as many instructions as it is asked for.

use super::builder::{Builder, Id, LENGTH, signed};
use super::sequences::{attention, linear};

const WIDTH: i64 = 8;

fn repeat(mut b: Builder, shape: &[i64], instructions: usize, block: impl Fn(&mut Builder, Id) -> Id) -> Builder {
    let mut x = b.input(shape, signed);
    while b.method.calls.len() < instructions {
        x = block(&mut b, x);
    }
    b.method.outputs.push(x.0);
    b
}

/// Blocks of a convolution, a batch norm, a residual add and a ReLU.
pub fn residual(instructions: usize) -> Builder {
    repeat(Builder::new(0, &[1]), &[LENGTH, WIDTH, 4, 4], instructions, |b, x| {
        let weight = b.weights(&[WIDTH, WIDTH, 1, 1], WIDTH);
        let ones = vec![1i64; 2];
        let zeros = vec![0i64; 2];
        let sums = b.call("aten::convolution.out", &[&x, &weight, &(), &ones, &zeros, &ones, &false, &zeros, &1i64]);
        let [scale, shift, mean, variance] = [0.01, 0.0, 0.0, 1.0].map(|centre| b.constant(&[WIDTH], centre, 0.01));
        let norm = "aten::_native_batch_norm_legit_no_training.out";
        let normed = b.call(norm, &[&sums, &scale, &shift, &mean, &variance, &0.1, &1e-5]);
        let sum = b.call("aten::add.out", &[&normed, &x, &1i64]);
        b.call("aten::relu.out", &[&sum])
    })
}

/// Blocks of attention and a linear layer, with transposed weights, views, and state of their own.
pub fn transformer(instructions: usize, is_dynamic: bool) -> Builder {
    let mut builder = Builder::new(0, &[2]);
    builder.method.is_dynamic = is_dynamic;
    repeat(builder, &[1, LENGTH, WIDTH], instructions, |b, x| {
        let attended = attention(b, x);
        let state = b.state(&[1, 1, WIDTH]);
        let projected = linear(b, attended, WIDTH);
        let sum = b.call("aten::add.out", &[&projected, &state, &1i64]);
        b.call("aten::tanh.out", &[&sum])
    })
}

/// An unrolled recurrent layer. Every step reads the input, and has a result that lives until the end.
pub fn recurrent(instructions: usize) -> Builder {
    let mut b = Builder::new(0, &[1]);
    let steps = instructions.div_ceil(6) as i64;
    let (all, mut hidden) = (b.input(&[steps, LENGTH, WIDTH], signed), b.input(&[1, WIDTH], signed));
    let [admit, keep, emit] = [(); 3].map(|()| b.weights(&[WIDTH, WIDTH], 4 * WIDTH));
    let step = |time| {
        let x = b.call("aten::select_copy.int_out", &[&all, &0i64, &time]);
        let [new, old] = [[x, admit], [hidden, keep]].map(|[row, weight]| b.call("aten::mm.out", &[&row, &weight]));
        let sum = b.call("aten::add.out", &[&new, &old, &1i64]);
        hidden = b.call("aten::tanh.out", &[&sum]);
        b.call("aten::mm.out", &[&hidden, &emit])
    };
    let results: Vec<_> = (0..steps).map(step).collect();
    let joined = b.call("aten::cat.out", &[&results, &0i64]);
    b.method.outputs.push(joined.0);
    b
}
