//! Operators on two numbers. A check that takes `impl Into<Operand>` serves the `Tensor` and `Scalar` overloads.

use crate::ops::elementwise::{Named, common_dtype};
use crate::ops::{
    Elementwise, NUMERIC_DTYPES, Operand, at_least_float, cast_target, complex_of, require_dtype, require_fits,
};
use crate::{DType, DTypeSet, Error, Result, Scalar, Tensor, TensorMut};

pub type Binary<'a> = Elementwise<'a, 2>;

fn named<'a>(input: &'a Tensor<'a>, other: impl Into<Operand<'a>>) -> [Named<'a>; 2] {
    [("self", input.into()), ("other", other.into())]
}

fn plan<'a>(operands: [Named<'a>; 2], dtype: DType, out: &mut TensorMut<'_>) -> Result<Binary<'a>> {
    Binary::new(operands, dtype, out, cast_target(out, dtype)?)
}

/// Keeps the operands of a 16-bit result in float32, so that a scalar is not rounded before the result is.
fn unrounded(plan: Binary<'_>) -> Binary<'_> {
    Binary { dtype: if matches!(plan.dtype, DType::F16 | DType::BF16) { DType::F32 } else { plan.dtype }, ..plan }
}

fn promoted<'a>(operands: [Named<'a>; 2], allowed: DTypeSet, out: &mut TensorMut<'_>) -> Result<Binary<'a>> {
    plan(operands, common_dtype(&operands, allowed)?, out).map(unrounded)
}

fn floating<'a>(operands: [Named<'a>; 2], allowed: DTypeSet, out: &mut TensorMut<'_>) -> Result<Binary<'a>> {
    plan(operands, at_least_float(common_dtype(&operands, allowed)?), out).map(unrounded)
}

/// For operators that mean nothing between two bools.
fn numeric<'a>(operands: [Named<'a>; 2], allowed: DTypeSet, out: &mut TensorMut<'_>) -> Result<Binary<'a>> {
    match common_dtype(&operands, allowed)? {
        DType::Bool => Err(Error::invalid(operands[1].0, "must not be bool when `self` is")),
        dtype => plan(operands, dtype, out),
    }
}

/// The first operand plus `alpha` times the second.
pub struct Add<'a> {
    pub map: Binary<'a>,
    pub alpha: Scalar,
}

fn scaled_sum<'a>(operands: [Named<'a>; 2], alpha: Scalar, out: &mut TensorMut<'_>) -> Result<Add<'a>> {
    let dtype = common_dtype(&operands, NUMERIC_DTYPES)?;
    match alpha {
        Scalar::Bool(_) if dtype != DType::Bool => {
            return Err(Error::invalid("alpha", "is a bool, but the result is {dtype}").with(dtype));
        }
        Scalar::Float(_) if dtype != at_least_float(dtype) => {
            return Err(Error::invalid("alpha", "is a float, but the result is {dtype}").with(dtype));
        }
        _ => require_fits("alpha", alpha, dtype)?,
    }
    Ok(Add { map: unrounded(plan(operands, dtype, out)?), alpha })
}

fn scaled_difference<'a>(operands: [Named<'a>; 2], alpha: Scalar, out: &mut TensorMut<'_>) -> Result<Add<'a>> {
    for (name, operand) in operands {
        let is_bool = match operand {
            Operand::Tensor(tensor) => tensor.dtype() == DType::Bool,
            Operand::Scalar(scalar) => matches!(scalar, Scalar::Bool(_)),
        };
        if is_bool {
            return Err(Error::invalid(name, "is bool, which has no subtraction; use `logical_xor`"));
        }
    }
    let negated = match alpha {
        Scalar::Int(alpha) => Scalar::Int(alpha.wrapping_neg()),
        Scalar::Float(alpha) => Scalar::Float(-alpha),
        Scalar::Bool(_) => alpha,
    };
    scaled_sum(operands, negated, out)
}

pub fn add<'a>(
    input: &'a Tensor<'a>,
    other: impl Into<Operand<'a>>,
    alpha: Scalar,
    out: &mut TensorMut<'_>,
) -> Result<Add<'a>> {
    scaled_sum(named(input, other), alpha, out)
}

pub fn sub<'a>(
    input: &'a Tensor<'a>,
    other: impl Into<Operand<'a>>,
    alpha: Scalar,
    out: &mut TensorMut<'_>,
) -> Result<Add<'a>> {
    scaled_difference(named(input, other), alpha, out)
}

pub fn rsub_scalar_out<'a>(
    input: &'a Tensor<'a>,
    other: Scalar,
    alpha: Scalar,
    out: &mut TensorMut<'_>,
) -> Result<Add<'a>> {
    let [input, other] = named(input, other);
    scaled_difference([other, input], alpha, out)
}

pub fn mul<'a>(input: &'a Tensor<'a>, other: impl Into<Operand<'a>>, out: &mut TensorMut<'_>) -> Result<Binary<'a>> {
    promoted(named(input, other), NUMERIC_DTYPES, out)
}

pub fn div<'a>(input: &'a Tensor<'a>, other: impl Into<Operand<'a>>, out: &mut TensorMut<'_>) -> Result<Binary<'a>> {
    floating(named(input, other), NUMERIC_DTYPES, out)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    Trunc,
    Floor,
}

