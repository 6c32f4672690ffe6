//! The functions that give floats: one loop over a float32 polynomial, and one for float64, mostly by `libm`.

use rushlight_runtime::internal::ops::unary::Unary;
use rushlight_runtime::{Context, DType, Result, TensorMut};

use crate::math;
use crate::number::{Float, integers_giving};
use crate::simd::{Baseline, Isa, with_isa};
use crate::stream::{map_blocks, map1};

pub trait Function: Copy + Sync {
    /// Whether a NaN from [`single`](Self::single) means that [`double`](Self::double) has to answer.
    const IS_PARTIAL: bool = false;
    fn single(self, isa: impl Isa, x: f32) -> f32;
    fn double(self, x: f64) -> f64;
}

pub fn function<const D: u32, F: Function + Default>(
    context: &mut Context<'_>,
    plan: &Unary<'_>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    apply::<D, F>(context, plan, out, F::default())
}

pub(super) fn apply<const D: u32, F: Function>(
    context: &Context<'_>,
    plan: &Unary<'_>,
    out: &mut TensorMut<'_>,
    function: F,
) -> Result<()> {
    if const { D & 1 << DType::F64 as u32 != 0 } && plan.dtype == DType::F64 {
        return map1::<D, f64, f64>(context, plan, out, |x| function.double(x));
    }
    match_dtype!(integers_giving(D, DType::F32), plan.dtype, T = {F16 | BF16 | F32 => f32}, {
        map_blocks::<D, T, T, 1>(context, plan, out, |[input], out| {
            if with_isa!(isa => singles(isa, function, input, out)) && F::IS_PARTIAL {
                let left = out.iter_mut().zip(input).filter(|(result, _)| result.is_nan());
                left.for_each(|(result, &x)| *result = function.double(x.into()) as f32);
            }
            Ok(())
        })
    })
}

/// Returns whether a partial function gave a NaN.
#[inline(always)]
fn singles<F: Function>(isa: impl Isa, function: F, input: &[f32], out: &mut [f32]) -> bool {
    let mut gaps = 0;
    for (result, &x) in out.iter_mut().zip(input) {
        *result = function.single(isa, x);
        gaps |= u32::from(F::IS_PARTIAL && result.is_nan());
    }
    gaps != 0
}

macro_rules! functions {
    ($($name:ident: $single:expr, $double:expr $(, partial: $partial:literal)?;)*) => {$(
        #[derive(Clone, Copy, Default)]
        pub struct $name;

        impl Function for $name {
            $(const IS_PARTIAL: bool = $partial;)?
            #[inline(always)]
            fn single(self, isa: impl Isa, x: f32) -> f32 {
                $single(isa, x)
            }
            #[inline(always)]
            fn double(self, x: f64) -> f64 {
                $double(x)
            }
        }
    )*};
}

functions! {
    Acos: math::acos, libm::acos;
    Acosh: math::acosh, |x: f64| if x < 1.0 { f64::NAN } else { libm::acosh(x) };
    Asin: math::asin, libm::asin;
    Asinh: math::asinh, libm::asinh;
    Atan: math::atan, libm::atan;
    Atanh: math::atanh, libm::atanh;
    Cos: math::cos, libm::cos, partial: true;
    Cosh: math::cosh, libm::cosh;
    Erf: math::erf, libm::erf;
    Erfc: math::erfc, libm::erfc;
    Erfinv: math::erfinv, math::erfinv_f64;
    Exp2: math::exp2, libm::exp2;
    Exp: math::exp, |x| math::exp_f64(Baseline, x);
    Expm1: math::expm1, libm::expm1;
    Lgamma: math::lgamma, libm::lgamma, partial: true;
    Log: math::log, libm::log;
    Log10: math::log10, libm::log10;
    Log1p: math::log1p, libm::log1p;
    Log2: math::log2, libm::log2;
    Reciprocal: |_, x: f32| 1.0 / x, |x: f64| 1.0 / x;
    Rsqrt: |_, x: f32| 1.0 / x.square_root(), |x: f64| 1.0 / x.square_root();
    Sigmoid: math::sigmoid, |x: f64| 1.0 / (1.0 + math::exp_f64(Baseline, -x));
    Sin: math::sin, libm::sin, partial: true;
    Sinh: math::sinh, libm::sinh;
    Sqrt: |_, x: f32| x.square_root(), libm::sqrt;
    Tan: math::tan, libm::tan, partial: true;
    Tanh: math::tanh, libm::tanh;
}
