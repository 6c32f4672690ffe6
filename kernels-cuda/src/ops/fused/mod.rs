//! The operators that the graph compiler emits.

mod attention;
mod dynamic_linear;
mod layers;
mod max_pool;
mod rms_norm;
mod rotary;

pub use attention::attention;
pub use dynamic_linear::dynamic_linear;
pub use layers::{convolution, convolution_scratch, linear, linear_scratch};
pub use max_pool::max_pool2d;
pub use rms_norm::rms_norm;
pub use rotary::rotary;
use rushlight_runtime::internal::ops::fused::FusedElementwise;
use rushlight_runtime::{Context, Result, TensorMut};

use crate::elementwise::expression::Expression;
use crate::elementwise::fused::evaluate;
use crate::launch::Call;

#[cfg(test)]
pub static TEMPLATES: &[&crate::compiler::Template] = &[
    &attention::BY_FMA.template,
    &attention::BY_MMA.template,
    &dynamic_linear::DYNAMIC_LINEAR.template,
    &max_pool::PACKED.template,
    &rms_norm::RMS_NORM.template,
    &rotary::ROTARY.template,
];

pub fn elementwise<const D: u32>(
    context: &mut Context<'_>,
    plan: &FusedElementwise<'_>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    evaluate(&mut Call::new(context)?, &Expression::of(&plan.expression), plan.inputs, out)
}
