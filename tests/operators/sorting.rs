//! `mode`

use fastrand::Rng;

use crate::harness::*;
use crate::repeat::layouts;

on_every_device!(mode_suits_every_length_and_spread, mode_takes_every_dim_order);

/// Orders numbers as the sorting operators do: NaNs together above the rest, and the zeros equal.
pub fn rank_of(number: Scalar) -> i64 {
    match number {
        Scalar::Float(value) if value.is_nan() => i64::MAX,
        Scalar::Float(value) => (value.abs().to_bits() as i64) * if value < 0.0 { -1 } else { 1 },
        other => other.to_i64(),
    }
}

fn check_mode(bench: &Bench, input: &OwnedTensor, dim: usize, keepdim: bool, orders: [&[u8]; 2]) {
    let (outer, len, inner) = around(input.shape(), dim);
    let ranks: Vec<i64> = numbers(input).into_iter().map(rank_of).collect();
    let position = |slice: usize, index: usize| (slice / inner * len + index) * inner + slice % inner;
    let last_of_mode = |slice: usize| {
        let mut sorted: Vec<_> = (0..len).map(|index| (ranks[position(slice, index)], index)).collect();
        sorted.sort_unstable();
        sorted.chunk_by(|a, b| a.0 == b.0).rev().max_by_key(|run| run.len()).unwrap().last().unwrap().1
    };
    let indices: Vec<usize> = (0..outer * inner).map(last_of_mode).collect();
    let shape = [&input.shape()[..dim], if keepdim { &[1] } else { &[] }, &input.shape()[dim + 1..]].concat();

    let args = [("self", arg(input)), ("dim", int(dim)), ("keepdim", Argument::Scalar(keepdim.into()))];
    let outs = [("values", out_in(orders[0])), ("indices", out_in(orders[1]))];
    let (got, what) = (bench.run("aten::mode.values", args.into_iter().chain(outs)), format!("{input:?} along {dim}"));
    assert_same(&got[1], &in_order(&tensor(DType::I64, &shape, |slice| indices[slice] as i64), orders[1]), &what);
    let values = gathered(input, &shape, indices.iter().enumerate().map(|(slice, &index)| position(slice, index)));
    // The value is the element at its index, down to a zero's sign, but true is always 1.
    let values = if input.dtype() == DType::Bool { cast_to_bool(&values) } else { values };
    assert_same(&got[0], &in_order(&values, orders[0]), &what);
}

fn cast_to_bool(values: &OwnedTensor) -> OwnedTensor {
    let numbers = numbers(values);
    tensor(DType::Bool, values.shape(), |at| numbers[at])
}

/// Few values, many, any bits at all, one value, and values that differ only in their high bits.
fn spread(rng: &mut Rng, dtype: DType, shape: &[usize], style: usize) -> OwnedTensor {
    let special = [f64::NAN, -0.0, 0.0, f64::NEG_INFINITY, 1.0];
    match style % 6 {
        0 => tensor(dtype, shape, |_| rng.i64(-3..7)),
        1 => tensor(dtype, shape, |_| rng.i64(-700..700)),
        2 => noise(rng, dtype, shape),
        3 => tensor(dtype, shape, |_| -5i64),
        4 => tensor(dtype, shape, |_| rng.i64(-100..100) << (dtype.size() * 8 - 8).min(40)),
        _ => tensor(dtype, shape, |_| special[rng.usize(..special.len())]),
    }
}

fn mode_suits_every_length_and_spread(bench: &Bench) {
    let rng = &mut Rng::with_seed(1);
    let cases: [(&[usize], usize); 12] = [
        (&[501, 1], 1),
        (&[1001, 7], 1),
        (&[9, 5003], 0),
        (&[301, 33], 1),
        (&[300, 64], 1),
        (&[3, 70, 37], 1),
        (&[40, 257], 1),
        (&[11, 2000], 1),
        (&[1500, 9], 0),
        (&[3, 4099], 1),
        (&[2, 17_001], 1),
        (&[90_001], 0),
    ];
    for (row, dtype) in DTypeSet::REAL.iter().enumerate() {
        for (column, (shape, dim)) in cases.into_iter().enumerate() {
            let styles = if matches!(dtype, DType::I64 | DType::F32) { 3 } else { 1 };
            for style in 0..styles {
                let order = &all_dim_orders(shape.len() - 1)[0];
                check_mode(bench, &spread(rng, dtype, shape, row + column + 2 * style), dim, false, [order; 2]);
            }
        }
    }
}

fn mode_takes_every_dim_order(bench: &Bench) {
    let rng = &mut Rng::with_seed(2);
    for ((shape, from, to, dim), dtype) in layouts(rng).into_iter().zip(DTypeSet::REAL.iter().cycle()) {
        let input = in_order(&spread(rng, dtype, &shape, 0), &from);
        check_mode(bench, &input, dim, true, [&to, &random_dim_order(rng, shape.len())]);
        let orders = [(); 2].map(|()| random_dim_order(rng, shape.len() - 1));
        check_mode(bench, &input, dim, false, [&orders[0], &orders[1]]);
    }
}
