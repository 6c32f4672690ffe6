//! Functions of complex numbers. As for the reals, a vector loop in float32 leaves the hard arguments to float64.

use rushlight_runtime::internal::ops::unary::Unary;
use rushlight_runtime::{Complex, Context, DType, DTypeSet, Result, TensorMut};

use super::{Exp, function};
use crate::cast::Cast;
use crate::math;
use crate::number::{Number, integers_giving};
use crate::ops::binary::{Angle, complex_quotient, of_parts};
use crate::select::has_any;
use crate::simd::{Isa, with_isa};
use crate::stream::{map_blocks, map1};

trait Function: Copy + Sync {
    /// The result, or one that is not finite to ask for [`double`](Self::double).
    fn single(self, isa: impl Isa, z: Complex<f32>) -> Complex<f32>;
    fn double(self, z: Complex<f64>) -> Complex<f64>;
}

fn apply<const D: u32>(
    context: &Context<'_>,
    plan: &Unary<'_>,
    out: &mut TensorMut<'_>,
    function: impl Function,
) -> Result<()> {
    if const { D & 1 << DType::Complex128 as u32 != 0 } && plan.dtype == DType::Complex128 {
        return map1::<D, Complex<f64>, _>(context, plan, out, |z| function.double(z));
    }
    match_dtype!(D, plan.dtype, T = { Complex32 | Complex64 => Complex<f32> }, {
        map_blocks::<D, T, T, 1>(context, plan, out, |[input], out| {
            if with_isa!(isa => singles(isa, function, input, out)) {
                let left = out.iter_mut().zip(input).filter(|(result, _)| is_gap(**result));
                left.for_each(|(result, &z)| *result = T::of(function.double(Cast::of(z))));
            }
            Ok(())
        })
    })
}

#[inline(always)]
pub(crate) fn is_gap(z: Complex<f32>) -> bool {
    !(z.re.is_finite() & z.im.is_finite())
}

/// Returns whether there was a gap.
#[inline(always)]
fn singles(isa: impl Isa, function: impl Function, input: &[Complex<f32>], out: &mut [Complex<f32>]) -> bool {
    let mut gaps = 0;
    for (result, &z) in out.iter_mut().zip(input) {
        let value = function.single(isa, z);
        *result = value;
        gaps |= u32::from(is_gap(value));
    }
    gaps != 0
}

/// Partial, like [`math::sin`].
#[inline(always)]
pub(crate) fn from_polar(isa: impl Isa, size: f32, angle: f32) -> Complex<f32> {
    Complex::new(size * math::cos(isa, angle), size * math::sin(isa, angle))
}

pub(crate) fn from_polar_f64(size: f64, angle: f64) -> Complex<f64> {
    let (sin, cos) = libm::sincos(angle);
    Complex::new(size * cos, size * sin)
}

impl Function for Exp {
    #[inline(always)]
    fn single(self, isa: impl Isa, z: Complex<f32>) -> Complex<f32> {
        from_polar(isa, math::exp(isa, z.re), z.im)
    }

    /// The special values are those of C's `cexp`.
    fn double(self, z: Complex<f64>) -> Complex<f64> {
        match z.re {
            _ if z.im == 0.0 => Complex::new(libm::exp(z.re), z.im),
            f64::NEG_INFINITY if !z.im.is_finite() => Complex::ZERO,
            f64::INFINITY if !z.im.is_finite() => Complex::new(z.re, f64::NAN),
            // The parts may be finite where the size is not.
            709.0.. => from_polar_f64(libm::exp(0.5 * z.re), z.im) * libm::exp(0.5 * z.re),
            _ => from_polar_f64(libm::exp(z.re), z.im),
        }
    }
}

pub fn exp<const D: u32>(context: &mut Context<'_>, plan: &Unary<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    if const { has_any(D, DTypeSet::COMPLEX) } && plan.dtype.is_complex() {
        return apply::<D>(context, plan, out, Exp);
    }
    function::<D, Exp>(context, plan, out)
}

#[derive(Clone, Copy)]
struct Power(f64);

impl Function for Power {
    #[inline(always)]
    fn single(self, isa: impl Isa, z: Complex<f32>) -> Complex<f32> {
        let exponent = self.0 as f32;
        let size = math::pow(isa, math::hypot(isa, z.re, z.im), exponent);
        from_polar(isa, size, exponent * math::atan2(isa, z.im, z.re))
    }

    fn double(self, z: Complex<f64>) -> Complex<f64> {
        from_polar_f64(libm::pow(libm::hypot(z.re, z.im), self.0), self.0 * libm::atan2(z.im, z.re))
    }
}

/// Small whole exponents become products, as in PyTorch, so that they are exact where they can be.
pub(crate) fn complex_power<const D: u32>(
    context: &Context<'_>,
    plan: &Unary<'_>,
    exponent: f64,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    match_complex!(D, plan.dtype, P, {
        let one = <Complex<P> as Number>::ONE;
        match exponent {
            0.0 => map1::<D, Complex<P>, _>(context, plan, out, move |_| one),
            1.0 => map1::<D, Complex<P>, _>(context, plan, out, |z| z),
            2.0 => map1::<D, Complex<P>, _>(context, plan, out, |z| z * z),
            3.0 => map1::<D, Complex<P>, _>(context, plan, out, |z| z * z * z),
            -1.0 => map1::<D, Complex<P>, _>(context, plan, out, move |z| complex_quotient(one, z)),
            -2.0 => map1::<D, Complex<P>, _>(context, plan, out, move |z| complex_quotient(one, z * z)),
            _ => apply::<D>(context, plan, out, Power(exponent)),
        }
    })
}

pub fn angle<const D: u32>(context: &mut Context<'_>, plan: &Unary<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    if const { has_any(D, DTypeSet::COMPLEX) } && plan.dtype.is_complex() {
        return of_parts::<D, Angle>(context, plan, out);
    }
    match_float!(integers_giving(D, DType::F32), plan.dtype, T, {
        map1::<D, T, T>(context, plan, out, |x| {
            let unless_negative = if x.is_nan() { x } else { 0.0 };
            if x < 0.0 { T::of(core::f64::consts::PI) } else { unless_negative }
        })
    })
}
