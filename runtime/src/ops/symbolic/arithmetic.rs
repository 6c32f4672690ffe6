//! Python's arithmetic on sizes and other numbers. Where Python's integers would grow past 64 bits, it is an error.

use core::cmp::Ordering;

use super::Done;
use crate::{Error, Result, Scalar};

fn give(value: impl Into<Scalar>, result: &mut Scalar) -> Result<Done> {
    *result = value.into();
    Ok(Done)
}

fn is_float(value: Scalar) -> bool {
    matches!(value, Scalar::Float(_))
}

fn combine(
    a: Scalar,
    b: Scalar,
    ints: fn(i64, i64) -> Option<i64>,
    floats: fn(f64, f64) -> f64,
    result: &mut Scalar,
) -> Result<Done> {
    if is_float(a) || is_float(b) {
        return give(floats(a.to_f64(), b.to_f64()), result);
    }
    let overflow = || Error::invalid("", "overflows 64 bits on {} and {}").with(a.to_i64()).with(b.to_i64());
    give(ints(a.to_i64(), b.to_i64()).ok_or_else(overflow)?, result)
}

fn divisor(b: Scalar) -> Result<Scalar> {
    if b.to_bool() { Ok(b) } else { Err(Error::invalid("b", "is a divisor of zero")) }
}

/// An integer stays as it is, and a float becomes the integer that `round` gives.
fn whole(a: Scalar, round: fn(f64) -> f64, result: &mut Scalar) -> Result<Done> {
    match a {
        Scalar::Float(value) if (i64::MIN as f64..i64::MAX as f64).contains(&round(value)) => {
            give(round(value) as i64, result)
        }
        Scalar::Float(value) => Err(Error::invalid("a", "is {float}, which is no 64-bit integer").with(value)),
        _ => give(a.to_i64(), result),
    }
}

/// Exact, even between a float and an integer that no float holds.
fn compare(a: Scalar, b: Scalar) -> Option<Ordering> {
    let exact = |value: Scalar| if let Scalar::Float(value) = value { value as i128 } else { value.to_i64().into() };
    Some(a.to_f64().partial_cmp(&b.to_f64())?.then(exact(a).cmp(&exact(b))))
}

fn float_remainder(a: f64, b: f64) -> f64 {
    match libm::fmod(a, b) {
        0.0 => 0f64.copysign(b),
        left if (left < 0.0) != (b < 0.0) => left + b,
        left => left,
    }
}

fn int_remainder(a: i64, b: i64) -> Option<i64> {
    let left = a.checked_rem(b).unwrap_or(0);
    Some(if left != 0 && (left < 0) != (b < 0) { left + b } else { left })
}

pub fn add(a: Scalar, b: Scalar, result: &mut Scalar) -> Result<Done> {
    combine(a, b, i64::checked_add, |a, b| a + b, result)
}

pub fn sub(a: Scalar, b: Scalar, result: &mut Scalar) -> Result<Done> {
    combine(a, b, i64::checked_sub, |a, b| a - b, result)
}

pub fn mul(a: Scalar, b: Scalar, result: &mut Scalar) -> Result<Done> {
    combine(a, b, i64::checked_mul, |a, b| a * b, result)
}

pub fn neg(a: Scalar, result: &mut Scalar) -> Result<Done> {
    mul(a, Scalar::Int(-1), result)
}

pub fn floordiv(a: impl Into<Scalar>, b: impl Into<Scalar>, result: &mut Scalar) -> Result<Done> {
    let ints = |a: i64, b: i64| Some(a.checked_div(b)? - i64::from(a.checked_rem(b)? != 0 && (a < 0) != (b < 0)));
    let floats = |a: f64, b: f64| libm::round((a - float_remainder(a, b)) / b).copysign(a / b);
    combine(a.into(), divisor(b.into())?, ints, floats, result)
}

pub fn remainder(a: impl Into<Scalar>, b: impl Into<Scalar>, result: &mut Scalar) -> Result<Done> {
    combine(a.into(), divisor(b.into())?, int_remainder, float_remainder, result)
}

pub fn truediv(a: Scalar, b: Scalar, result: &mut Scalar) -> Result<Done> {
    give(a.to_f64() / divisor(b)?.to_f64(), result)
}

pub fn sym_float(a: Scalar, result: &mut Scalar) -> Result<Done> {
    give(a.to_f64(), result)
}

pub fn trunc(a: Scalar, result: &mut Scalar) -> Result<Done> {
    whole(a, libm::trunc, result)
}

pub fn ceil(a: Scalar, result: &mut Scalar) -> Result<Done> {
    whole(a, libm::ceil, result)
}

pub fn round(a: Scalar, result: &mut Scalar) -> Result<Done> {
    whole(a, libm::roundeven, result)
}

pub fn eq(a: Scalar, b: Scalar, result: &mut Scalar) -> Result<Done> {
    give(compare(a, b).is_some_and(Ordering::is_eq), result)
}

pub fn lt(a: Scalar, b: Scalar, result: &mut Scalar) -> Result<Done> {
    give(compare(a, b).is_some_and(Ordering::is_lt), result)
}

pub fn le(a: Scalar, b: Scalar, result: &mut Scalar) -> Result<Done> {
    give(compare(a, b).is_some_and(Ordering::is_le), result)
}

pub fn gt(a: Scalar, b: Scalar, result: &mut Scalar) -> Result<Done> {
    lt(b, a, result)
}

pub fn ge(a: Scalar, b: Scalar, result: &mut Scalar) -> Result<Done> {
    le(b, a, result)
}

pub fn sym_max(a: Scalar, b: Scalar, result: &mut Scalar) -> Result<Done> {
    give(if compare(b, a).is_some_and(Ordering::is_gt) { b } else { a }, result)
}

pub fn sym_min(a: Scalar, b: Scalar, result: &mut Scalar) -> Result<Done> {
    give(if compare(b, a).is_some_and(Ordering::is_lt) { b } else { a }, result)
}

pub fn sym_not(a: Scalar, result: &mut Scalar) -> Result<Done> {
    give(!a.to_bool(), result)
}

pub fn sym_ite(condition: Scalar, then: Scalar, otherwise: Scalar, result: &mut Scalar) -> Result<Done> {
    give(if condition.to_bool() { then } else { otherwise }, result)
}
