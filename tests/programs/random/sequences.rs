//! Random transformers, with the several ways in which exporters spell products and attention.

use super::builder::{Builder, Id, LENGTH, signed};
use super::layers::Results;

pub fn network(seed: u64) -> Builder {
    let mut builder = Builder::new(seed, &[1, 2, 3, 7, 13, 53]);
    let b = &mut builder;
    let shape = [b.pick(&[1, 1, 2]), LENGTH, b.pick(&[5, 24, 40])];
    let mut results = Results(vec![b.input(&shape, signed)]);
    for _ in 0..b.rng.u64(1..5) {
        let input = results.next_input(b);
        let own_width = b.size(input, 2);
        let width = b.pick(&[own_width, own_width, 4, 9, 24, 70, 136]);
        let mixed = match b.rng.u8(..10) {
            0..4 => attention(b, input),
            4 if !b.method.is_dynamic => mix_heads_by_length(b, input),
            _ => input,
        };
        results.0.push(linear(b, mixed, width));
        if b.chance(25) {
            let row = b.constant(&[width], 0.0, 0.5);
            results.0.push(b.call("aten::add.out", &[&results.last(), &row, &1i64]));
        }
        if b.chance(25) {
            let gated = gates(b, results.last());
            results.0.push(gated);
        }
        if b.chance(40) {
            results.add_residual(b);
        }
        for _ in 0..b.pick(&[0, 1, 1, 2]) {
            results.add_activation(b);
        }
        if b.chance(15) {
            results.add_state(b);
        }
    }
    results.finish(builder)
}

/// Slices of one projection that gate `state`, as in a recurrent cell.
fn gates(b: &mut Builder, state: Id) -> Id {
    let width = b.size(state, 2);
    let dim = b.pick(&[2i64, -1]);
    let all = linear(b, state, 3 * width);
    let [keep, admit, new] = match b.chance(50) {
        true => b.split(all, width, dim),
        false => [(0, width), (width, -width), (-width, i64::MAX)]
            .map(|(start, end)| b.call("aten::slice_copy.Tensor_out", &[&all, &dim, &start, &end, &1i64])),
    };
    let [keep, admit] = [keep, admit].map(|gate| b.call("aten::sigmoid.out", &[&gate]));
    let new = b.call("aten::tanh.out", &[&new]);
    let [kept, admitted] = [[keep, state], [admit, new]].map(|[gate, value]| b.call("aten::mul.out", &[&gate, &value]));
    b.call("aten::add.out", &[&kept, &admitted, &1i64])
}

pub fn linear(b: &mut Builder, input: Id, width: i64) -> Id {
    let (batch, depth) = (b.size(input, 0), b.size(input, 2));
    let stored = b.weights(&[width, depth], depth);
    let bias = b.constant(&[width], 0.0, 0.5);
    if b.chance(20) {
        return b.call("aten::linear.out", &[&input, &stored, &bias]);
    }
    let weight = match b.chance(70) {
        true => b.call("aten::permute_copy.out", &[&stored, &vec![1i64, 0]]),
        false => b.weights(&[depth, width], depth),
    };
    if b.chance(20) {
        let repeated = b.call("aten::expand_copy.out", &[&weight, &vec![batch, depth, width], &false]);
        return b.call("aten::bmm.out", &[&input, &repeated]);
    }
    let rows = b.call("aten::clone.out", &[&input, &()]);
    let rows = if batch == 1 { b.reshape(rows, vec![LENGTH, depth]) } else { flatten(b, rows, depth) };
    let product = match b.pick(&[None, Some(1.0), Some(1.0), Some(0.5)]) {
        Some(beta) => b.call("aten::addmm.out", &[&bias, &rows, &weight, &beta, &1i64]),
        None => b.call("aten::mm.out", &[&rows, &weight]),
    };
    b.reshape(product, vec![batch, LENGTH, width])
}

/// The projections of `batch_first` attention, which work on `[length, batch, width]`. It is for static shapes.
pub fn mix_heads_by_length(b: &mut Builder, input: Id) -> Id {
    let [batch, length, width] = [0, 1, 2].map(|dim| b.size(input, dim));
    let weights = [b.weights(&[12, width], width), b.weights(&[width, 12], 12)];
    let swap = vec![1i64, 0, 2];
    let x = b.call("aten::permute_copy.out", &[&input, &swap]);
    let x = b.call("aten::linear.out", &[&x, &weights[0], &()]);
    let x = b.reshape(x, vec![length, batch, 3, 4]);
    let x = b.call("aten::permute_copy.out", &[&x, &vec![1i64, 2, 0, 3]]);
    let x = b.call("aten::_softmax.out", &[&x, &2i64, &false]);
    let x = b.call("aten::permute_copy.out", &[&x, &vec![2i64, 0, 1, 3]]);
    let x = b.reshape(x, vec![length, batch, 12]);
    let x = b.call("aten::linear.out", &[&x, &weights[1], &()]);
    b.call("aten::permute_copy.out", &[&x, &swap])
}

