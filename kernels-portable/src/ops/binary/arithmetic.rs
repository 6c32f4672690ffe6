//! Sums, products and true quotients.

use rushlight_runtime::internal::ops::binary::{Add, Binary};
use rushlight_runtime::{Bool, Complex, Context, DType, DTypeSet, Result, TensorMut};

use crate::number::{Float, Number, integers_giving};
use crate::select::has_any;
use crate::stream::map2;

/// Also `sub` and `rsub`, whose checks negate `alpha`.
pub fn add<const D: u32>(context: &mut Context<'_>, plan: &Add<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    fn scaled<const D: u32, T: Number>(context: &Context<'_>, plan: &Add<'_>, out: &mut TensorMut<'_>) -> Result<()> {
        let alpha = T::of_scalar(plan.alpha);
        map2::<D, T, T>(context, &plan.map, out, move |a, b| a.plus(b.times(alpha)))
    }
    match plan.map.dtype {
        DType::Bool if const { D & 1 << DType::Bool as u32 != 0 } => {
            let alpha = plan.alpha.to_bool();
            map2::<D, Bool, Bool>(context, &plan.map, out, move |a, b| (a.get() | b.get() & alpha).into())
        }
        dtype if dtype.is_complex() => match_complex!(D, dtype, P, scaled::<D, Complex<P>>(context, plan, out)),
        dtype => match_real!(D, dtype, T, scaled::<D, T>(context, plan, out)),
    }
}

pub fn mul<const D: u32>(context: &mut Context<'_>, plan: &Binary<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    if const { has_any(D, DTypeSet::COMPLEX) } && plan.dtype.is_complex() {
        return match_complex!(D, plan.dtype, P, map2::<D, Complex<P>, _>(context, plan, out, Number::times));
    }
    match_real!(D, plan.dtype, T, map2::<D, T, T>(context, plan, out, T::times))
}

pub fn div<const D: u32>(context: &mut Context<'_>, plan: &Binary<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    if const { has_any(D, DTypeSet::COMPLEX) } && plan.dtype.is_complex() {
        return match_complex!(D, plan.dtype, P, map2::<D, Complex<P>, _>(context, plan, out, complex_quotient));
    }
    match_float!(integers_giving(D, DType::F32), plan.dtype, T, map2::<D, T, T>(context, plan, out, |a, b| a / b))
}

/// Smith's method, which squares nothing and so overflows only if the quotient does.
pub(crate) fn complex_quotient<P: Float>(a: Complex<P>, b: Complex<P>) -> Complex<P> {
    if b.re == P::ZERO && b.im == P::ZERO {
        return Complex::new(a.re / P::ZERO, a.im / P::ZERO);
    }
    // Turning both by a quarter keeps the quotient, and puts the divisor's larger part first.
    let turn = |z: Complex<P>| Complex::new(z.im, -z.re);
    let (a, b) = if b.re.magnitude() >= b.im.magnitude() { (a, b) } else { (turn(a), turn(b)) };
    let ratio = b.im / b.re;
    let scale = b.re + b.im * ratio;
    Complex::new((a.re + a.im * ratio) / scale, (a.im - a.re * ratio) / scale)
}
