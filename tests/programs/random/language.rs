//! The parts of a language model's layer, in each exporter's spelling, and lookalikes that mean something else.

use super::builder::{Builder, Id, LENGTH, signed};
use super::sequences::{linear, multiply_heads};

pub fn network(seed: u64) -> Builder {
    let mut builder = Builder::new(seed, &[1, 2, 7]);
    let b = &mut builder;
    let shape = [b.pick(&[1, 2]), LENGTH, b.pick(&[1, 3]), b.pick(&[2, 4, 22, 64])];
    let input = b.input(&shape, signed);
    let normalized = rms_norm(b, input);
    let rotated = if b.chance(50) { rotate_halves(b, normalized) } else { rotate_neighbours(b, normalized) };
    let rows = b.reshape(rotated, vec![shape[0], LENGTH, shape[2] * shape[3]]);
    let projected = linear(b, rows, 9);
    b.method.outputs.push(projected.0);
    if b.chance(20) {
        b.method.outputs.push(normalized.0);
    }
    builder
}

fn mul(b: &mut Builder, left: Id, right: Id) -> Id {
    b.call("aten::mul.out", &[&left, &right])
}

fn slice(b: &mut Builder, source: Id, start: i64, end: i64) -> Id {
    b.call("aten::slice_copy.Tensor_out", &[&source, &-1i64, &start, &end, &1i64])
}

pub fn rms_norm(b: &mut Builder, x: Id) -> Id {
    let square = if b.chance(50) { mul(b, x, x) } else { b.call("aten::pow.Tensor_Scalar_out", &[&x, &2i64]) };
    let dims = if b.chance(85) { vec![-1i64] } else { b.pick(&[vec![2], vec![2, 3]]) };
    let mean = b.call("aten::mean.out", &[&square, &dims, &true, &()]);
    let eps = b.constant(&[], 0.1, 0.05);
    let shifted = b.call("aten::add.out", &[&mean, &eps, &1i64]);
    let factor = b.call("aten::rsqrt.out", &[&shifted]);
    let normalized = mul(b, x, factor);
    let shape = if b.chance(85) { vec![b.size(x, 3)] } else { vec![b.size(x, 2), 1] };
    let weight = b.constant(&shape, 1.0, 0.5);
    mul(b, weight, normalized)
}

fn tables(b: &mut Builder, width: i64) -> [Id; 2] {
    let width = if b.chance(90) { width } else { 1 };
    [(); 2].map(|()| b.input(&[LENGTH, 1, width], signed))
}

/// transformers' rotary embedding.
pub fn rotate_halves(b: &mut Builder, x: Id) -> Id {
    let len = b.size(x, 3);
    let [cos, sin] = tables(b, len);
    let cut = if b.chance(85) { len / 2 } else { 1 };
    let (low, high) = (slice(b, x, 0, cut), slice(b, x, cut, i64::MAX));
    let negated = b.call("aten::neg.out", &[&high]);
    let parts = if b.chance(85) { vec![negated, low] } else { vec![low, negated] };
    let turned = b.call("aten::cat.out", &[&parts, &-1i64]);
    let (along, across) = (mul(b, x, cos), mul(b, turned, sin));
    b.call("aten::add.out", &[&along, &across, &1i64])
}

/// Meta's.
fn rotate_neighbours(b: &mut Builder, x: Id) -> Id {
    let shape = [b.size(x, 0), LENGTH, b.size(x, 2), b.size(x, 3) / 2];
    let [cos, sin] = tables(b, shape[3]);
    let pairs = b.reshape(x, [&shape[..], &[2]].concat());
    let starts = if b.chance(85) { [0, 1] } else { [1, 0] };
    let [real, imaginary] = starts.map(|start| {
        let part = slice(b, pairs, start, start + 1);
        b.call("aten::squeeze_copy.dims_out", &[&part, &vec![4i64]])
    });
    let products = [[real, cos], [imaginary, sin], [real, sin], [imaginary, cos]].map(|[part, by]| mul(b, part, by));
    let first = b.call("aten::sub.out", &[&products[0], &products[1], &1i64]);
    let alpha = if b.chance(85) { 1i64 } else { -1 };
    let second = b.call("aten::add.out", &[&products[2], &products[3], &alpha]);
    let parts = [first, second].map(|part| b.call("aten::unsqueeze_copy.out", &[&part, &4i64]));
    b.call("aten::cat.out", &[&parts.to_vec(), &-1i64])
}

/// Two tokens' masked attention over a cache of six slots, of which they fill the third and the fourth.
pub fn cached_attention(b: &mut Builder) -> Id {
    let query = b.input(&[1, 3, 2, 8], signed);
    let [keys, values] = [(); 2].map(|()| {
        let new = b.input(&[1, 3, 2, 8], signed);
        let cache = b.state(&[1, 3, 6, 8]);
        let written = b.call("aten::slice_scatter.out", &[&cache, &new, &2i64, &2i64, &4i64, &1i64]);
        b.update(cache, written);
        written
    });
    let keys = b.call("aten::permute_copy.out", &[&keys, &vec![0i64, 1, 3, 2]]);
    let scores = multiply_heads(b, [query, keys], [2, 8, 6]);
    let mask = b.input(&[2, 6], signed);
    let scores = b.call("aten::add.out", &[&scores, &mask, &1i64]);
    let weights = super::sequences::safe_softmax(b, scores);
    multiply_heads(b, [weights, values], [2, 6, 8])
}
