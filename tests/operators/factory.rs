//! Large tensors made from a few numbers.

use crate::harness::*;
use crate::samples::*;

on_every_device!(full_reaches_the_last_element, arange_counts_on_across_blocks_and_threads);

fn full_reaches_the_last_element(bench: &Bench) {
    for dtype in [DType::U8, DType::BF16, DType::I32, DType::F64, DType::Complex128] {
        let len = 270_000 / dtype.size() + 1;
        let got =
            bench.run("aten::full.out", [("size", ints(&[len])), ("fill_value", int(7)), ("out", out_of(dtype, &[0]))]);
        assert_same(&got[0], &tensor(dtype, &[len], |_| 7i64), dtype.name());
    }
}

fn arange_counts_on_across_blocks_and_threads(bench: &Bench) {
    for dtype in [DType::I32, DType::I64, DType::F32, DType::F64] {
        let args = [("start", int(5)), ("end", int(-120_000)), ("step", int(-3)), ("out", out_of(dtype, &[0]))];
        let want = tensor(dtype, &[40_002], |i| 5 - 3 * i as i64);
        assert_same(&bench.run("aten::arange.start_out", args)[0], &want, dtype.name());
    }
}
