//! The operators that the graph compiler emits. They sum floats in float32 and integers in int32.

mod attention;
mod convolution;
mod dynamic;
mod elementwise;
mod epilogue;
mod expression;
mod linear;
mod max_pool;
mod quantized;
mod rms_norm;
mod rotary;
mod weight;

pub use attention::*;
pub use convolution::*;
pub use dynamic::*;
pub use elementwise::*;
pub use epilogue::Epilogue;
pub use expression::*;
pub use linear::*;
pub use max_pool::*;
pub use quantized::*;
pub use rms_norm::*;
pub use rotary::*;
pub use weight::{NOT_PACKED, PACKED_ALIGNMENT, Weight};

use crate::ops::require_dtype;
use crate::{DTypeSet, Meta, Result};

fn require_same_dtype(name: &'static str, tensor: &Meta, first: &Meta) -> Result<()> {
    require_dtype(name, tensor, DTypeSet::of(&[first.dtype()]))
}
