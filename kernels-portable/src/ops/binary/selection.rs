//! Operators that pick one of their operands for each element.

use rushlight_runtime::internal::ops::Operand;
use rushlight_runtime::internal::ops::binary::{Binary, Clamp, Select};
use rushlight_runtime::internal::ops::unary::Unary;
use rushlight_runtime::{Complex, Context, DType, Result, TensorMut};

use crate::cast::{Cast, elements, elements_mut};
use crate::math;
use crate::number::{Real, integers_giving};

use crate::stream::{broadcast_raw, map_blocks, map1, map2, tuned_for};

pub fn maximum<const D: u32>(context: &mut Context<'_>, plan: &Binary<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    match_real!(D, plan.dtype, T, map2::<D, T, T>(context, plan, out, T::greater))
}

pub fn minimum<const D: u32>(context: &mut Context<'_>, plan: &Binary<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    match_real!(D, plan.dtype, T, map2::<D, T, T>(context, plan, out, T::lesser))
}

pub fn fmax<const D: u32>(context: &mut Context<'_>, plan: &Binary<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    match_real!(D, plan.dtype, T, map2::<D, T, T>(context, plan, out, |a, b| if (b > a) | a.is_nan() { b } else { a }))
}

pub fn fmin<const D: u32>(context: &mut Context<'_>, plan: &Binary<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    match_real!(D, plan.dtype, T, map2::<D, T, T>(context, plan, out, |a, b| if (b < a) | a.is_nan() { b } else { a }))
}

pub fn copysign<const D: u32>(context: &mut Context<'_>, plan: &Binary<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    match_float!(integers_giving(D, DType::F32), plan.dtype, T, map2::<D, T, T>(context, plan, out, T::copysign))
}

/// Also `hardtanh`. Where the bounds cross, the upper one wins.
pub fn clamp<const D: u32>(context: &mut Context<'_>, plan: &Clamp<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    // The usual case, such as ReLU6, takes two instructions.
    if const { D & 1 << DType::F32 as u32 != 0 }
        && let (DType::F32, [input, Operand::Scalar(least), Operand::Scalar(most)]) = (plan.dtype, plan.operands)
        && let [least, most] = [least, most].map(f32::of_scalar)
        && least <= most
    {
        let plan = Unary { operands: [input], dtype: plan.dtype };
        return map1::<D, f32, f32>(context, &plan, out, move |x| math::min(math::max(x, least), most));
    }
    match_real!(
        D,
        plan.dtype,
        T,
        map_blocks::<D, T, T, 3>(context, plan, out, |[input, least, most], out| {
            tuned_for::<T, _>(
                #[inline(always)]
                || {
                    for (((out, &x), &least), &most) in out.iter_mut().zip(input).zip(least).zip(most) {
                        *out = x.greater(least).lesser(most);
                    }
                },
            );
            Ok(())
        })
    )
}

/// `where` and `masked_fill`
pub fn select<const D: u32>(context: &mut Context<'_>, plan: &Select<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    let choose = match_dtype!(D, plan.dtype, T = {
        Bool | U8 | I8 => u8, I16 | U16 | F16 | BF16 => i16, I32 | F32 => f32, I64 | F64 => i64,
        Complex32 => Complex<half::f16>, Complex64 => Complex<f32>, Complex128 => Complex<f64>,
    }, Ok(choose::<T> as fn(&[&[u8]; 3], &mut [u8]) -> Result<()>))?;
    broadcast_raw::<D, 3>(context, plan, [DType::Bool, plan.dtype, plan.dtype], out, &choose)
}

fn choose<T: Cast>([conditions, chosen, others]: &[&[u8]; 3], out: &mut [u8]) -> Result<()> {
    let pairs = elements::<T>(chosen).iter().zip(elements::<T>(others));
    let results = elements_mut::<T>(out).iter_mut().zip(*conditions);
    tuned_for::<T, _>(
        #[inline(always)]
        || {
            for ((out, &condition), (&chosen, &other)) in results.zip(pairs) {
                *out = core::hint::select_unpredictable(condition != 0, chosen, other);
            }
        },
    );
    Ok(())
}
