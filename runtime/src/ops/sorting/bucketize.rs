//! `bucketize`

use crate::ops::indexing::Source;
use crate::ops::{Promotion, require_dtype, require_rank};
use crate::{DType, DTypeSet, Result, Scalar, Tensor, TensorMut};

pub struct Bucketize<'a> {
    pub values: Source<'a>,
    pub boundaries: &'a Tensor<'a>,
    /// The dtype that both are compared in.
    pub common: DType,
    /// Whether a value equal to a boundary goes after it.
    pub right: bool,
}

pub fn bucketize_tensor_out<'a>(
    input: &'a Tensor<'a>,
    boundaries: &'a Tensor<'a>,
    out_int32: bool,
    right: bool,
    out: &mut TensorMut<'_>,
) -> Result<Bucketize<'a>> {
    prepare(input.shape(), boundaries, out_int32, out)?;
    let common = Promotion::default().tensor(input).tensor(boundaries).dtype();
    Ok(Bucketize { values: Source::Tensor(input), boundaries, common, right })
}

pub fn bucketize_scalar_out<'a>(
    value: Scalar,
    boundaries: &'a Tensor<'a>,
    out_int32: bool,
    right: bool,
    out: &mut TensorMut<'_>,
) -> Result<Bucketize<'a>> {
    prepare(&[], boundaries, out_int32, out)?;
    let common = Promotion::default().scalar(value).tensor(boundaries).dtype();
    Ok(Bucketize { values: Source::Value(value), boundaries, common, right })
}

fn prepare(shape: &[usize], boundaries: &Tensor<'_>, out_int32: bool, out: &mut TensorMut<'_>) -> Result<()> {
    require_rank("boundaries", boundaries, 1..=1)?;
    require_dtype("boundaries", boundaries, DTypeSet::REAL)?;
    if out_int32 && i32::try_from(boundaries.numel()).is_err() {
        return Err(
            crate::Error::invalid("boundaries", "has {} items, too many for int32 results").with(boundaries.numel())
        );
    }
    out.prepare(if out_int32 { DType::I32 } else { DType::I64 }, shape)
}
