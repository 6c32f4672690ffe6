//! `clamp`, `where` and `masked_fill`, which pick one of their operands for each element.

use crate::ops::elementwise::common_dtype;
use crate::ops::{Elementwise, Operand, cast_target, integer_range, require_dtype, require_fits};
use crate::{DType, DTypeSet, Error, Result, Scalar, Tensor, TensorMut};

/// The input, its lower bound and its upper bound. A bound that was left out is the dtype's own.
pub type Clamp<'a> = Elementwise<'a, 3>;

/// A condition, taken as bool whatever `dtype` is; the value where it holds; the value elsewhere.
pub type Select<'a> = Elementwise<'a, 3>;

fn clamp_dtype<'a>(input: &'a Tensor<'a>, min: Option<Operand<'a>>, max: Option<Operand<'a>>) -> Result<DType> {
    let given = min.or(max).ok_or_else(|| Error::invalid("min", "and `max` must not both be left out"))?;
    let operands = [("self", input.into()), ("min", min.unwrap_or(input.into())), ("max", max.unwrap_or(given))];
    common_dtype(&operands, DTypeSet::REAL)
}

fn clamp<'a>(
    input: &'a Tensor<'a>,
    [min, max]: [Option<Operand<'a>>; 2],
    dtype: DType,
    out: &mut TensorMut<'_>,
    out_dtype: DType,
) -> Result<Clamp<'a>> {
    let (least, most): (Scalar, Scalar) = match integer_range(dtype) {
        _ if dtype.is_float() => (f64::NEG_INFINITY.into(), f64::INFINITY.into()),
        (least, most) => (least.into(), most.into()),
    };
    let operands = [("self", input.into()), ("min", min.unwrap_or(least.into())), ("max", max.unwrap_or(most.into()))];
    Clamp::new(operands, dtype, out, out_dtype)
}

pub fn clamp_out<'a>(
    input: &'a Tensor<'a>,
    mut min: Option<Scalar>,
    mut max: Option<Scalar>,
    out: &mut TensorMut<'_>,
) -> Result<Clamp<'a>> {
    let dtype = clamp_dtype(input, min.map(Into::into), max.map(Into::into))?;
    if dtype.is_integer() {
        // A bound past the end of the dtype's range that it guards binds nothing.
        let (least, most) = integer_range(dtype);
        min = min.filter(|min| min.to_i64() > least);
        max = max.filter(|max| max.to_i64() < most);
        if let Some(max) = max.map(Scalar::to_i64).filter(|&max| max < least) {
            return Err(Error::invalid("max", "is {}, which overflows {dtype}").with(max).with(dtype));
        }
    }
    min.map_or(Ok(()), |min| require_fits("min", min, dtype))?;
    max.map_or(Ok(()), |max| require_fits("max", max, dtype))?;
    clamp(input, [min.map(Into::into), max.map(Into::into)], dtype, out, dtype)
}

pub fn clamp_tensor_out<'a>(
    input: &'a Tensor<'a>,
    min: Option<&'a Tensor<'a>>,
    max: Option<&'a Tensor<'a>>,
    out: &mut TensorMut<'_>,
) -> Result<Clamp<'a>> {
    let (min, max) = (min.map(Into::into), max.map(Into::into));
    let dtype = clamp_dtype(input, min, max)?;
    clamp(input, [min, max], dtype, out, cast_target(out, dtype)?)
}

pub fn where_self_out<'a>(
    condition: &'a Tensor<'a>,
    input: &'a Tensor<'a>,
    other: &'a Tensor<'a>,
    out: &mut TensorMut<'_>,
) -> Result<Select<'a>> {
    require_dtype("condition", condition, DTypeSet::of(&[DType::Bool, DType::U8]))?;
    let operands = [("condition", condition.into()), ("self", input.into()), ("other", other.into())];
    let dtype = common_dtype(&operands[1..], DTypeSet::ALL)?;
    Select::new(operands, dtype, out, dtype)
}

pub fn masked_fill_scalar_out<'a>(
    input: &'a Tensor<'a>,
    mask: &'a Tensor<'a>,
    value: Scalar,
    out: &mut TensorMut<'_>,
) -> Result<Select<'a>> {
    let dtype = input.dtype();
    require_dtype("mask", mask, DTypeSet::of(&[DType::Bool]))?;
    require_fits("value", value, dtype)?;
    Elementwise::new([("self", input.into()), ("mask", mask.into())], dtype, out, dtype)?;
    Ok(Select { operands: [mask.into(), value.into(), input.into()], dtype })
}
