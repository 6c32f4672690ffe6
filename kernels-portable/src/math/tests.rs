use super::*;
use crate::simd::{Baseline, with_isa, with_simd};
use crate::testing::Random;

const SPECIAL: [f32; 12] = [0.0, 1e-45, 0.5, 1.0, 2.0, 3.0, 88.7, 89.4, 8192.0, f32::MAX, f32::INFINITY, f32::NAN];

/// Special values, bit patterns spread over all of float32, and an even spread over the range where most curves bend.
fn arguments() -> impl Iterator<Item = f32> {
    let patterns = (0..1 << 31).step_by(100_003).map(f32::from_bits);
    SPECIAL.into_iter().chain(patterns).chain((1..20_000).map(|i| i as f32 * 4.567e-4)).flat_map(|x| [x, -x])
}

/// Infinite if only one is NaN, or if the signs differ.
fn ulps(got: f32, want: f64) -> f64 {
    let rounded = want as f32;
    if got.is_nan() && want.is_nan() || got.to_bits() == rounded.to_bits() {
        return 0.0;
    }
    if got.is_nan() || want.is_nan() || got.is_sign_negative() != want.is_sign_negative() {
        return f64::INFINITY;
    }
    let size = rounded.abs().min(f32::MAX.next_down());
    (f64::from(got) - want).abs() / f64::from(size.next_up() - size)
}

/// Holds each function to its bound wherever `$applies`, on the best instruction set and on the baseline.
macro_rules! bounds {
    ($($name:ident: $bound:literal ulp of $reference:expr, for $applies:expr;)*) => {$(
        #[test]
        fn $name() {
            for x in arguments().filter(|&x: &f32| $applies(x)) {
                for got in [super::$name(Baseline, x), with_isa!(isa => super::$name(isa, x))] {
                    let error = ulps(got, $reference(f64::from(x)));
                    assert!(error <= $bound, "at {x:e}, {got:e} is {error} ulp out");
                }
            }
        }
    )*};
}

fn all(_: f32) -> bool {
    true
}

fn moderate(x: f32) -> bool {
    x.abs() <= 8192.0
}

/// It may leave only negative arguments, and of those over -2 only the tiny ones and the pole.
fn taken_by_lgamma(x: f32) -> bool {
    let is_left = super::lgamma(Baseline, x).is_nan() || with_isa!(isa => super::lgamma(isa, x)).is_nan();
    !is_left || x > -2.0 && x.abs() > 1e-18 && x != -1.0
}

bounds! {
    exp: 1.5 ulp of libm::exp, for all;
    exp2: 1.5 ulp of libm::exp2, for all;
    erfc: 8.0 ulp of libm::erfc, for all;
    erfinv: 4.0 ulp of erfinv_f64, for all;
    lgamma: 12.0 ulp of libm::lgamma, for taken_by_lgamma;
    expm1: 2.5 ulp of libm::expm1, for all;
    sinh: 3.0 ulp of libm::sinh, for all;
    cosh: 2.5 ulp of libm::cosh, for all;
    tanh: 3.0 ulp of libm::tanh, for all;
    sigmoid: 3.0 ulp of exact_sigmoid, for |x| !(-104.0..-88.7).contains(&x);
    erf: 3.5 ulp of libm::erf, for all;
    log: 1.5 ulp of libm::log, for all;
    log2: 2.5 ulp of libm::log2, for all;
    log10: 2.5 ulp of libm::log10, for all;
    log1p: 2.0 ulp of libm::log1p, for all;
    asinh: 3.0 ulp of libm::asinh, for all;
    acosh: 3.0 ulp of |x: f64| if x < 1.0 { f64::NAN } else { libm::acosh(x) }, for all;
    atanh: 3.0 ulp of libm::atanh, for all;
    sin: 3.0 ulp of libm::sin, for moderate;
    cos: 3.0 ulp of libm::cos, for moderate;
    tan: 5.0 ulp of libm::tan, for moderate;
    atan: 2.5 ulp of libm::atan, for all;
    asin: 3.0 ulp of libm::asin, for all;
    acos: 2.0 ulp of libm::acos, for all;
}

#[test]
fn sin_and_cos_keep_their_bounds_at_their_zeros() {
    for x in (1..5215).map(|i| (f64::from(i) * core::f64::consts::FRAC_PI_2) as f32) {
        assert!(ulps(super::sin(Baseline, x), libm::sin(x.into())) <= 3.0, "{x}");
        assert!(ulps(super::cos(Baseline, x), libm::cos(x.into())) <= 3.0, "{x}");
    }
}

#[test]
fn logarithms_of_their_own_powers_are_exact() {
    for n in 0..=10 {
        let two = (1u64 << n) as f32;
        let ten = 10u64.pow(n) as f32;
        assert_eq!([super::log2(Baseline, two), super::log10(Baseline, ten)], [n as f32; 2]);
        assert_eq!(with_isa!(isa => [super::log2(isa, two), super::log10(isa, ten)]), [n as f32; 2]);
    }
}

#[test]
fn exp_f64_agrees_with_libm() {
    let spread = (-75_000..72_000).map(|i| f64::from(i) * 0.01001);
    for x in spread.chain([f64::NEG_INFINITY, f64::INFINITY]) {
        assert!(exp_f64(Baseline, x).to_bits().abs_diff(libm::exp(x).to_bits()) <= 1, "{x}");
    }
    assert!(exp_f64(Baseline, f64::NAN).is_nan());
}

