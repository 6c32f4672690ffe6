//! The operators that the graph compiler emits.

mod attention;
mod layers;
mod max_pool;

pub use attention::attention;
pub use layers::{convolution, convolution_scratch, linear, linear_scratch};
pub use max_pool::max_pool2d;
use rushlight_runtime::internal::ops::fused::FusedElementwise;
use rushlight_runtime::{Context, Result, TensorMut};

use crate::elementwise::expression::Expression;
use crate::elementwise::fused::evaluate;
use crate::launch::Call;

#[cfg(test)]
pub static TEMPLATES: &[&crate::compiler::Template] =
    &[&attention::BY_FMA.template, &attention::BY_MMA.template, &max_pool::PACKED.template];

pub fn elementwise<const D: u32>(
    context: &mut Context<'_>,
    plan: &FusedElementwise<'_>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    evaluate(&mut Call::new(context)?, &Expression::of(&plan.expression), plan.inputs, out)
}
