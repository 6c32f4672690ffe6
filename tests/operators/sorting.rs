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
    let got = bench.run("aten::mode.values", args.into_iter().chain(outs));
    let what = format!("{input:?} along {dim}");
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

#[test]
fn topk_and_sort_are_stable() {
    let bench = Bench::cpu();
    let rng = &mut Rng::with_seed(3);
    let cases: [(&[usize], usize, usize); 4] =
        [(&[20_001], 0, 9), (&[40, 700], 1, 700), (&[3, 500, 4], 1, 130), (&[900, 5], 1, 1)];
    for (case, (dtype, (shape, dim, k))) in
        DTypeSet::REAL.iter().flat_map(|dtype| cases.map(|case| (dtype, case))).enumerate()
    {
        let input = in_order(&spread(rng, dtype, shape, case / 3), &random_dim_order(rng, shape.len()));
        let largest = rng.bool();
        let (outer, len, inner) = around(shape, dim);
        let ranks = numbers(&input).into_iter().map(rank_of).collect::<Vec<_>>();
        let (mut indices, mut positions) = (vec![0; outer * k * inner], vec![0; outer * k * inner]);
        for (block, column) in (0..outer).flat_map(|block| (0..inner).map(move |column| (block, column))) {
            let position = |index: usize| (block * len + index) * inner + column;
            let mut order = (0..len).collect::<Vec<_>>();
            order.sort_by_key(|&index| if largest { !ranks[position(index)] } else { ranks[position(index)] });
            for (slot, &index) in (block * k * inner + column..).step_by(inner).zip(&order[..k]) {
                (indices[slot], positions[slot]) = (index as i64, position(index));
            }
        }
        let args =
            [("self", arg(&input)), ("k", int(k)), ("dim", int(dim)), ("largest", Argument::Scalar(largest.into()))];
        let got = bench.run("aten::topk.values", args);
        let out_shape = [&shape[..dim], &[k], &shape[dim + 1..]].concat();
        assert_same(&got[1], &tensor(DType::I64, &out_shape, |at| indices[at]), &format!("{input:?}"));
        assert_same(&got[0], &gathered(&input, &out_shape, positions), &format!("{input:?}"));
    }
}

#[test]
fn bucketize_counts_the_boundaries_passed() {
    let bench = Bench::cpu();
    let rng = &mut Rng::with_seed(4);
    for (dtype, count, right) in
        [(DType::F32, 1000, false), (DType::I16, 37, true), (DType::F64, 1, true), (DType::I64, 64, false)]
    {
        let values = (0..50_001).map(|_| rng.i64(-3..count + 3)).collect::<Vec<_>>();
        let edge = |at: usize| at as i64 / 2 * 2;
        let edges: Vec<i64> = (0..count as usize).map(edge).collect();
        let (input, boundaries) =
            (tensor(dtype, &[values.len()], |at| values[at]), tensor(dtype, &[edges.len()], edge));
        let args = [("self", arg(&input)), ("boundaries", arg(&boundaries)), ("right", Argument::Scalar(right.into()))];
        let want = |at: usize| edges.partition_point(|&edge| edge < values[at] + i64::from(right)) as i64;
        assert_same(
            &bench.run("aten::bucketize.Tensor_out", args)[0],
            &tensor(DType::I64, &[values.len()], want),
            dtype.name(),
        );
    }
}
