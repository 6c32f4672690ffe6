//! Functions of complex numbers.

use fastrand::Rng;
use rushlight::Complex;
use rushlight_cli::host;

use crate::harness::*;
use crate::samples::*;

on_every_device!(functions_match_those_of_num_complex, parts_make_complex_numbers);

/// Parts as [`sample`] makes them, in a random dim order.
pub fn complex_sample(rng: &mut Rng, dtype: DType, shape: &[usize]) -> OwnedTensor {
    let mut values = OwnedTensor::zeros(Meta::new(dtype, shape).unwrap()).unwrap();
    for part in values.bytes_mut().chunks_exact_mut(dtype.real().size()) {
        host::write_number(dtype.real(), (f64::from(rng.i32(-32..=32)) / 4.0).into(), part);
    }
    in_order(&values, &random_dim_order(rng, shape.len()))
}

/// The elements in row-major order.
pub fn complexes(tensor: &OwnedTensor) -> Vec<Complex<f64>> {
    let real = tensor.dtype().real();
    let part = |at: usize| host::read_number(real, &tensor.bytes()[at * real.size()..]).to_f64();
    offsets(tensor).into_iter().map(|offset| Complex::new(part(2 * offset), part(2 * offset + 1))).collect()
}

/// Each element is within `tolerance * (1 + |want|)`.
#[track_caller]
pub fn assert_near(got: &OwnedTensor, want: &[Complex<f64>], tolerance: f64, what: &str) {
    assert_eq!(got.numel(), want.len(), "{what}");
    for (position, (got, want)) in complexes(got).into_iter().zip(want).enumerate() {
        assert!(
            (got - want).norm() <= tolerance * (1.0 + want.norm()),
            "{what}: element {position} is {got}, not {want}"
        );
    }
}

fn functions_match_those_of_num_complex(bench: &Bench) {
    let rng = &mut Rng::with_seed(1);
    for dtype in [DType::Complex64, DType::Complex128] {
        let input = complex_sample(rng, dtype, &[7, 3001]);
        let tolerance = tolerance(dtype.real());
        let values = complexes(&input);
        let run =
            |operator, more: Vec<_>| bench.run(operator, [("self", arg(&input))].into_iter().chain(more)).remove(0);
        let each =
            |function: &dyn Fn(Complex<f64>) -> Complex<f64>| values.iter().copied().map(function).collect::<Vec<_>>();
        assert_near(&run("aten::exp.out", vec![]), &each(&Complex::exp), tolerance, "exp");
        assert_near(&run("aten::_conj_copy.out", vec![]), &each(&|z| z.conj()), 0.0, "conj");
        for exponent in [0.0, 0.3, 2.0, 3.0, 4.5] {
            let got = run("aten::pow.Tensor_Scalar_out", vec![("exponent", scalar(exponent))]);
            assert_near(&got, &each(&|z| z.powf(exponent)), tolerance, &format!("pow {exponent}"));
        }
        let (sizes, angles): (Vec<_>, Vec<_>) = values.iter().map(|z| z.to_polar()).unzip();
        assert_close(&run("aten::abs.out", vec![]), &sizes, tolerance, "abs");
        assert_close(&run("aten::angle.out", vec![]), &angles, tolerance, "angle");
        let means: Vec<_> = values.chunks(3001).map(|row| row.iter().sum::<Complex<f64>>() / 3001.0).collect();
        assert_near(&run("aten::mean.out", vec![("dim", int(1))]), &means, tolerance, "mean");
    }
}

fn parts_make_complex_numbers(bench: &Bench) {
    let rng = &mut Rng::with_seed(2);
    for (dtype, tolerance) in [(DType::F32, 1e-6), (DType::F16, 1e-3)] {
        let (first, second) = (sample(rng, dtype, &[9, 1001]), sample(rng, dtype, &[1001]));
        let pairs = || floats(&first).into_iter().zip(broadcast(&second, first.shape()));
        let got = bench.run("aten::complex.out", [("real", arg(&first)), ("imag", arg(&second))]);
        assert_near(&got[0], &pairs().map(|(re, im)| Complex::new(re, im)).collect::<Vec<_>>(), 0.0, "complex");
        let got = bench.run("aten::polar.out", [("abs", arg(&first)), ("angle", arg(&second))]);
        let want: Vec<_> = pairs().map(|(size, angle)| Complex::from_polar(size, angle)).collect();
        assert_near(&got[0], &want, tolerance, "polar");
    }
}

#[test]
fn the_exponential_has_the_special_values_of_c() {
    let (infinity, nan) = (f32::INFINITY, f32::NAN);
    let cases = [
        ([infinity, 0.0], [infinity, 0.0]),
        ([nan, 0.0], [nan, 0.0]),
        ([-infinity, infinity], [0.0, 0.0]),
        ([infinity, nan], [infinity, nan]),
        ([1.0, infinity], [nan, nan]),
        ([89.0, 1.0], [2.4257684e38, infinity]),
    ];
    for ([re, im], want) in cases {
        let input = OwnedTensor::copy_of(&rushlight::Tensor::new(&[Complex::new(re, im)], &[]).unwrap()).unwrap();
        let got = Bench::cpu().run("aten::exp.out", [("self", arg(&input))]);
        let parts = Bench::cpu().run("aten::view_as_real_copy.out", [("self", arg(&got[0]))]);
        assert_close(&parts[0], &want.map(f64::from), 1e-4, &format!("exp of {re} + {im}i"));
    }
}
