//! `eq`, `lt` and the like, and the logical operators. Their `out` may have any dtype.

use crate::ops::Operand;
use crate::ops::binary::Binary;
use crate::ops::elementwise::common_dtype;
use crate::{DType, DTypeSet, Result, Tensor, TensorMut};

pub fn relation<'a>(
    input: &'a Tensor<'a>,
    other: impl Into<Operand<'a>>,
    out: &mut TensorMut<'_>,
) -> Result<Binary<'a>> {
    let operands = [("self", input.into()), ("other", other.into())];
    Binary::new(operands, common_dtype(&operands, DTypeSet::REAL)?, out, out.dtype_or(DType::Bool))
}

pub fn logical<'a>(input: &'a Tensor<'a>, other: &'a Tensor<'a>, out: &mut TensorMut<'_>) -> Result<Binary<'a>> {
    Ok(Binary { dtype: DType::Bool, ..relation(input, other, out)? })
}
