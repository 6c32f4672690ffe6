use fastrand::Rng;

use super::{DTYPES, plain};
use crate::harness::*;
use crate::samples::*;

on_every_device!(each_setting_alone: max_pool_matches_the_plain_operator);

fn max_pool_matches_the_plain_operator(bench: &Bench) {
    let rng = &mut Rng::with_seed(1);
    for case in 0..40 {
        let shape = [rng.usize(1..=2), [1, 3, 16, 37, 70][case % 5], rng.usize(5..12), rng.usize(5..12)];
        let shape = &shape[usize::from(case % 7 == 0)..];
        let order =
            if shape.len() == 4 && case % 2 == 0 { vec![0, 2, 3, 1] } else { random_dim_order(rng, shape.len()) };
        let value = |_| if rng.usize(..50) == 0 { f64::NAN } else { rng.i32(-90..30).into() };
        let input = in_order(&tensor(DTYPES[case % 4 % 3], shape, value), &order);
        let kernel = [rng.usize(1..=3), rng.usize(1..=3)];
        let padding = kernel.map(|size| rng.usize(..=size / 2));
        let [stride, dilation] = [3, 2].map(|most| [rng.usize(1..=most), rng.usize(1..=most)]);
        let ceil_mode = rng.bool();
        let args = || {
            let lists = [("kernel_size", kernel), ("stride", stride), ("padding", padding), ("dilation", dilation)];
            let others = [("self", arg(&input)), ("ceil_mode", scalar(ceil_mode)), ("out", out_in(&order))];
            lists.map(|(name, list)| (name, ints(&list))).into_iter().chain(others)
        };
        let want = floats(&plain("aten::max_pool2d_with_indices.out", args()));
        assert_close(&bench.run("fused::max_pool2d.out", args())[0], &want, 0.0, &format!("{input:?} by {kernel:?}"));
    }
}
