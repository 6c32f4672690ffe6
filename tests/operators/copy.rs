//! The strided copies and the padding that is built on them.

use fastrand::Rng;

use crate::harness::*;
use crate::repeat::{ONE_OF_EACH_WIDTH, selected};

fn ints(items: impl IntoIterator<Item = i64>) -> Argument {
    Argument::Ints(items.into_iter().collect())
}

/// Inputs of every width in random dim orders, each with a dim order for the output.
fn inputs(rng: &mut Rng) -> Vec<(OwnedTensor, Vec<u8>)> {
    let shapes: [&[usize]; 6] = [&[301, 267], &[3, 97, 130], &[9, 8, 33, 17], &[5001, 3], &[7, 2, 3, 5, 4], &[8, 8]];
    let dtypes = ONE_OF_EACH_WIDTH.into_iter().chain([DType::F32]);
    let make = |(dtype, shape): (DType, &[usize])| {
        (in_order(&noise(rng, dtype, shape), &random_dim_order(rng, shape.len())), random_dim_order(rng, shape.len()))
    };
    dtypes.flat_map(|dtype| shapes.map(|shape| (dtype, shape))).map(make).collect()
}

#[test]
fn permute_takes_any_order_to_any_order() {
    let bench = Bench::cpu();
    let rng = &mut Rng::with_seed(1);
    for (input, to) in inputs(rng) {
        let dims = random_dim_order(rng, input.rank());
        let args = [("self", arg(&input)), ("dims", ints(dims.iter().map(|&dim| dim.into()))), ("out", out_in(&to))];
        // A permuted tensor's row-major order is the original's memory order, once laid out in `dims`.
        let shape: Vec<_> = dims.iter().map(|&dim| input.size(dim.into())).collect();
        let mut want = OwnedTensor::zeros(Meta::new(input.dtype(), &shape).unwrap()).unwrap();
        want.bytes_mut().copy_from_slice(in_order(&input, &dims).bytes());
        assert_same(
            &bench.run("aten::permute_copy.out", args)[0],
            &in_order(&want, &to),
            &format!("{input:?} by {dims:?}"),
        );
    }
}

#[test]
fn flips_slices_and_rolls_pick_the_right_slices() {
    let bench = Bench::cpu();
    let rng = &mut Rng::with_seed(2);
    for (input, to) in inputs(rng) {
        let dim = rng.usize(..input.rank());
        let size = input.size(dim);
        let step = rng.usize(1..4);
        let what = format!("{input:?} along {dim}");
        let want = |picked: Vec<usize>| selected(&input, dim, &picked);

        let got =
            bench.run("aten::flip.out", [("self", arg(&input)), ("dims", ints([dim as i64])), ("out", out_in(&to))]);
        assert_same(&got[0], &in_order(&want((0..size).rev().collect()), &to), &what);

        let args =
            [("self", arg(&input)), ("dim", int(dim)), ("start", int(1)), ("step", int(step)), ("out", out_in(&to))];
        let got = bench.run("aten::slice_copy.Tensor_out", args);
        assert_same(&got[0], &in_order(&want((1..size).step_by(step).collect()), &to), &what);

        let plain = arg(&want((0..size).collect()));
        let got = bench
            .run("aten::roll.out", [("self", plain), ("shifts", ints([-(step as i64)])), ("dims", ints([dim as i64]))]);
        assert_same(&got[0], &want((0..size).map(|at| (at + step) % size).collect()), &what);
    }
}

#[test]
fn cat_undoes_split() {
    let bench = Bench::cpu();
    let rng = &mut Rng::with_seed(3);
    for (input, to) in inputs(rng) {
        let dim = rng.usize(..input.rank());
        let size = rng.usize(1..=input.size(dim)).max(input.size(dim) / 9);
        let pieces = bench
            .run("aten::split_copy.Tensor_out", [("self", arg(&input)), ("split_size", int(size)), ("dim", int(dim))]);
        assert_same(&pieces[0], &selected(&input, dim, &(0..size).collect::<Vec<_>>()), &format!("{input:?}"));
        let tensors = Argument::Tensors(pieces.into_iter().map(Some).collect());
        let got = bench.run("aten::cat.out", [("tensors", tensors), ("dim", int(dim)), ("out", out_in(&to))]);
        assert_same(&got[0], &in_order(&input, &to), &format!("{input:?} along {dim}"));
    }
}

#[test]
fn padding_extends_the_last_two_dims() {
    let bench = Bench::cpu();
    let rng = &mut Rng::with_seed(4);
    let reflect: fn(i64, i64) -> i64 = |at, last| last - (last - at.abs()).abs();
    let replicate: fn(i64, i64) -> i64 = |at, last| at.clamp(0, last);
    for (input, to) in inputs(rng).into_iter().filter(|(input, _)| matches!(input.rank(), 3 | 4)) {
        let rank = input.rank();
        let pad = [(); 4].map(|()| rng.i64(-5..16));
        let padded = |input: &OwnedTensor, dim: usize, source: fn(i64, i64) -> i64| {
            let size = input.size(dim) as i64;
            let sides = &pad[2 * (rank - 1 - dim)..];
            selected(
                input,
                dim,
                &(-sides[0]..size + sides[1]).map(|at| source(at, size - 1) as usize).collect::<Vec<_>>(),
            )
        };
        for (operator, source) in [("aten::reflection_pad2d.out", reflect), ("aten::replication_pad2d.out", replicate)]
        {
            let got = bench.run(operator, [("self", arg(&input)), ("padding", ints(pad)), ("out", out_in(&to))]);
            let want = padded(&padded(&input, rank - 1, source), rank - 2, source);
            assert_same(&got[0], &in_order(&want, &to), &format!("{operator} of {input:?} by {pad:?}"));
        }

        let mut want = padded(&padded(&input, rank - 1, replicate), rank - 2, replicate);
        let width = want.dtype().size();
        let (rows, columns) = (want.size(rank - 2) as i64, want.size(rank - 1) as i64);
        for (at, element) in (0..).zip(want.bytes_mut().chunks_exact_mut(width)) {
            if !(pad[0]..columns - pad[1]).contains(&(at % columns))
                || !(pad[2]..rows - pad[3]).contains(&(at / columns % rows))
            {
                element.fill(0);
            }
        }
        let got =
            bench.run("aten::constant_pad_nd.out", [("self", arg(&input)), ("pad", ints(pad)), ("out", out_in(&to))]);
        assert_same(&got[0], &in_order(&want, &to), &format!("{input:?} by {pad:?}"));
    }
}
