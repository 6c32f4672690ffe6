//! Order statistics, searches and histograms.

use fastrand::Rng;

use crate::harness::*;
use crate::samples::*;

#[test]
fn a_rank_is_where_a_stable_sort_puts_it() {
    let bench = Bench::cpu();
    let rng = &mut Rng::with_seed(1);
    for (dtype, dim) in [(DType::F32, 0), (DType::I8, 1), (DType::F64, 2), (DType::BF16, 2)] {
        let input = sample(rng, dtype, &[40, 9, 101]);
        let values = floats(&input);
        let len = input.size(dim);
        let check = |got: &[OwnedTensor], rank: usize| {
            let select = |slice: &Vec<usize>| {
                let mut order: Vec<usize> = (0..len).collect();
                order.sort_by(|&a, &b| values[slice[a]].total_cmp(&values[slice[b]]));
                (values[slice[order[rank]]], order[rank] as f64)
            };
            let (chosen, indices): (Vec<_>, Vec<_>) = slices(input.shape(), &[dim]).iter().map(select).unzip();
            assert_close(&got[0], &chosen, 0.0, &format!("{input:?} along {dim}"));
            assert_close(&got[1], &indices, 0.0, &format!("{input:?} along {dim}"));
        };
        let args = || [("self", arg(&input)), ("dim", int(dim))];
        let k = rng.usize(1..=len);
        check(&bench.run("aten::median.dim_values", args()), (len - 1) / 2);
        check(&bench.run("aten::kthvalue.values", args().into_iter().chain([("k", int(k))])), k - 1);

        let mut sorted = values.clone();
        sorted.sort_by(f64::total_cmp);
        let got = bench.run("aten::median.out", [("self", arg(&input))]);
        assert_close(&got[0], &[sorted[(sorted.len() - 1) / 2]], 0.0, "the whole tensor's");
    }
}

#[test]
fn a_search_counts_the_boundaries_of_its_own_row() {
    let bench = Bench::cpu();
    let rng = &mut Rng::with_seed(2);
    for (dtype, right) in [(DType::F32, false), (DType::I16, true)] {
        let [rows, values] = [[300, 37], [300, 101]].map(|shape| in_order(&sample(rng, dtype, &shape), &[0, 1]));
        let sorted = bench.run("aten::sort.values", [("self", arg(&rows))]);
        let boundaries = floats(&rows);
        let count = |(at, &value): (usize, &f64)| {
            boundaries[at / 101 * 37..][..37].iter().filter(|&&each| each < value || right && each == value).count()
                as f64
        };
        let want: Vec<f64> = floats(&values).iter().enumerate().map(count).collect();
        for (sequence, sorter) in [(&sorted[0], Argument::None), (&rows, arg(&sorted[1]))] {
            let args = [
                ("sorted_sequence", arg(sequence)),
                ("self", arg(&values)),
                ("right", scalar(right)),
                ("sorter", sorter),
            ];
            assert_close(&bench.run("aten::searchsorted.Tensor_out", args)[0], &want, 0.0, dtype.name());
        }
    }
}

#[test]
fn a_histogram_counts_each_bin_with_its_lower_edge() {
    let input = sample(&mut Rng::with_seed(3), DType::F32, &[70, 99]);
    // Equal bounds stand for the data's, which are -8 and 8.
    for (bound, reach) in [(0, 8.0), (4, 4.0)] {
        let mut want = [0.0; 16];
        for value in floats(&input).into_iter().filter(|value| value.abs() <= reach) {
            want[(((value + reach) * 8.0 / reach) as usize).min(15)] += 1.0;
        }
        let args = [("self", arg(&input)), ("bins", int(16)), ("min", int(-bound)), ("max", int(bound))];
        assert_close(&Bench::cpu().run("aten::histc.out", args)[0], &want, 0.0, "the counts");
    }
}

#[test]
fn a_histogram_rounds_as_pytorch_does_and_never_overflows() {
    let counts = |dtype, values: &[f64], bins: i64, [min, max]: [f64; 2]| {
        let input = tensor(dtype, &[values.len()], |at| values[at]);
        let args = [("self", arg(&input)), ("bins", int(bins)), ("min", scalar(min)), ("max", scalar(max))];
        floats(&Bench::cpu().run("aten::histc.out", args)[0])
    };
    // Seven times this is just under 4, and is 4 in bfloat16.
    assert_eq!(counts(DType::BF16, &[0.5703125], 7, [0.0, 1.0]), [0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0]);
    assert_eq!(counts(DType::F16, &[-6e4, -1.0, 4e4, 6e4], 4, [0.0, 0.0]), [1.0, 1.0, 0.0, 2.0]);
    assert_eq!(counts(DType::F32, &[-3e38, -1e37, 1e38, 3e38], 4, [0.0, 0.0]), [1.0; 4]);
}
