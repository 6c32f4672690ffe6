use fastrand::Rng;

use super::{DTYPES, optional, plain};
use crate::harness::*;
use crate::samples::*;

on_every_device!(
    each_setting_alone: attention_matches_the_plain_operators,
    a_nan_score_spoils_its_own_row_even_if_the_rest_is_masked
);

const SCALE: f64 = 1.0 / 64.0;

/// In float64. Each tensor has four dims.
fn plain_attention([query, key, value]: [&OwnedTensor; 3], mask: Option<&OwnedTensor>, safe_softmax: bool) -> Vec<f64> {
    let &[batch, heads, queries, _] = query.shape() else { unreachable!() };
    let matrices = |source: &OwnedTensor| {
        let values = floats(source);
        let len = source.size(2) * source.size(3);
        let repeats = heads / source.size(1);
        let shape = [batch * heads, source.size(2), source.size(3)];
        tensor(DType::F64, &shape, |at| values[at / len / repeats * len + at % len])
    };
    let keys = plain("aten::permute_copy.out", [("self", arg(&matrices(key))), ("dims", ints(&[0, 2, 1]))]);
    let products = plain("aten::bmm.out", [("self", arg(&matrices(query))), ("mat2", arg(&keys))]);
    let addends = mask.map(|mask| broadcast(mask, &[batch, heads, queries, key.size(2)]));
    let values = floats(&products);
    let scores =
        tensor(DType::F64, products.shape(), |at| SCALE * values[at] + addends.as_ref().map_or(0.0, |all| all[at]));
    let args = [("self", arg(&scores)), ("dim", int(2)), ("half_to_float", scalar(false))];
    let weights = floats(&plain("aten::_softmax.out", args));
    let weights =
        tensor(DType::F64, scores.shape(), |at| if safe_softmax && weights[at].is_nan() { 0.0 } else { weights[at] });
    floats(&plain("aten::bmm.out", [("self", arg(&weights)), ("mat2", arg(&matrices(value)))]))
}

fn attention_matches_the_plain_operators(bench: &Bench) {
    let rng = &mut Rng::with_seed(1);
    // Batch, heads, key heads, queries, keys, head size and value size.
    let sizes = [
        [1, 1, 1, 1, 1, 1, 1],
        [2, 3, 3, 17, 19, 32, 32],
        [1, 2, 1, 101, 70, 16, 24],
        [1, 6, 2, 1, 75, 64, 64],
        [2, 8, 1, 1, 33, 32, 16],
        [1, 2, 2, 3, 130, 40, 35],
        [1, 1, 1, 30, 800, 8, 16],
        [3, 2, 1, 5, 7, 3, 5],
    ];
    for (index, [batch, heads, kv_heads, queries, keys, head_size, value_size]) in sizes.into_iter().enumerate() {
        let orders: [Option<[u8; 4]>; 4] = [Some([0, 2, 1, 3]), Some([0, 1, 2, 3]), None, Some([0, 2, 1, 3])];
        for (variant, order) in orders.into_iter().enumerate() {
            let dtype = if variant == 3 { DTYPES[1 + index % 2] } else { DType::F32 };
            let shapes = [[heads, queries, head_size], [kv_heads, keys, head_size], [kv_heads, keys, value_size]];
            let [query, mut key, value] = shapes.map(|[heads, rows, columns]| {
                let values = sample(rng, dtype, &[batch, heads, rows, columns]);
                order.map_or_else(|| copy(&values), |order| in_order(&values, &order))
            });
            if variant == 1 {
                key = in_order(&key, &[0, 1, 3, 2]);
            }
            let mask = (rng.usize(..4) != 0).then(|| {
                let shape = [batch, heads, queries, keys].map(|size| if rng.usize(..3) != 0 { size } else { 1 });
                let values = tensor(dtype, &shape, |_| [f64::NEG_INFINITY, 0.0, -1.5][rng.usize(..3)]);
                if order.is_some() { values } else { in_order(&values, &random_dim_order(rng, 4)) }
            });
            let safe_softmax = rng.bool();
            let out_order = order.map_or_else(|| random_dim_order(rng, 4), Vec::from);
            let args = [
                ("query", arg(&query)),
                ("key", arg(&key)),
                ("value", arg(&value)),
                ("mask", optional(mask.as_ref())),
                ("scale", scalar(SCALE)),
                ("safe_softmax", scalar(safe_softmax)),
                ("out", out_in(&out_order)),
            ];
            let got = &bench.run("fused::attention.out", args)[0];
            let want = plain_attention([&query, &key, &value], mask.as_ref(), safe_softmax);
            assert_close(got, &want, 4.0 * tolerance(dtype), &format!("{query:?}, {key:?}, {value:?}, {mask:?}"));
        }
    }
}

fn a_nan_score_spoils_its_own_row_even_if_the_rest_is_masked(bench: &Bench) {
    let ones = |shape: &[usize]| arg(&tensor(DType::F32, shape, |_| 1));
    let mask = tensor(DType::F32, &[2, 40], |at| if at == 17 { f64::NAN } else { f64::NEG_INFINITY });
    let args = [
        ("query", ones(&[1, 2, 8])),
        ("key", ones(&[1, 40, 8])),
        ("value", ones(&[1, 40, 1])),
        ("mask", arg(&mask)),
        ("scale", scalar(1.0)),
        ("safe_softmax", scalar(true)),
    ];
    assert_close(&bench.run("fused::attention.out", args)[0], &[f64::NAN, 0.0], 0.0, "a NaN among minus infinities");
}
