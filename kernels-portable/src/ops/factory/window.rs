//! `hamming_window`

use rushlight_runtime::internal::ops::factory::CosineWindow;
use rushlight_runtime::{Context, DType, Result, TensorMut};

use crate::math;
use crate::simd::with_isa;
use crate::stream::generate;

pub fn hamming_window<const D: u32>(
    context: &mut Context<'_>,
    plan: &CosineWindow,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    let &CosineWindow { offset, amplitude, step } = plan;
    if const { D & 1 << DType::F64 as u32 != 0 } && out.dtype() == DType::F64 {
        return generate::<D, f64>(context, out, &|first, values| {
            (first..).zip(values).for_each(|(i, value)| *value = offset - amplitude * libm::cos(i as f64 * step));
        });
    }
    generate::<D, f32>(context, out, &|first, values| {
        with_isa!(isa => for (i, value) in (0..values.len() as i32).zip(values) {
            let angle = (first as f64 + f64::from(i)) * step;
            *value = offset as f32 - amplitude as f32 * math::cos(isa, angle as f32);
        });
    })
}