#[test]
fn erfinv_f64_inverts_erf_and_erfc() {
    for gap in (1..53).map(|bits| libm::exp2(-f64::from(bits))) {
        assert!((libm::erf(erfinv_f64(-gap)) / -gap - 1.0).abs() < 1e-15, "{gap:e}");
        assert!((libm::erfc(erfinv_f64(1.0 - gap)) / gap - 1.0).abs() < 2e-14, "1 - {gap:e}");
    }
}

#[test]
fn gelu_keeps_its_bound() {
    for x in arguments().filter(|x| x.is_normal()) {
        let want = exact_gelu(x.into());
        for got in [gelu(Baseline, x), with_isa!(isa => gelu(isa, x))] {
            assert!((f64::from(got) - want).abs() <= 2e-7 * f64::from(x.abs()), "at {x:e}: {got:e}");
        }
    }
}

#[test]
fn functions_of_two_numbers_keep_their_bounds_or_give_nan() {
    let mut random = Random::new(1);
    let mut argument = || {
        let size = match random.below(4) {
            0 => SPECIAL[random.below(SPECIAL.len())],
            1 => f32::from_bits(random.bits() as u32),
            2 => random.below(40) as f32,
            _ => random.below(1 << 24) as f32 * 3e-7,
        };
        if random.below(3) == 0 { -size } else { size }
    };
    for (a, b) in core::iter::repeat_with(|| (argument(), argument())).take(60_000) {
        let (x, y) = (f64::from(a), f64::from(b));
        let ordinary = (0.1..100.0).contains(&a) && (0.1..100.0).contains(&b);
        for (name, got, want, bound) in [
            ("pow", pow(Baseline, a, b), libm::pow(x, y), 1.0),
            ("atan2", atan2(Baseline, a, b), libm::atan2(x, y), 3.0),
            ("atan2", with_isa!(isa => atan2(isa, a, b)), libm::atan2(x, y), 3.0),
            ("hypot", hypot(Baseline, a, b), libm::hypot(x, y), 1.5),
            ("fmod", fmod(a, b), libm::fmod(x, y), 0.0),
        ] {
            assert!(
                got.is_nan() && !ordinary || ulps(got, want) <= bound,
                "{name}({a:e}, {b:e}) is {got:e}, not {want:e}"
            );
        }
    }
}

#[test]
fn tanh_gelu_keeps_its_bound() {
    for x in arguments().filter(|x| x.is_normal()) {
        for got in [tanh_gelu(Baseline, x), with_isa!(isa => tanh_gelu(isa, x))] {
            assert!(
                (f64::from(got) - exact_tanh_gelu(x.into())).abs() <= 2e-7 * f64::from(x.abs()),
                "at {x:e}: {got:e}"
            );
        }
    }
}

/// Holds a method of groups to `is_close(x, got)`, on the baseline and on the widest vectors.
macro_rules! check_groups {
    ($method:ident, $is_close:expr) => {{
        let arguments: std::vec::Vec<f32> = arguments().collect();
        for values in arguments.chunks(16) {
            let [mut baseline, mut widest] = [[0.0; 16]; 2];
            Group::read(Baseline, values).$method().write(&mut baseline);
            with_simd!(simd => Group::read(simd, values).$method().write(&mut widest));
            for (&x, got) in values.iter().zip(baseline).chain(values.iter().zip(widest)) {
                assert!(if x.is_nan() { got.is_nan() } else { $is_close(x, got) }, "at {x:e}: {got:e}");
            }
        }
    }};
}

#[test]
fn groups_keep_their_bounds_in_ulps() {
    let within = |bound, exact: fn(f64) -> f64| move |x: f32, got| ulps(got, exact(x.into())) <= bound;
    check_groups!(tanh, within(3.0, libm::tanh));
    check_groups!(erf, within(3.5, libm::erf));
    check_groups!(exp, within(1.5, libm::exp));
    check_groups!(exp_of_negative, |x, got| x > 0.0 || x < -87.6 && got == 0.0 || within(1.5, libm::exp)(x, got));
    check_groups!(sigmoid, |x, got| x < -88.3 && got == 0.0 || within(3.0, exact_sigmoid)(x, got));
}

#[test]
fn groups_keep_the_bounds_of_gelu() {
    let within = |exact: fn(f64) -> f64| {
        move |x: f32, got: f32| !x.is_normal() || (f64::from(got) - exact(x.into())).abs() <= 2e-7 * f64::from(x.abs())
    };
    check_groups!(gelu, within(exact_gelu));
    check_groups!(tanh_gelu, within(exact_tanh_gelu));
}

fn exact_sigmoid(x: f64) -> f64 {
    1.0 / (1.0 + libm::exp(-x))
}

fn exact_gelu(x: f64) -> f64 {
    0.5 * x * libm::erfc(-x * core::f64::consts::FRAC_1_SQRT_2)
}

fn exact_tanh_gelu(x: f64) -> f64 {
    0.5 * x * (1.0 + libm::tanh(libm::sqrt(core::f64::consts::FRAC_2_PI) * (x + 0.044715 * x * x * x)))
}
