//! The operators that move elements by index or mask, beyond the core ones.

use fastrand::Rng;

use crate::harness::*;
use crate::repeat::{ONE_OF_EACH_WIDTH, layouts, selected};
use crate::samples::{floats, sample, scalar, tolerance};

fn shuffled(rng: &mut Rng, tensor: &OwnedTensor) -> Argument {
    arg(&in_order(tensor, &random_dim_order(rng, tensor.rank())))
}

#[test]
fn gather_and_scatter_follow_their_index() {
    let bench = Bench::cpu();
    let rng = &mut Rng::with_seed(1);
    for (case, (shape, _, to, dim)) in layouts(rng).into_iter().skip(90).enumerate() {
        let (_, len, inner) = around(&shape, dim);
        let dtype = [DType::F32, DType::I8, DType::F16, DType::I64][case % 4];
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
    let bench = Bench::cpu();
    let rng = &mut Rng::with_seed(2);
    let cases: [(&[usize], usize); 4] = [(&[2000], 0), (&[700, 19], 0), (&[11, 900], 1), (&[3, 600, 5], 1)];
    for (dtype, (shape, dim)) in ONE_OF_EACH_WIDTH.into_iter().flat_map(|dtype| cases.map(|case| (dtype, case))) {
        let input = noise(rng, dtype, shape);
        let flags = (0..shape[dim]).map(|_| rng.bool()).collect::<Vec<_>>();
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
    let bench = Bench::cpu();
    let rng = &mut Rng::with_seed(3);
    for dtype in ONE_OF_EACH_WIDTH {
        let input = noise(rng, dtype, &[7, 31, 45]);
        let mask = tensor(DType::Bool, &[31, 45], |_| rng.bool());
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

#[test]
fn a_scatter_reduces_all_that_is_sent_to_each_place() {
    type Reference = fn(&[f64]) -> f64;
    let references: [(&str, Reference); 5] = [
        ("sum", |values| values.iter().sum()),
        ("prod", |values| values.iter().product()),
        ("mean", |values| values.iter().sum::<f64>() / values.len() as f64),
        ("amax", |values| values.iter().copied().fold(f64::MIN, f64::max)),
        ("amin", |values| values.iter().copied().fold(f64::MAX, f64::min)),
    ];
    let bench = Bench::cpu();
    let rng = &mut Rng::with_seed(7);
    for (name, reference) in references {
        for (dtype, includes_self) in [(DType::F32, false), (DType::BF16, true)] {
            let (input, source) = (sample(rng, dtype, &[50, 21]), sample(rng, dtype, &[90, 21]));
            let own = floats(&input);
            let index = tensor(DType::I64, source.shape(), |_| rng.i64(0..50));
            let mut sent: Vec<Vec<f64>> = own.iter().map(|&value| vec![value; includes_self.into()]).collect();
            for (at, (row, value)) in floats(&index).into_iter().zip(floats(&source)).enumerate() {
                sent[row as usize * 21 + at % 21].push(value);
            }
            let want: Vec<f64> =
                sent.iter().zip(own).map(|(sent, own)| if sent.is_empty() { own } else { reference(sent) }).collect();
            let tensors = [("self", arg(&input)), ("index", shuffled(rng, &index)), ("src", arg(&source))];
            let rest =
                [("dim", int(0)), ("reduce", Argument::Str(name.into())), ("include_self", scalar(includes_self))];
            let got = bench.run("aten::scatter_reduce.two_out", tensors.into_iter().chain(rest));
            assert_close(&got[0], &want, tolerance(dtype), &format!("{name} of {dtype}"));
        }
    }
}

#[test]
fn a_bag_reduces_its_rows_but_for_the_padding() {
    let bench = Bench::cpu();
    let rng = &mut Rng::with_seed(8);
    let columns = 150;
    let padding = 3;
    let (picks, starts): (Vec<usize>, _) = ((0..900).map(|_| rng.usize(..20)).collect(), [0, 1, 1, 200, 263, 900]);
    for (dtype, mode) in [(DType::F32, 0), (DType::F16, 0), (DType::F64, 1), (DType::F32, 2)] {
        let weight = in_order(&sample(rng, dtype, &[20, columns]), &[0, 1]);
        let factors = sample(rng, dtype, &[900]);
        let (table, scales) = (floats(&weight), floats(&factors));
        let reduce = |at: usize| {
            let kept = (starts[at / columns]..starts[at / columns + 1]).filter(|&pick| picks[pick] != padding);
            let values = kept.clone().map(|pick| table[picks[pick] * columns + at % columns]);
            match mode {
                0 => values.zip(kept).map(|(value, pick)| value * scales[pick]).sum(),
                1 => values.sum::<f64>() / kept.count().max(1) as f64,
                _ => values.reduce(f64::max).unwrap_or(0.0),
            }
        };
        let args = [
            ("weight", arg(&weight)),
            ("indices", arg(&tensor(DType::I64, &[900], |at| picks[at] as i64))),
            ("offsets", arg(&tensor(DType::I32, &[5], |at| starts[at] as i64))),
            ("mode", int(mode)),
            ("per_sample_weights", if mode == 0 { arg(&factors) } else { Argument::None }),
            ("padding_idx", int(padding)),
        ];
        let want: Vec<f64> = (0..5 * columns).map(reduce).collect();
        assert_close(&bench.run("aten::_embedding_bag.out", args)[0], &want, tolerance(dtype), &format!("mode {mode}"));
    }
}
