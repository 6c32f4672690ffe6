//! The operators that the graph compiler emits.
//!
//! Their loops take float32 or int8, and channels-last images. Any other tensor goes through a copy in scratch, except that
//! packed weights keep their dtype.

mod attention;
mod convolution;
mod elementwise;
mod epilogue;
mod linear;
mod max_pool;
pub mod packing;
mod quantized;
mod rms_norm;
mod rotary;
pub(super) mod staging;

pub use attention::{attention, attention_scratch};
pub use convolution::{convolution, convolution_scratch};
pub use elementwise::elementwise;
pub use linear::{linear, linear_scratch};
pub use max_pool::{max_pool2d, max_pool2d_scratch};
pub use packing::Packing;
pub use quantized::*;
pub use rms_norm::rms_norm;
pub use rotary::rotary;
use rushlight_runtime::internal::dtype_bits;
use rushlight_runtime::{DType, DTypeSet};

/// The dtypes of the fused operators. Only the graph compiler calls them, so no table leaves one out.
const FLOATS: u32 = dtype_bits(DTypeSet::of(&[DType::F16, DType::BF16, DType::F32]));

/// Evaluates `$body`, a `Result`, with `$W` as the type of a weight of `$dtype`.
macro_rules! match_weight {
    ($dtype:expr, $W:ident, $body:expr) => {
        match_dtype!($crate::ops::fused::FLOATS, $dtype, $W = { F16 => half::f16, BF16 => half::bf16, F32 => f32 }, $body)
    };
}
use match_weight;
