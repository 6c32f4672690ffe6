//! The broadcasting driver, through arithmetic, selection, comparison and conversion.

use fastrand::Rng;

use crate::harness::*;
use crate::samples::*;

on_every_device!(
    operands_broadcast_in_any_dtype_and_order,
    every_dtype_converts_to_every_other,
    a_late_zero_divisor_is_found
);

/// Short rows, long rows, rows that straddle blocks, and enough elements for threads.
const SHAPES: [&[usize]; 6] =
    [&[701, 3], &[5, 7, 130], &[3, 1500], &[2, 3, 17, 19], &[4, 97, 101], &[2, 2, 2, 3, 2, 5]];

const DTYPES: [DType; 7] = [DType::F32, DType::F32, DType::F32, DType::F16, DType::F64, DType::I16, DType::I64];

/// Something that broadcasts to `shape`, often in the default dim order.
fn operand(rng: &mut Rng, dtype: DType, shape: &[usize]) -> OwnedTensor {
    let dropped = if rng.bool() { 0 } else { rng.usize(..=shape.len()) };
    let own: Vec<usize> = shape[dropped..].iter().map(|&size| if rng.usize(..3) == 0 { 1 } else { size }).collect();
    let values = sample(rng, dtype, &own);
    if rng.bool() { values } else { in_order(&values, &all_dim_orders(own.len())[0]) }
}

fn operands_broadcast_in_any_dtype_and_order(bench: &Bench) {
    let rng = &mut Rng::with_seed(1);
    for shape in SHAPES.into_iter().cycle().take(36) {
        let dtype = rng.choice(DTYPES).unwrap();
        let [a, b, mask] = [dtype, rng.choice(DTYPES).unwrap(), DType::Bool].map(|dtype| operand(rng, dtype, shape));
        let what = format!("{a:?}, {b:?} and {mask:?}");
        let mut check = |operator: &str, extra: Option<(&str, Argument)>, reference: fn(f64, f64, bool) -> f64| {
            let with_mask = extra.as_ref().is_some_and(|(name, _)| *name == "condition");
            let rank = a.rank().max(b.rank()).max(if with_mask { mask.rank() } else { 0 });
            let order = if rng.bool() { random_dim_order(rng, rank) } else { (0..rank as u8).collect() };
            let args = [("self", arg(&a)), ("other", arg(&b)), ("out", out_in(&order))];
            let got = &bench.run(operator, args.into_iter().chain(extra))[0];
            let (a, b) = (broadcast(&a, got.shape()), broadcast(&b, got.shape()));
            let mask = if with_mask { broadcast(&mask, got.shape()) } else { vec![0.0; a.len()] };
            let want: Vec<f64> = (0..a.len()).map(|i| reference(a[i], b[i], mask[i] != 0.0)).collect();
            assert_close(got, &want, 0.0, &format!("{operator} of {what}"));
        };
        check("aten::sub.out", Some(("alpha", int(3))), |a, b, _| a - 3.0 * b);
        check("aten::gt.Tensor_out", None, |a, b, _| f64::from(a > b));
        check("aten::where.self_out", Some(("condition", arg(&mask))), |a, b, mask| if mask { a } else { b });
    }
}

fn every_dtype_converts_to_every_other(bench: &Bench) {
    let rng = &mut Rng::with_seed(2);
    for (from, to) in DTypeSet::ALL.iter().flat_map(|from| DTypeSet::ALL.iter().map(move |to| (from, to))) {
        let input = sample(rng, from, &[3, 7, 29]);
        let got =
            bench.run("aten::_to_copy.out", [("self", arg(&input)), ("out", out_of(to, &random_dim_order(rng, 3)))]);
        let cast = |x: f64| match to {
            DType::Bool => f64::from(x != 0.0),
            DType::U8 => x.trunc().rem_euclid(256.0),
            DType::U16 => x.trunc().rem_euclid(65536.0),
            DType::I8 => f64::from(x as i64 as i8),
            DType::I16 => f64::from(x as i64 as i16),
            DType::BF16 => rushlight::bf16::from_f64(x).into(),
            DType::F16 | DType::Complex32 => rushlight::f16::from_f64(x).into(),
            _ if to.is_integer() => x.trunc(),
            _ => x,
        };
        assert_close(
            &got[0],
            &floats(&input).into_iter().map(cast).collect::<Vec<_>>(),
            0.0,
            &format!("{from} to {to}"),
        );
    }
}

fn a_late_zero_divisor_is_found(bench: &Bench) {
    let divisors = tensor(DType::I32, &[50_001], |i| 50_000 - i as i64);
    let outcome = bench.try_run("aten::remainder.Tensor_out", [("self", arg(&divisors)), ("other", arg(&divisors))]);
    assert!(format!("{:#}", outcome.unwrap_err()).contains("`other` holds a zero"));
}