fn flatten(b: &mut Builder, input: Id, width: i64) -> Id {
    b.call("aten::view_copy.out", &[&input, &vec![-1, width]])
}

/// Projects `input` to `[batch, heads, length, depth]`, with each of `own` heads repeated.
fn heads(b: &mut Builder, input: Id, [own, heads, depth]: [i64; 3]) -> Id {
    let batch = b.size(input, 0);
    let projected = linear(b, input, own * depth);
    let split = b.reshape(projected, vec![batch, LENGTH, own, depth]);
    let by_head = b.call("aten::permute_copy.out", &[&split, &vec![0i64, 2, 1, 3]]);
    if own == heads {
        return by_head;
    }
    // Along the wrong dim, the heads take turns instead of standing in runs.
    let [single, many] = if b.chance(80) { [[own, 1], [own, heads / own]] } else { [[1, own], [heads / own, own]] };
    let spaced = b.reshape(by_head, vec![batch, single[0], single[1], LENGTH, depth]);
    let repeated = b.call("aten::expand_copy.out", &[&spaced, &vec![batch, many[0], many[1], LENGTH, depth], &false]);
    b.reshape(repeated, vec![batch, heads, LENGTH, depth])
}

fn perhaps_scaled(b: &mut Builder, tensor: Id) -> Id {
    let number = b.constant(&[], 2.0, 0.5);
    match b.rng.u8(..4) {
        0 => b.call("aten::mul.Scalar_out", &[&tensor, &0.4]),
        1 => b.call("aten::div.out", &[&tensor, &number]),
        _ => tensor,
    }
}

pub fn attention(b: &mut Builder, input: Id) -> Id {
    let batch = b.size(input, 0);
    let (depth, width) = (b.pick(&[4, 8, 34]), b.pick(&[4, 8, 20]));
    let [shared, count] = b.pick(&[[1, 1], [3, 3], [2, 4], [1, 2]]);
    let queries = heads(b, input, [count, count, depth]);
    let queries = perhaps_scaled(b, queries);
    let keys = heads(b, input, [shared, count, depth]);
    let keys = b.call("aten::permute_copy.out", &[&keys, &vec![0i64, 1, -1, -2]]);
    let keys = perhaps_scaled(b, keys);
    let values = heads(b, input, [shared, count, width]);
    let values = if b.chance(20) { perhaps_scaled(b, values) } else { values };
    let scores = multiply_heads(b, [queries, keys], [LENGTH, depth, LENGTH]);
    let mut scores = perhaps_scaled(b, scores);
    let is_guarded = b.chance(50);
    if b.chance(60) {
        let shape = [b.pick(&[1, batch]), b.pick(&[1, count]), b.pick(&[1, LENGTH]), LENGTH];
        let closed = if is_guarded { f32::NEG_INFINITY } else { -20.0 };
        let mask = b.input(&shape, |rng| if rng.bool() { closed } else { signed(rng) });
        scores = b.call("aten::add.out", &[&scores, &mask, &1i64]);
    }
    let dim = if is_guarded { -1 } else { b.pick(&[-1i64, 3, 3, 2]) };
    let weights =
        if is_guarded { safe_softmax(b, scores) } else { b.call("aten::_softmax.out", &[&scores, &dim, &false]) };
    let attended = multiply_heads(b, [weights, values], [LENGTH, LENGTH, width]);
    let by_token = b.call("aten::permute_copy.out", &[&attended, &vec![0i64, 2, 1, 3]]);
    b.reshape(by_token, vec![batch, LENGTH, count * width])
}

/// It gives zeros for a row that is wholly masked.
pub fn safe_softmax(b: &mut Builder, scores: Id) -> Id {
    let weights = b.call("aten::_softmax.out", &[&scores, &-1i64, &false]);
    let is_closed = b.call("aten::eq.Scalar_out", &[&scores, &f64::NEG_INFINITY]);
    let is_open = b.call("aten::logical_not.out", &[&is_closed]);
    let has_any = b.call("aten::any.out", &[&is_open, &-1i64, &true]);
    let has_none = b.call("aten::logical_not.out", &[&has_any]);
    let zeros = b.call("aten::full_like.out", &[&weights, &0i64, &()]);
    b.call("aten::where.self_out", &[&has_none, &zeros, &weights])
}

pub fn multiply_heads(b: &mut Builder, [left, right]: [Id; 2], [rows, depth, columns]: [i64; 3]) -> Id {
    let (batch, count) = (b.size(left, 0), b.size(left, 1));
    let left = b.reshape(left, vec![batch * count, rows, depth]);
    let right = b.reshape(right, vec![batch * count, depth, columns]);
    let product = b.call("aten::bmm.out", &[&left, &right]);
    b.reshape(product, vec![batch, count, rows, columns])
}
