//! Functions of two floats whose fast float32 form leaves some arguments to `libm`.

use rushlight_runtime::internal::ops::binary::Binary;
use rushlight_runtime::internal::ops::unary::Unary;
use rushlight_runtime::{Complex, Context, DType, Result, TensorMut};

use crate::number::integers_giving;
use crate::simd::{Isa, with_isa};
use crate::stream::{map_blocks, map1, map2};

pub trait Partial {
    /// The result, or NaN to ask for [`single`](Self::single).
    fn fast(isa: impl Isa, a: f32, b: f32) -> f32;
    fn single(a: f32, b: f32) -> f32;
    fn double(a: f64, b: f64) -> f64;
}

pub(super) fn apply<const D: u32, F: Partial>(
    context: &Context<'_>,
    plan: &Binary<'_>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    if const { D & 1 << DType::F64 as u32 != 0 } && plan.dtype == DType::F64 {
        return map2::<D, f64, f64>(context, plan, out, F::double);
    }
    match_dtype!(integers_giving(D, DType::F32), plan.dtype, T = {F16 | BF16 | F32 => f32}, {
        map_blocks::<D, T, T, 2>(context, plan, out, |[a, b], out| {
            if with_isa!(isa => fast_pass::<F>(isa, a, b, out)) {
                let left = out.iter_mut().zip(a.iter().zip(b)).filter(|(result, _)| result.is_nan());
                left.for_each(|(result, (&a, &b))| *result = F::single(a, b));
            }
            Ok(())
        })
    })
}

/// [`apply`] to the real and the imaginary part of each complex number.
pub(crate) fn of_parts<const D: u32, F: Partial>(
    context: &Context<'_>,
    plan: &Unary<'_>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    if const { D & 1 << DType::Complex128 as u32 != 0 } && plan.dtype == DType::Complex128 {
        return map1::<D, Complex<f64>, f64>(context, plan, out, |z| F::double(z.re, z.im));
    }
    match_dtype!(D, plan.dtype, T = {Complex32 | Complex64 => Complex<f32>}, {
        map_blocks::<D, T, f32, 1>(context, plan, out, |[input], out| {
            let has_gaps = with_isa!(isa => {
                let mut gaps = 0;
                for (result, z) in out.iter_mut().zip(input) {
                    *result = F::fast(isa, z.re, z.im);
                    gaps |= u32::from(result.is_nan());
                }
                gaps != 0
            });
            if has_gaps {
                let left = out.iter_mut().zip(input).filter(|(result, _)| result.is_nan());
                left.for_each(|(result, z)| *result = F::single(z.re, z.im));
            }
            Ok(())
        })
    })
}

/// Returns whether there was a NaN.
#[inline(always)]
fn fast_pass<F: Partial>(isa: impl Isa, a: &[f32], b: &[f32], out: &mut [f32]) -> bool {
    let mut gaps = 0;
    for ((result, &a), &b) in out.iter_mut().zip(a).zip(b) {
        *result = F::fast(isa, a, b);
        gaps |= u32::from(result.is_nan());
    }
    gaps != 0
}
