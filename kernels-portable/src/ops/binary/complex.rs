//! Complex numbers from two reals, and the size and the angle that two reals have as one.

use rushlight_runtime::internal::ops::binary::Binary;
use rushlight_runtime::{Complex, Context, DType, Result, TensorMut};

use super::partial::{Partial, apply};
use crate::cast::Cast;
use crate::math;
use crate::ops::unary::{from_polar, from_polar_f64, is_gap};
use crate::simd::{Isa, with_isa};
use crate::stream::{map_blocks, map2};

pub fn complex<const D: u32>(context: &mut Context<'_>, plan: &Binary<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    match_dtype!(D, plan.dtype, T = { F16 => half::f16, F32 => f32, F64 => f64 }, {
        map2::<D, T, Complex<T>>(context, plan, out, Complex::new)
    })
}

pub fn polar<const D: u32>(context: &mut Context<'_>, plan: &Binary<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    if const { D & 1 << DType::F64 as u32 != 0 } && plan.dtype == DType::F64 {
        return map2::<D, f64, _>(context, plan, out, from_polar_f64);
    }
    map_blocks::<D, f32, Complex<f32>, 2>(context, plan, out, |[sizes, angles], out| {
        let has_gaps = with_isa!(isa => {
            let mut gaps = 0;
            for ((result, &size), &angle) in out.iter_mut().zip(sizes).zip(angles) {
                let value = from_polar(isa, size, angle);
                *result = value;
                gaps |= u32::from(is_gap(value));
            }
            gaps != 0
        });
        if has_gaps {
            let left = out.iter_mut().zip(sizes.iter().zip(angles)).filter(|(result, _)| is_gap(**result));
            left.for_each(|(result, (&size, &angle))| *result = Cast::of(from_polar_f64(size.into(), angle.into())));
        }
        Ok(())
    })
}

pub(crate) struct Hypot;

impl Partial for Hypot {
    #[inline(always)]
    fn fast(isa: impl Isa, a: f32, b: f32) -> f32 {
        math::hypot(isa, a, b)
    }

    fn single(a: f32, b: f32) -> f32 {
        libm::hypotf(a, b)
    }

    fn double(a: f64, b: f64) -> f64 {
        libm::hypot(a, b)
    }
}

pub fn hypot<const D: u32>(context: &mut Context<'_>, plan: &Binary<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    apply::<D, Hypot>(context, plan, out)
}

pub(crate) struct Angle;

impl Partial for Angle {
    #[inline(always)]
    fn fast(isa: impl Isa, re: f32, im: f32) -> f32 {
        math::atan2(isa, im, re)
    }

    fn single(re: f32, im: f32) -> f32 {
        libm::atan2f(im, re)
    }

    fn double(re: f64, im: f64) -> f64 {
        libm::atan2(im, re)
    }
}
