//! The `quantized_decomposed` operators, in which an integer `q` stands for `(q - zero_point) * scale`.

mod affine;
mod choose;
mod weights;

pub use affine::*;
pub use choose::*;
pub use weights::*;

use crate::{DType, DTypeSet};

/// The dtypes that quantized values may have.
pub const QUANTIZED_DTYPES: DTypeSet = DTypeSet::of(&[DType::U8, DType::I8, DType::I16, DType::U16, DType::I32]);
