//! What generated tables call: unboxing, one function for each type of parameter.
//!
//! Each gives `None` for a value of another type. [`Kernel::call`](crate::Kernel::call) has refused those already, by
//! name, so generated code needs just one fallback: [`mismatch`].

#![allow(missing_docs)]

pub use super::kernel::{CheckFn, Needs, built_in};
pub use super::schema::with_primary;
use crate::{Context, DType, Error, MemoryFormat, Result, Scalar, ScratchSize, Tensor, TensorMut, Value};

#[cold]
#[inline(never)]
pub fn mismatch() -> Error {
    Error::invalid("", "the arguments do not suit the schema")
}

#[inline]
pub fn optional<'r, 'v, 'm, T>(
    value: &'r Value<'v, 'm>,
    unbox: impl FnOnce(&'r Value<'v, 'm>) -> Option<T>,
) -> Option<Option<T>> {
    if matches!(value, Value::None) { Some(None) } else { unbox(value).map(Some) }
}

/// No value is one.
#[inline]
pub fn generator(_: &Value<'_, '_>) -> Option<crate::ops::random::Generator> {
    None
}

#[inline]
pub fn bool(value: &Value<'_, '_>) -> Option<bool> {
    if let Value::Bool(value) = *value { Some(value) } else { None }
}

#[inline]
pub fn int(value: &Value<'_, '_>) -> Option<i64> {
    if let Value::Int(value) = *value { Some(value) } else { None }
}

#[inline]
pub fn float(value: &Value<'_, '_>) -> Option<f64> {
    match *value {
        Value::Float(value) => Some(value),
        Value::Int(value) => Some(value as f64),
        _ => None,
    }
}

pub fn scalar(value: &Value<'_, '_>) -> Option<Scalar> {
    match *value {
        Value::Bool(value) => Some(Scalar::Bool(value)),
        Value::Int(value) => Some(Scalar::Int(value)),
        Value::Float(value) => Some(Scalar::Float(value)),
        _ => None,
    }
}

#[inline]
pub fn str<'v>(value: &Value<'v, '_>) -> Option<&'v str> {
    if let Value::Str(value) = *value { Some(value) } else { None }
}

pub fn dtype(value: &Value<'_, '_>) -> Option<DType> {
    match *value {
        Value::DType(dtype) => Some(dtype),
        Value::Int(code) => DType::from_scalar_type(code),
        _ => None,
    }
}

pub fn memory_format(value: &Value<'_, '_>) -> Option<MemoryFormat> {
    match *value {
        Value::MemoryFormat(format) => Some(format),
        Value::Int(0) => Some(MemoryFormat::Contiguous),
        Value::Int(1) => Some(MemoryFormat::Preserve),
        Value::Int(2) => Some(MemoryFormat::ChannelsLast),
        Value::Int(3) => Some(MemoryFormat::ChannelsLast3d),
        _ => None,
    }
}

#[inline]
pub fn ints<'r>(value: &'r Value<'_, '_>) -> Option<&'r [i64]> {
    match value {
        Value::Ints(items) => Some(items),
        Value::Int(item) => Some(core::slice::from_ref(item)),
        _ => None,
    }
}

#[inline]
pub fn floats<'v>(value: &Value<'v, '_>) -> Option<&'v [f64]> {
    if let Value::Floats(items) = *value { Some(items) } else { None }
}

#[inline]
pub fn bools<'v>(value: &Value<'v, '_>) -> Option<&'v [bool]> {
    if let Value::Bools(items) = *value { Some(items) } else { None }
}

#[inline]
pub fn tensor<'v>(value: &Value<'v, '_>) -> Option<&'v Tensor<'v>> {
    if let Value::Tensor(tensor) = *value { Some(tensor) } else { None }
}

#[inline]
pub fn tensors<'v>(value: &Value<'v, '_>) -> Option<&'v [Tensor<'v>]> {
    if let Value::Tensors(tensors) = *value { Some(tensors) } else { None }
}

#[inline]
pub fn optional_tensors<'v>(value: &Value<'v, '_>) -> Option<&'v [Option<Tensor<'v>>]> {
    if let Value::OptionalTensors(tensors) = *value { Some(tensors) } else { None }
}

#[inline]
pub fn out<'r, 'm>(value: &'r mut Value<'_, 'm>) -> Option<&'r mut TensorMut<'m>> {
    if let Value::Out(out) = value { Some(out) } else { None }
}

#[inline]
pub fn outs<'r, 'm>(value: &'r mut Value<'_, 'm>) -> Option<&'r mut [TensorMut<'m>]> {
    if let Value::Outs(outs) = value { Some(outs) } else { None }
}

#[inline]
pub fn scalar_out<'r>(value: &'r mut Value<'_, '_>) -> Option<&'r mut Scalar> {
    if let Value::ScalarOut(out) = value { Some(out) } else { None }
}

/// A copy of a value that is only read. One that is written gives `None`.
pub fn input<'v, 'm>(value: &Value<'v, '_>) -> Value<'v, 'm> {
    match *value {
        Value::Bool(value) => Value::Bool(value),
        Value::Int(value) => Value::Int(value),
        Value::Float(value) => Value::Float(value),
        Value::Str(text) => Value::Str(text),
        Value::DType(dtype) => Value::DType(dtype),
        Value::MemoryFormat(format) => Value::MemoryFormat(format),
        Value::Ints(items) => Value::Ints(items),
        Value::Floats(items) => Value::Floats(items),
        Value::Bools(items) => Value::Bools(items),
        Value::Tensor(tensor) => Value::Tensor(tensor),
        Value::Tensors(list) => Value::Tensors(list),
        Value::OptionalTensors(list) => Value::OptionalTensors(list),
        Value::None | Value::Out(_) | Value::Outs(_) | Value::ScalarOut(_) => Value::None,
    }
}

/// Whether a kernel has anything to do for `out`, once the check has run.
#[inline]
pub fn has_work(out: &TensorMut<'_>) -> bool {
    !out.is_empty() || out.awaits_data
}

/// What an entry's check and run share. Given a place for the scratch needed, it stops before the kernel.
type Body = fn(&mut Context<'_>, &mut [Value<'_, '_>], Option<&mut ScratchSize>) -> Result<()>;

#[inline(never)]
pub fn scratch_told(context: &mut Context<'_>, args: &mut [Value<'_, '_>], body: Body) -> Result<ScratchSize> {
    let mut need = ScratchSize::NONE;
    body(context, args, Some(&mut need)).map(|()| need)
}
