//! `index_select` and both `nonzero`s.

use fastrand::Rng;

use crate::harness::*;
use crate::repeat::{ONE_OF_EACH_WIDTH, layouts, selected};

on_every_device!(
    index_select_gathers_every_width,
    index_select_takes_every_dim_order,
    a_bad_index_is_an_error_and_the_next_call_works,
    nonzero_lists_every_dtype_and_density,
    nonzero_takes_every_dim_order,
);

fn check_index_select(bench: &Bench, rng: &mut Rng, input: &OwnedTensor, dim: usize, count: usize, to: &[u8]) {
    let picked: Vec<usize> = (0..count).map(|_| rng.usize(..input.shape()[dim])).collect();
    let index = tensor([DType::I32, DType::I64][rng.usize(..2)], &[count], |at| picked[at] as i64);
    let args = [("self", arg(input)), ("dim", int(dim)), ("index", arg(&index)), ("out", out_in(to))];
    let want = in_order(&selected(input, dim, &picked), to);
    assert_same(&bench.run("aten::index_select.out", args)[0], &want, &format!("{input:?} along {dim} to {to:?}"));
}

fn index_select_gathers_every_width(bench: &Bench) {
    let rng = &mut Rng::with_seed(1);
    let cases: [(&[usize], usize, usize); 7] = [
        (&[40_000], 0, 150_001),
        (&[131, 1000], 1, 1003),
        (&[300, 384], 0, 401),
        (&[5000, 3], 0, 30_001),
        (&[7, 50, 33], 1, 299),
        (&[9001, 5], 1, 7),
        (&[3, 40_001], 0, 4),
    ];
    for (dtype, (shape, dim, count)) in ONE_OF_EACH_WIDTH.into_iter().flat_map(|d| cases.map(|case| (d, case))) {
        let input = noise(rng, dtype, shape);
        check_index_select(bench, rng, &input, dim, count, &all_dim_orders(shape.len())[0]);
    }
}

fn index_select_takes_every_dim_order(bench: &Bench) {
    let rng = &mut Rng::with_seed(2);
    for (case, (shape, from, to, dim)) in layouts(rng).into_iter().enumerate() {
        let input = in_order(&noise(rng, ONE_OF_EACH_WIDTH[case % 5], &shape), &from);
        check_index_select(bench, rng, &input, dim, 1 + case % 11, &to);
    }
}

fn a_bad_index_is_an_error_and_the_next_call_works(bench: &Bench) {
    let call = |bad: i64| {
        let index = tensor(DType::I64, &[90_000], |at| if at == 70_001 { bad } else { at as i64 % 5 });
        let args = [("self", arg(&tensor(DType::F32, &[5, 3], |_| 1.0))), ("dim", int(0)), ("index", arg(&index))];
        bench.try_run("aten::index_select.out", args).map(drop).map_err(|error| error.to_string())
    };
    for bad in [5, -1, 1 << 32, i64::MIN] {
        assert_eq!(
            call(bad),
            Err(format!("aten::index_select.out: `index` holds {bad}, out of range for a dim of size 5"))
        );
        assert_eq!(call(4), Ok(()));
    }
}

/// A tensor with about `density` of its elements non-zero, and their row-major positions. A non-zero has one bit set,
/// anywhere but in a sign, and a floating-point zero may be negative.
fn sparse(rng: &mut Rng, dtype: DType, shape: &[usize], density: f64) -> (OwnedTensor, Vec<usize>) {
    let mut input = OwnedTensor::zeros(Meta::new(dtype, shape).unwrap()).unwrap();
    let part = dtype.real().size();
    let signed_zero = dtype.real().is_float();
    let mut positions = Vec::new();
    for (position, element) in input.bytes_mut().chunks_exact_mut(dtype.size()).enumerate() {
        if signed_zero {
            element.chunks_exact_mut(part).for_each(|part| *part.last_mut().unwrap() = rng.u8(..2) << 7);
        }
        if rng.f64() < density {
            let bit = rng.usize(..dtype.size() / part) * part * 8 + rng.usize(..part * 8 - usize::from(signed_zero));
            element[bit / 8] |= 1 << (bit % 8);
            positions.push(position);
        }
    }
    (input, positions)
}

fn check_nonzero(bench: &Bench, rng: &mut Rng, input: &OwnedTensor, positions: &[usize], to: &[u8]) {
    let shape = input.shape();
    let rank = input.rank();
    let spans: Vec<usize> = (0..rank).map(|dim| around(shape, dim).2).collect();
    let coordinate =
        |at: usize| positions.get(at / rank).map_or(-7, |p| (p / spans[at % rank] % shape[at % rank]) as i64);
    let want = |rows: usize| in_order(&tensor(DType::I64, &[rows, rank], coordinate), to);
    let what = format!("{input:?} with {} non-zeros to {to:?}", positions.len());

    let capacity = [None, Some(positions.len() * rank + 40)][rng.usize(..2)];
    let out = Argument::Out(OutSpec { dtype: None, dim_order: Some(to.into()), capacity });
    assert_same(
        &bench.run("aten::nonzero.out", [("self", arg(input)), ("out", out)])[0],
        &want(positions.len()),
        &what,
    );

    let size = [positions.len() / 2, positions.len(), positions.len() * 3 / 2 + 5][rng.usize(..3)];
    let args = [("self", arg(input)), ("size", int(size)), ("fill_value", int(-7)), ("out", out_in(to))];
    assert_same(&bench.run("aten::nonzero_static.out", args)[0], &want(size), &format!("{what}, in {size} rows"));
}

fn nonzero_lists_every_dtype_and_density(bench: &Bench) {
    let rng = &mut Rng::with_seed(3);
    let shapes: [&[usize]; 7] =
        [&[300_007], &[71, 1001], &[3, 3, 50, 70], &[20_001, 3], &[63], &[5, 1, 999], &[2, 3, 2, 3, 5, 2, 7]];
    for (row, dtype) in DTypeSet::ALL.iter().enumerate() {
        for (column, shape) in shapes.into_iter().enumerate() {
            let density = [0.001, 0.5, 0.02, 1.0, 0.1, 0.0][(row + column) % 6];
            // The longest input is for the narrow dtypes, which need it to reach the threads.
            let shape = if column == 0 && dtype.size() > 2 { &[70_001] } else { shape };
            let (input, positions) = sparse(rng, dtype, shape, density);
            let to = &all_dim_orders(2)[usize::from(rng.usize(..3) == 0)];
            check_nonzero(bench, rng, &input, &positions, to);
        }
    }
}

fn nonzero_takes_every_dim_order(bench: &Bench) {
    let rng = &mut Rng::with_seed(4);
    let small = all_dim_orders(4).into_iter().map(|order| (vec![3, 5, 2, 7], order));
    let large = all_dim_orders(3).into_iter().map(|order| (vec![31, 67, 45], order));
    for ((shape, from), dtype) in small.chain(large).zip(DTypeSet::ALL.iter().cycle()) {
        let (input, positions) = sparse(rng, dtype, &shape, 0.3);
        for to in all_dim_orders(2) {
            check_nonzero(bench, rng, &in_order(&input, &from), &positions, &to);
        }
    }
}