pub struct Div<'a> {
    pub map: Binary<'a>,
    /// `None` for true division.
    pub rounding: Option<Rounding>,
}

pub fn div_with_mode<'a>(
    input: &'a Tensor<'a>,
    other: impl Into<Operand<'a>>,
    rounding_mode: Option<&str>,
    out: &mut TensorMut<'_>,
) -> Result<Div<'a>> {
    let rounding = match rounding_mode {
        None => return Ok(Div { map: div(input, other, out)?, rounding: None }),
        Some("trunc") => Rounding::Trunc,
        Some("floor") => Rounding::Floor,
        Some(_) => return Err(Error::invalid("rounding_mode", "must be \"trunc\", \"floor\" or none")),
    };
    Ok(Div { map: floor_divide(input, other, out)?, rounding: Some(rounding) })
}

pub fn floor_divide<'a>(
    input: &'a Tensor<'a>,
    other: impl Into<Operand<'a>>,
    out: &mut TensorMut<'_>,
) -> Result<Binary<'a>> {
    modulo(input, other, out).map(unrounded)
}

/// `fmod` and `remainder`
pub fn modulo<'a>(input: &'a Tensor<'a>, other: impl Into<Operand<'a>>, out: &mut TensorMut<'_>) -> Result<Binary<'a>> {
    numeric(named(input, other), DTypeSet::REAL, out)
}

/// The error for an integer divisor that a kernel finds to be zero, on any backend.
pub fn division_by_zero() -> Error {
    Error::invalid("other", "holds a zero, which integers cannot be divided by")
}

pub fn pow<'a>(base: impl Into<Operand<'a>>, exponent: &'a Tensor<'a>, out: &mut TensorMut<'_>) -> Result<Binary<'a>> {
    numeric([("self", base.into()), ("exponent", exponent.into())], DTypeSet::REAL, out).map(unrounded)
}

pub fn pow_tensor_scalar_out<'a>(
    base: &'a Tensor<'a>,
    exponent: Scalar,
    out: &mut TensorMut<'_>,
) -> Result<Binary<'a>> {
    let operands = [("self", base.into()), ("exponent", exponent.into())];
    let dtype = common_dtype(&operands, NUMERIC_DTYPES)?;
    if dtype.is_integer() && exponent.to_i64() < 0 {
        return Err(Error::invalid("exponent", "is {}, but integers have no negative powers").with(exponent.to_i64()));
    }
    if dtype != DType::F32 {
        require_fits("exponent", exponent, dtype)?;
    }
    plan(operands, dtype, out).map(unrounded)
}

pub fn atan2_out<'a>(input: &'a Tensor<'a>, other: &'a Tensor<'a>, out: &mut TensorMut<'_>) -> Result<Binary<'a>> {
    floating(named(input, other), DTypeSet::REAL, out)
}

pub fn copysign<'a>(
    input: &'a Tensor<'a>,
    other: impl Into<Operand<'a>>,
    out: &mut TensorMut<'_>,
) -> Result<Binary<'a>> {
    floating(named(input, other), DTypeSet::REAL, out)
}

pub fn hypot_out<'a>(input: &'a Tensor<'a>, other: &'a Tensor<'a>, out: &mut TensorMut<'_>) -> Result<Binary<'a>> {
    if !other.dtype().is_float() {
        require_dtype("self", input, DTypeSet::FLOAT)?;
    }
    floating(named(input, other), DTypeSet::REAL, out)
}

/// Two reals of one dtype, which is the plan's, make each complex result.
fn from_parts<'a>(names: [&'static str; 2], parts: [&'a Tensor<'a>; 2], out: &mut TensorMut<'_>) -> Result<Binary<'a>> {
    let dtype = parts[0].dtype();
    require_dtype(names[1], parts[1], DTypeSet::of(&[dtype]))?;
    Binary::new([(names[0], parts[0].into()), (names[1], parts[1].into())], dtype, out, complex_of(dtype))
}

pub fn complex<'a>(real: &'a Tensor<'a>, imag: &'a Tensor<'a>, out: &mut TensorMut<'_>) -> Result<Binary<'a>> {
    from_parts(["real", "imag"], [real, imag], out)
}

pub fn polar_out<'a>(abs: &'a Tensor<'a>, angle: &'a Tensor<'a>, out: &mut TensorMut<'_>) -> Result<Binary<'a>> {
    from_parts(["abs", "angle"], [abs, angle], out)
}

/// `maximum`, `minimum`, `fmax` and `fmin`
pub fn extremum<'a>(input: &'a Tensor<'a>, other: &'a Tensor<'a>, out: &mut TensorMut<'_>) -> Result<Binary<'a>> {
    promoted(named(input, other), DTypeSet::REAL, out)
}

pub fn bitwise<'a>(
    input: &'a Tensor<'a>,
    other: impl Into<Operand<'a>>,
    out: &mut TensorMut<'_>,
) -> Result<Binary<'a>> {
    promoted(named(input, other), DTypeSet::INTEGER, out)
}

pub fn shift<'a>(input: &'a Tensor<'a>, other: impl Into<Operand<'a>>, out: &mut TensorMut<'_>) -> Result<Binary<'a>> {
    numeric(named(input, other), DTypeSet::INTEGER, out)
}
