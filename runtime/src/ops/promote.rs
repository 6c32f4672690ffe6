//! PyTorch's type promotion, and which values and dtypes may be cast to which.

use crate::DType::{self, *};
use crate::internal::prelude::*;
use crate::{Error, Meta, Result, Scalar, TensorMut};

/// Bool, integer, floating or complex, in that order.
fn category(dtype: DType) -> u8 {
    u8::from(dtype != Bool) + u8::from(dtype.is_float()) + 2 * u8::from(dtype.is_complex())
}

/// The complex dtype whose parts hold `real`, a float.
pub fn complex_of(real: DType) -> DType {
    match real {
        F16 => Complex32,
        F64 => Complex128,
        _ => Complex64,
    }
}

/// `torch.promote_types`, which refuses uint16 with another integer. Here that gives one that holds both.
pub fn promote_types(a: DType, b: DType) -> DType {
    let real = match (a.real(), b.real()) {
        (U8, I8) | (I8, U8) => I16,
        (F16, BF16) | (BF16, F16) => F32,
        (U16, I8 | I16) | (I8 | I16, U16) => I32,
        (U16, wider) | (wider, U16) if wider as u8 > I16 as u8 => wider,
        (a, b) if a as u8 >= b as u8 => a,
        (_, b) => b,
    };
    if a.is_complex() || b.is_complex() { complex_of(real) } else { real }
}

/// `torch.can_cast`: whether `to` is of no lower a category than `from`.
pub fn can_cast(from: DType, to: DType) -> bool {
    category(from) <= category(to)
}

/// The dtype that functions like `exp` give for `dtype`: float32 for bool and the integers.
pub fn at_least_float(dtype: DType) -> DType {
    if can_cast(F32, dtype) { dtype } else { F32 }
}

/// The dtype of a tensor made from `scalar` alone.
pub fn scalar_dtype(scalar: Scalar) -> DType {
    match scalar {
        Scalar::Bool(_) => Bool,
        Scalar::Int(_) => I64,
        Scalar::Float(_) => F32,
    }
}

/// `torch.result_type`, an operand at a time.
///
/// Tensors with dims outrank 0-d ones, which outrank scalars. A lower rank counts only if its category is higher.
#[derive(Clone, Copy, Debug, Default)]
pub struct Promotion {
    ranks: [Option<DType>; 3],
}

impl Promotion {
    #[must_use]
    pub fn tensor(self, tensor: &Meta) -> Self {
        self.with(usize::from(tensor.rank() == 0), tensor.dtype())
    }

    #[must_use]
    pub fn scalar(self, scalar: Scalar) -> Self {
        self.with(2, scalar_dtype(scalar))
    }

    /// The common dtype; bool if there was no operand.
    pub fn dtype(self) -> DType {
        let outrank = |lower: DType, higher: DType| match lower {
            _ if can_cast(lower, higher) => higher,
            Complex32 | Complex64 | Complex128 if higher.is_float() => complex_of(higher),
            _ => lower,
        };
        self.ranks.into_iter().rev().flatten().reduce(outrank).unwrap_or(Bool)
    }

    fn with(mut self, rank: usize, dtype: DType) -> Self {
        if let Some(slot) = self.ranks.get_mut(rank) {
            *slot = Some(slot.map_or(dtype, |other| promote_types(other, dtype)));
        }
        self
    }
}

/// The dtype of `out`, which must be one that `result` can be cast to. A placeholder gets `result`.
pub fn cast_target(out: &TensorMut<'_>, result: DType) -> Result<DType> {
    let dtype = out.dtype_or(result);
    if !can_cast(result, dtype) {
        return Err(Error::invalid(out.name(), "is {dtype}, which cannot hold a {dtype} result")
            .with(dtype)
            .with(result));
    }
    Ok(dtype)
}

/// The least and greatest values of bool or an integer dtype.
pub fn integer_range(dtype: DType) -> (i64, i64) {
    match dtype {
        Bool => (0, 1),
        U8 => (0, 255),
        I8 => (i8::MIN.into(), i8::MAX.into()),
        I16 => (i16::MIN.into(), i16::MAX.into()),
        U16 => (0, u16::MAX.into()),
        I32 => (i32::MIN.into(), i32::MAX.into()),
        _ => (i64::MIN, i64::MAX),
    }
}

/// Refuses a `value` outside the range of `dtype`, as PyTorch does when it fills a tensor.
///
/// Any value is a bool, floats hold the infinities and NaN, and uint8 takes integers down to -255, which wrap.
pub fn require_fits(name: &'static str, value: Scalar, dtype: DType) -> Result<()> {
    let (least, most) = match dtype.real() {
        U8 if matches!(value, Scalar::Int(_)) => (-255.0, 255.0),
        U8 | I8 | I16 | U16 | I32 | I64 => (integer_range(dtype).0 as f64, integer_range(dtype).1 as f64),
        F16 => (-65504.0, 65504.0),
        BF16 => (half::bf16::MIN.to_f64_const(), half::bf16::MAX.to_f64_const()),
        F32 => (f32::MIN as f64, f32::MAX as f64),
        _ => return Ok(()),
    };
    let number = value.to_f64();
    if (least..=most).contains(&number) || !number.is_finite() && !dtype.is_integer() {
        return Ok(());
    }
    Err(match value {
        Scalar::Int(value) => Error::invalid(name, "is {}, which overflows {dtype}").with(value),
        _ => Error::invalid(name, "is {float}, which overflows {dtype}").with(number),
    }
    .with(dtype))
}
