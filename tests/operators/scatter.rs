//! The operators that move elements by index or mask, beyond the core ones.

use fastrand::Rng;

use crate::harness::*;
use crate::repeat::{ONE_OF_EACH_WIDTH, layouts, selected};

fn shuffled(rng: &mut Rng, tensor: &OwnedTensor) -> Argument {
    arg(&in_order(tensor, &random_dim_order(rng, tensor.rank())))
}

#[test]
fn gather_and_scatter_follow_their_index() {
    let (bench, rng) = (Bench::cpu(), &mut Rng::with_seed(1));
    for (case, (shape, _, to, dim)) in layouts(rng).into_iter().skip(90).enumerate() {
        let ((_, len, inner), dtype) = (around(&shape, dim), [DType::F32, DType::I8, DType::F16, DType::I64][case % 4]);
        let count = shape.iter().product();
        let picks: Vec<usize> = (0..count).map(|_| rng.usize(..len)).collect();
        let place = |at: usize| (at / inner / len * len + picks[at]) * inner + at % inner;
        let index = tensor([DType::I64, DType::I32][case % 2], &shape, |at| picks[at] as i64);
        let (input, src) = (tensor(dtype, &shape, |at| at as i64 % 50), tensor(dtype, &shape, |at| at as i64 % 7));
        let mut run = |operator, with_src: bool| {
            let args = [
                ("self", shuffled(rng, &input)),
                ("dim", int(dim)),
                ("index", shuffled(rng, &index)),
                ("out", out_in(&to)),
            ];
            bench.run(operator, args.into_iter().chain(with_src.then(|| ("src", shuffled(rng, &src))))).remove(0)
        };
        assert_same(
            &run("aten::gather.out", false),
            &in_order(&gathered(&input, &shape, (0..count).map(place)), &to),
            "gather",
        );
        for (operator, kept) in [("aten::scatter.src_out", 0), ("aten::scatter_add.out", 1)] {
            let mut want: Vec<i64> = (0..count as i64).map(|at| at % 50).collect();
            (0..count).for_each(|at| want[place(at)] = kept * want[place(at)] + at as i64 % 7);
            assert_same(&run(operator, true), &in_order(&tensor(dtype, &shape, |at| want[at]), &to), operator);
        }
    }
}

#[test]
fn an_index_or_a_mask_on_one_dim_selects_slices() {
    let (bench, rng) = (Bench::cpu(), &mut Rng::with_seed(2));
    let cases: [(&[usize], usize); 4] = [(&[2000], 0), (&[700, 19], 0), (&[11, 900], 1), (&[3, 600, 5], 1)];
    for (dtype, (shape, dim)) in ONE_OF_EACH_WIDTH.into_iter().flat_map(|dtype| cases.map(|case| (dtype, case))) {
        let (input, flags) = (noise(rng, dtype, shape), (0..shape[dim]).map(|_| rng.bool()).collect::<Vec<_>>());
        let picked: Vec<usize> = (0..flags.len()).filter(|&at| flags[at]).collect();
        let from_end = tensor(DType::I64, &[picked.len()], |at| picked[at] as i64 - flags.len() as i64);
        for index in [from_end, tensor(DType::Bool, &[flags.len()], |at| flags[at])] {
            let indices = || Argument::Tensors((0..dim).map(|_| None).chain([Some(copy(&index))]).collect());
            let got = bench.run("aten::index.Tensor_out", [("self", shuffled(rng, &input)), ("indices", indices())]);
            assert_same(&got[0], &selected(&input, dim, &picked), &format!("{input:?} by {index:?}"));

            let values = noise(rng, dtype, got[0].shape());
            let put = bench.run(
                "aten::index_put.out",
                [("self", arg(&input)), ("indices", indices()), ("values", shuffled(rng, &values))],
            );
            assert_same(&selected(&put[0], dim, &picked), &values, "the slices put");
            let others: Vec<usize> = (0..flags.len()).filter(|&at| !flags[at]).collect();
            assert_same(&selected(&put[0], dim, &others), &selected(&input, dim, &others), "the other slices");
        }
    }
}

#[test]
fn masked_scatter_undoes_masked_select() {
    let (bench, rng) = (Bench::cpu(), &mut Rng::with_seed(3));
    for dtype in ONE_OF_EACH_WIDTH {
        let (input, mask) = (noise(rng, dtype, &[7, 31, 45]), tensor(DType::Bool, &[31, 45], |_| rng.bool()));
        let is_picked = |at: &usize| mask.bytes()[at % mask.numel()] != 0;
        let picked: Vec<usize> = (0..input.numel()).filter(is_picked).collect();
        let got =
            bench.run("aten::masked_select.out", [("self", shuffled(rng, &input)), ("mask", shuffled(rng, &mask))]);
        assert_same(&got[0], &gathered(&input, &[picked.len()], picked), "masked_select");

        let mut holed = copy(&input);
        let elements = holed.bytes_mut().chunks_exact_mut(dtype.size()).enumerate();
        elements.filter(|(at, _)| is_picked(at)).for_each(|(_, element)| element.fill(0));
        let args = [("self", shuffled(rng, &holed)), ("mask", arg(&mask)), ("source", arg(&got[0]))];
        assert_same(&bench.run("aten::masked_scatter.out", args)[0], &input, "masked_scatter");
    }
}
