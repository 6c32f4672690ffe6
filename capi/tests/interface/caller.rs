//! What a C caller writes with initialisers.

use std::ffi::CStr;
use std::ptr::{null, null_mut};

use rushlight_c::*;

#[derive(Debug, PartialEq)]
pub struct Failure {
    pub status: rushlight_status,
    pub message: String,
    pub needed: usize,
}

/// Runs a function that takes an error.
pub fn attempt(function: impl FnOnce(*mut rushlight_error) -> rushlight_status) -> Result<(), Failure> {
    let mut buffer = [0xFFu8; 512];
    let mut error = rushlight_error { message: buffer.as_mut_ptr().cast(), message_bytes: buffer.len(), ..blank() };
    let status = function(&mut error);
    if status == RUSHLIGHT_OK {
        return Ok(());
    }
    let message = CStr::from_bytes_until_nul(&buffer).unwrap().to_str().unwrap().into();
    Err(Failure { status, message, needed: error.needed })
}

/// Zeros, but for `struct_size`.
pub fn blank<T>() -> T {
    unsafe {
        let mut value = std::mem::zeroed::<T>();
        (&raw mut value).cast::<usize>().write(size_of::<T>());
        value
    }
}

pub fn padded<T: Copy + Default, const N: usize>(items: &[T]) -> [T; N] {
    std::array::from_fn(|index| items.get(index).copied().unwrap_or_default())
}

pub fn tensor<T>(dtype: rushlight_dtype, data: &mut [T], shape: &[usize]) -> rushlight_tensor {
    let (capacity, data) = (size_of_val(data), data.as_mut_ptr().cast());
    rushlight_tensor { data, capacity, dtype, rank: shape.len() as u32, shape: padded(shape), ..blank() }
}

pub fn floats(data: &mut [f32], shape: &[usize]) -> rushlight_tensor {
    tensor(RUSHLIGHT_DTYPE_FLOAT32, data, shape)
}

pub fn bounded<T>(dtype: rushlight_dtype, data: &mut [T]) -> rushlight_tensor {
    rushlight_tensor { flags: RUSHLIGHT_TENSOR_BOUNDED, ..tensor(dtype, data, &[]) }
}

pub fn shape(tensor: &rushlight_tensor) -> &[usize] {
    &tensor.shape[..tensor.rank as usize]
}

pub const NONE: rushlight_value = value(RUSHLIGHT_VALUE_NONE, rushlight_payload { integer: 0 }, 0);

pub const fn value(kind: rushlight_value_kind, payload: rushlight_payload, count: usize) -> rushlight_value {
    rushlight_value { kind, r#as: payload, count }
}

pub fn int(integer: i64) -> rushlight_value {
    value(RUSHLIGHT_VALUE_INT, rushlight_payload { integer }, 0)
}

pub fn ints(items: &[i64]) -> rushlight_value {
    value(RUSHLIGHT_VALUE_INTS, rushlight_payload { integers: items.as_ptr() }, items.len())
}

pub fn arg(tensor: *mut rushlight_tensor) -> rushlight_value {
    value(RUSHLIGHT_VALUE_TENSOR, rushlight_payload { tensor }, 0)
}

pub fn list(tensors: &[*mut rushlight_tensor]) -> rushlight_value {
    value(RUSHLIGHT_VALUE_TENSORS, rushlight_payload { tensors: tensors.as_ptr() }, tensors.len())
}

pub fn with_scratch(scratch: &mut [u8], flags: u32) -> rushlight_context {
    rushlight_context { scratch: scratch.as_mut_ptr().cast(), scratch_bytes: scratch.len(), flags, ..blank() }
}

#[derive(Clone, Copy)]
pub struct Operator(pub *const rushlight_operator);

impl Operator {
    pub fn named(name: &CStr) -> Self {
        Self::find(null(), name).unwrap()
    }

    pub fn find(registry: *const rushlight_registry, name: &CStr) -> Result<Self, Failure> {
        let mut op = null();
        attempt(|error| unsafe {
            rushlight_operator_find(registry, name.as_ptr(), RUSHLIGHT_DEVICE_CPU, &mut op, error)
        })?;
        Ok(Self(op))
    }

    pub fn call(self, args: &mut [rushlight_value]) -> Result<(), Failure> {
        self.call_in(null_mut(), args)
    }

    pub fn call_in(self, context: *mut rushlight_context, args: &mut [rushlight_value]) -> Result<(), Failure> {
        attempt(|error| unsafe { rushlight_operator_call(self.0, context, args.as_mut_ptr(), args.len(), error) })
    }

    pub fn ask(
        self,
        context: *const rushlight_context,
        args: &mut [rushlight_value],
    ) -> Result<rushlight_requirements, Failure> {
        let (mut needs, count) = (blank(), args.len());
        attempt(|error| unsafe {
            rushlight_operator_requirements(self.0, context, args.as_mut_ptr(), count, &mut needs, error)
        })?;
        Ok(needs)
    }
}
